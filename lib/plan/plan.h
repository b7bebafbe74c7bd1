/* The plan handle. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "plan/cache.h"

/* A fork has no source and no cache of its own. */
struct tch_plan {
    handle_header header;
    tch_plan *root;       /* whose source and cache it uses: itself, unless it is a fork */
    tch_state *forked;    /* a fork's own state; NULL in a root, which uses the network's */
    _Atomic bool is_torn; /* an error has left the state half written */
    _Atomic int64_t eager_runs;
    plan_source source;
    plan_cache cache;
};

#define plan_enter(s, p) (scope_enter(s) && scope_check_handle(s, p, HANDLE_PLAN, "p"))

/* One with nothing but a root, which is itself if `root` is NULL. The scope owns it. */
tch_plan *plan_allocate(tch_scope *s, tch_plan *root);

/* A plan that the scope owns, of a handle that the backend can run. `outputs` is for a closure. */
tch_plan *plan_new(tch_scope *s, const void *source, bool is_exported, size_t outputs,
                   tch_tensors examples, const tch_plan_options *given);

enum {
    INLINE_OUTPUTS = 64
};

typedef struct {
    tch_tensors targets; /* the caller's outputs; absent for new ones */
    plan_values results; /* unless they went straight into the targets */
    bool is_in_targets;
    tch_tensor *inline_tensors[INLINE_OUTPUTS];
} plan_outputs;

/* Replays, or else runs eagerly. `local` owns the results. */
bool plan_run(tch_scope *local, tch_plan *p, plan_values given, tch_tensors targets,
              plan_outputs *out);

/* The text lies in `s`. */
const char *plan_describe(tch_scope *s, tch_scope *local, tch_plan *p, plan_values given);

bool plan_check_not_recording(tch_scope *s);
bool plan_check_whole(tch_scope *s, const tch_plan *p);

#endif
