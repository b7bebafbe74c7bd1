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
    const char *_Atomic obstacle; /* why it runs eagerly, after "it"; or NULL */
    bridge_graph *gpu_graph;      /* replays it instead, if it uses a GPU */
    bool draws_on_gpu;
} recording;

static inline const plan_guard *recording_guard(const recording *r)
{
    return r->model != NULL ? &r->model->guard : &r->guard;
}

/* Records and runs the passes. NULL after failing. */
recording *recording_new(tch_scope *s, const plan_source *source, const plan_request *request,
                         weight_store *store);

/* As recording_new, by scheduling. NULL with no failure if that cannot be done. */
recording *recording_schedule(tch_scope *s, const plan_source *source, const plan_request *request,
                              weight_store *store, model_snapshot *model);

void recording_free(recording *r);

#endif
