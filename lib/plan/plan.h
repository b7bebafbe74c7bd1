/* The plan handle. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "plan/cache.h"

/* The buffers that an exported model writes. A fork has its own, in its `source`. */
typedef struct {
    size_t count;
    tch_tensor **initial;  /* copies from when the plan was made; a fork uses its root's */
    placed_tensor *placed; /* for the run that is going on */
    bool is_torn;          /* an error has left it half written */
} plan_state;

struct tch_plan {
    handle_header header;
    tch_plan *root; /* whose cache it uses: itself, unless it is a fork */
    plan_source source;
    plan_cache cache;
    plan_state state;
    _Atomic int64_t eager_runs;
};

#define plan_enter(s, p) (scope_enter(s) && scope_check_handle(s, p, HANDLE_PLAN, "p"))

/* One with nothing but a root, which is itself if `root` is NULL. The scope owns it. */
tch_plan *plan_allocate(tch_scope *s, tch_plan *root);

/* ---- state.c ---- */

bool state_init(tch_scope *s, tch_plan *p);
void state_free(tch_plan *p);

/* The tensors that a run would write now, in an array that lasts as long as the scope. */
tch_tensor **state_tensors(tch_scope *s, const tch_plan *p);

/* As state_tensors without allocating, for a recording that was scheduled. */
static inline tch_tensor *const *state_for(const tch_plan *p, const recording *r)
{
    return p->source.state != NULL ? p->source.state : r->model->state;
}

/* Fills in `placed`. False if a tensor is not what the graph was made for. */
bool state_place(tch_scope *s, const graph *g, tch_tensor *const *tensors, placed_tensor *placed);

bool state_check_whole(tch_scope *s, const tch_plan *p);

#endif
