/* What a plan knows for one set of shapes: a finished graph, or why there is none. */
#ifndef PLAN_RECORDING_H
#define PLAN_RECORDING_H

#include "bridge/cuda_graph.h"
#include "plan/request.h"
#include "plan/schedule/schedule.h"
#include "plan/store.h"

typedef struct {
    graph graph;
    model_snapshot *model; /* what it was scheduled from; NULL if it was recorded */
    plan_guard guard;      /* of one that was recorded */
    plan_key key;
    /* The network's tensors that the graph does not take for weights, and those of them that are
     * its last inputs. Both are NULL if there is an obstacle. */
    const tch_state *varying, *state;
    const char *_Atomic obstacle; /* why it runs eagerly, after "it"; or NULL */
    bridge_graph *gpu_graph;      /* replays it instead, if it uses a GPU */
    bool draws_on_gpu;
} recording;

static inline const plan_guard *recording_guard(const recording *r)
{
    return r->model != NULL ? &r->model->guard : &r->guard;
}

/* Records and runs the passes. Of the `known` state, the graph takes what it does not write for
 * weights, unless `is_managed`. NULL after failing. */
recording *recording_new(tch_scope *s, const plan_source *source, const plan_request *request,
                         weight_store *store, const tch_state *known, bool is_managed);

/* As recording_new, by scheduling. NULL with no failure if that cannot be done. */
recording *recording_schedule(tch_scope *s, const plan_source *source, const plan_request *request,
                              weight_store *store, model_snapshot *model);

/* Why a request has to run eagerly, after "it"; or NULL. `r` is NULL if the cache gave none. */
const char *recording_obstacle(const tch_scope *s, const recording *r, const plan_request *request);

void recording_free(recording *r);

#endif
