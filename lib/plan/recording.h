/* What a plan knows for one set of shapes: a finished graph, or why there is none. */
#ifndef PLAN_RECORDING_H
#define PLAN_RECORDING_H

#include "plan/request.h"
#include "plan/schedule/schedule.h"
#include "plan/store.h"

typedef struct recording {
    graph graph;
    model_snapshot *model; /* what it was scheduled from; NULL if it was recorded */
    plan_basis *basis;
    plan_key key;
    /* The network's tensors that the graph does not take for weights, and those of them that are
     * its last inputs. Both are NULL if there is an obstacle. */
    const tch_state *varying, *state;
    const char *_Atomic obstacle; /* why it runs eagerly, after "it"; or NULL */
    bool is_on_gpu;               /* the backend replays it, and the graph is only counted */
    bool is_for_one_run;          /* its basis never holds */
} recording;

/* Begins a recording, whose graph is made in `local`. NULL after failing. */
recording *recording_begin(tch_scope *local, const plan_source *source, const plan_request *request,
                           weight_store *store);

/* Returns `r`, which may be NULL; or frees it and returns NULL if its scope has failed. */
recording *recording_end(recording *r);

/* Makes a whole one by scheduling. NULL with no failure if that cannot be done. */
recording *recording_schedule(tch_scope *s, const plan_source *source, const plan_request *request,
                              weight_store *store, model_snapshot *model,
                              workspace_pool *workspaces);

/* Why a request has to run eagerly, after "it"; or NULL. `r` is NULL if the cache gave none. */
static inline const char *recording_obstacle(const tch_scope *s, const recording *r,
                                             const plan_request *request)
{
    if (r == NULL)
        return request->obstacle != NULL ? request->obstacle
                                         : "has as many shapes in use as it may hold";
    const char *obstacle = r->obstacle;
    return obstacle == NULL && r->is_on_gpu ? backend_gpu_obstacle(s, r) : obstacle;
}

void recording_free(recording *r);

#endif
