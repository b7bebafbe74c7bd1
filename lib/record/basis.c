#include "record/basis.h"

static void finalize(void *object)
{
    plan_basis *basis = object;
    bridge_graph_free(basis->gpu_graph);
    guard_free(&basis->guard);
}

static const handle_class basis_class = {.kind = HANDLE_PLAN, .finalize = finalize};

plan_basis *basis_new(tch_scope *s)
{
    plan_basis *basis = scope_allocate_handle(s, &basis_class, sizeof *basis);
    if (basis != NULL)
        basis->guard.watch = bridge_watch_new(&s->context);
    return basis;
}

bool backend_basis_holds(const plan_basis *basis)
{
    return guard_holds(&basis->guard);
}
