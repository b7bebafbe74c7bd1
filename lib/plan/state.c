/* The state of a plan, and forks that each have their own. */
#include <torchc/ops.h>
#include <torchc/state.h>

#include "plan/plan.h"

static void release_all(tch_tensor **tensors, size_t count)
{
    for (size_t i = 0; tensors != NULL && i < count; i++)
        handle_release(tensors[i]);
    free(tensors);
}

void state_free(tch_plan *p)
{
    release_all(p->state.initial, p->state.count);
    release_all(p->source.state, p->state.count);
    free(p->state.placed);
}

tch_tensor **state_tensors(tch_scope *s, const tch_plan *p)
{
    if (p->source.state != NULL)
        return p->source.state;
    const exported *e = source_exported(&p->source);
    exported_instance instance;
    tch_tensor **tensors = scope_reserve(s, p->state.count, sizeof(void *));
    if (p->state.count == 0 ||
        !exported_read_instance(s, e, &((tch_model *)p->source.handle)->box.value, &instance))
        return scope_ok(s) ? tensors : NULL;
    for (size_t i = 0; i < p->state.count; i++)
        tensors[i] = instance.inputs[e->program.weights[e->state[i]].input].tensor;
    return tensors;
}

/* Gives `p` a place for each tensor of `from`'s state, and returns malloc'd copies of those. */
static tch_tensor **copy_state(tch_scope *s, tch_plan *p, const tch_plan *from)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    size_t count = p->state.count = from->state.count;
    tch_tensor **tensors = state_tensors(local, from);
    tch_tensor **copies = calloc(count, sizeof(void *));
    p->state.placed = calloc(count, sizeof *p->state.placed);
    bool has_memory =
        scope_check_memory(local, copies) && scope_check_memory(local, p->state.placed);
    for (size_t i = 0; has_memory && i < count && scope_ok(local); i++)
        copies[i] = handle_retain(tch_clone_with(local, tensors[i], TCH_FORMAT_CONTIGUOUS));
    return copies;
}

bool state_init(tch_scope *s, tch_plan *p)
{
    const exported *e = source_exported(&p->source);
    p->state.count = e != NULL ? e->state_count : 0;
    if (p->state.count > 0)
        p->state.initial = copy_state(s, p, p);
    return scope_ok(s);
}

bool state_place(tch_scope *s, const graph *g, tch_tensor *const *tensors, placed_tensor *placed)
{
    const view *wanted = g->inputs + g->input_count - g->state_count;
    for (size_t i = 0; i < g->state_count; i++) {
        bridge_tensor_info info;
        if (!bridge_tensor_describe(&s->context, tensors[i]->impl, &info) || info.data == NULL ||
            info.dtype != wanted[i].dtype || !ints_equal(info.shape, view_shape(&wanted[i])))
            return false;
        placed[i] = (placed_tensor){tensors[i]->impl, .data = info.data};
    }
    return true;
}

bool state_check_whole(tch_scope *s, const tch_plan *p)
{
    return scope_require(
        s, !p->state.is_torn, TCH_ERR_ARGUMENT,
        "an error has left the plan's state half written: call tch_plan_reset_state");
}

/* The state of anything else lies in objects that a plan cannot list. */
static bool check_exported(tch_scope *s, const tch_plan *p)
{
    return scope_require(s, source_exported(&p->source) != NULL, TCH_ERR_TYPE,
                         "only the plan of an exported program knows its state: clone the model or "
                         "the module instead");
}

tch_plan *tch_plan_fork(tch_scope *s, tch_plan *p)
{
    if (!plan_enter(s, p) || !check_exported(s, p) || !state_check_whole(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_plan *fork = plan_allocate(local, p->root);
    if (fork == NULL)
        return NULL;
    fork->source = p->root->source;
    if (p->state.count > 0)
        fork->source.state = copy_state(local, fork, p);
    return scope_ok(local) ? scope_share(s, fork) : NULL;
}

tch_status tch_plan_reset_state(tch_scope *s, tch_plan *p)
{
    if (plan_enter(s, p) && check_exported(s, p)) {
        SCOPE_LOCAL(local, s);
        local->context.grad = false;
        tch_tensor **tensors = state_tensors(local, p);
        for (size_t i = 0; i < p->state.count && scope_ok(local); i++) {
            tch_copy_(local, tensors[i], p->root->state.initial[i]);
            p->state.is_torn = !scope_ok(local);
        }
    }
    return scope_outcome(s);
}

tch_state *tch_plan_state(tch_scope *s, tch_plan *p)
{
    if (!plan_enter(s, p) || !check_exported(s, p) || !state_check_whole(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    const exported *e = source_exported(&p->source);
    tch_tensor **tensors = state_tensors(local, p);
    tch_state *named = tch_state_new(local);
    for (size_t i = 0; i < p->state.count && scope_ok(local); i++)
        tch_state_set(local, named, e->program.weights[e->state[i]].path, tensors[i]);
    return scope_ok(local) ? scope_share(s, named) : NULL;
}
