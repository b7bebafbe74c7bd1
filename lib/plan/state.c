#include "plan/state.h"

#include "plan/plan.h"

void state_free(known_state *known)
{
    handle_release(known->own);
    handle_release(known->initial);
}

static const tch_state *share_list(tch_scope *s, known_state *known, tch_state *const *list)
{
    pthread_mutex_lock(&known->lock);
    tch_state *shared = handle_retain(*list);
    pthread_mutex_unlock(&known->lock);
    return shared != NULL ? scope_adopt(s, shared) : NULL;
}

const tch_state *state_learnt(tch_scope *s, known_state *known)
{
    return share_list(s, known, &known->own);
}

tch_state *state_current(tch_scope *s, known_state *known, const plan_source *source)
{
    if (source->lists_state)
        return backend_named_tensors(s, source);
    const tch_state *own = state_learnt(s, known);
    const tch_state *named =
        own != NULL && own->count > 0 ? backend_named_tensors(s, source) : NULL;
    tch_state *current = tch_state_new(s);
    for (size_t i = 0; named != NULL && i < own->count; i++) {
        /* The network may have replaced a tensor, or have let go of one that has no name. */
        tch_tensor *now = state_find(named, own->names[i]);
        if (now != NULL || !bridge_tensor_is_alone(own->tensors[i]->impl))
            tch_state_set(s, current, own->names[i], now != NULL ? now : own->tensors[i]);
    }
    return scope_ok(s) ? current : NULL;
}

static bool are_alike(tch_scope *s, const tch_tensor *a, const tch_tensor *b)
{
    bridge_tensor_info x, y;
    return a != NULL && tensor_describe(s, a, "state", &x) && tensor_describe(s, b, "state", &y) &&
           x.dtype == y.dtype && ints_equal(x.shape, y.shape);
}

/* A copy that is only to be read. A cache starts as zeros, and is then one element, repeated. */
static tch_tensor *compact_copy(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    if (!tensor_describe(s, t, "state", &info))
        return NULL;
    const size_t size = tch_dtype_size(info.dtype);
    if (info.data == NULL || info.numel < 2 || size == 0 || info.shape.count > VIEW_MAX_RANK ||
        memcmp(info.data, (char *)info.data + size, (size_t)(info.numel - 1) * size) != 0)
        return backend_clone(s, t);
    void *element = NULL;
    tch_tensor *one = tensor_allocate(s, TCH_INTS(1), info.dtype, &element);
    if (one == NULL)
        return NULL;
    memcpy(element, info.data, size);
    view repeated = {.dtype = info.dtype, .rank = (int)info.shape.count};
    for (int d = 0; d < repeated.rank; d++)
        repeated.shape[d] = info.shape.data[d];
    return tensor_adopt(s, view_over(s, &repeated, one->impl, 0));
}

/* A `copy` of each tensor, or else the one that `earlier` has of that name, shape and dtype. */
static tch_state *copy_state(tch_scope *s, const tch_state *from, const tch_state *earlier,
                             tch_tensor *(*copy)(tch_scope *s, tch_tensor *t))
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    tch_state *copies = tch_state_new(local);
    for (size_t i = 0; scope_ok(local) && i < from->count; i++) {
        tch_tensor *kept = earlier != NULL ? state_find(earlier, from->names[i]) : NULL;
        tch_state_set(local, copies, from->names[i],
                      are_alike(local, kept, from->tensors[i]) ? kept
                                                               : copy(local, from->tensors[i]));
    }
    return scope_ok(local) ? scope_share(s, copies) : NULL;
}

bool state_learn(tch_scope *s, known_state *known, tch_state *own)
{
    tch_state *initial = copy_state(s, own, share_list(s, known, &known->initial), compact_copy);
    if (initial == NULL)
        return false;
    pthread_mutex_lock(&known->lock);
    handle_assign(&known->own, own);
    handle_assign(&known->initial, initial);
    known->is_present = own->count > 0;
    pthread_mutex_unlock(&known->lock);
    return true;
}

bool state_place(tch_scope *s, const recording *r, const tch_state *forked, placed_tensor *placed)
{
    const graph *g = &r->graph;
    const view *wanted = g->inputs + g->input_count - g->state_count;
    for (size_t i = 0; i < g->state_count; i++) {
        const tch_tensor *t =
            forked != NULL ? state_find(forked, r->state->names[i]) : r->state->tensors[i];
        bridge_tensor_info info;
        if (t == NULL || !bridge_tensor_describe(&s->context, t->impl, &info) ||
            info.data == NULL || info.dtype != wanted[i].dtype ||
            !ints_equal(info.shape, view_shape(&wanted[i])))
            return false;
        placed[i] = (placed_tensor){t->impl, .data = info.data};
    }
    return true;
}

/* ---- The public functions ---- */

bool plan_check_whole(tch_scope *s, const tch_plan *p)
{
    return scope_require(
        s, !p->is_torn, TCH_ERR_ARGUMENT,
        "an error has left the plan's state half written: call tch_plan_reset_state");
}

/* The tensors that a run would write now. From here on the plan's state is managed. */
static const tch_state *manage(tch_scope *local, tch_plan *p)
{
    if (p->forked != NULL)
        return p->forked;
    known_state *known = &p->cache.state;
    if (!scope_require(local, state_learnt(local, known) != NULL, TCH_ERR_ARGUMENT,
                       "the plan's state is not known until it has been recorded: give it examples "
                       "or run it, and see tch_plan_describe if it runs eagerly"))
        return NULL;
    if (!known->is_managed && plan_check_not_recording(local))
        cache_manage_state(&p->cache);
    return state_current(local, known, &p->source);
}

tch_plan *tch_plan_fork(tch_scope *s, tch_plan *p)
{
    if (!plan_enter(s, p) || !plan_check_whole(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_state *copies = copy_state(local, manage(local, p), NULL, backend_clone);
    tch_plan *fork = copies != NULL ? plan_allocate(local, p->root) : NULL;
    if (fork == NULL)
        return NULL;
    fork->forked = handle_retain(copies);
    return scope_share(s, fork);
}

tch_status tch_plan_reset_state(tch_scope *s, tch_plan *p)
{
    if (plan_enter(s, p)) {
        SCOPE_LOCAL(local, s);
        local->context.grad = false;
        known_state *known = &p->root->cache.state;
        const tch_state *state = manage(local, p);
        const tch_state *initial = share_list(local, known, &known->initial);
        for (size_t i = 0; scope_ok(local) && i < state->count; i++) {
            tch_tensor *first = state_find(initial, state->names[i]);
            if (first != NULL)
                backend_copy(local, state->tensors[i], first);
            p->is_torn = !scope_ok(local);
        }
    }
    return scope_outcome(s);
}

tch_state *tch_plan_state(tch_scope *s, tch_plan *p)
{
    if (!plan_enter(s, p) || !plan_check_whole(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, tch_state_select(local, manage(local, p), ""));
}
