#include "record/basis.h"

#include "bridge/switches.h"

static void finalize(void *object)
{
    plan_basis *basis = object;
    gpu_graphs_free(&basis->graphs);
    guard_free(&basis->guard);
}

static const handle_class basis_class = {.kind = HANDLE_PLAN, .finalize = finalize};

plan_basis *basis_new(tch_scope *s)
{
    plan_basis *basis = scope_allocate_handle(s, &basis_class, sizeof *basis);
    if (basis == NULL)
        return NULL;
    basis->graphs.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    basis->guard.watch = bridge_watch_new(&s->context);
    return basis;
}

bool backend_basis_holds(const plan_basis *basis)
{
    return guard_holds(&basis->guard) &&
           (!basis->is_on_gpu || basis->switch_settings == bridge_switch_settings());
}
