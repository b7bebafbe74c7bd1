/* What a plan knows for one set of shapes: a finished graph, or why there is none. */
#ifndef PLAN_RECORDING_H
#define PLAN_RECORDING_H

#include "bridge/cuda_graph.h"
#include "plan/guard.h"
#include "plan/request.h"

typedef struct {
    graph graph;
    plan_guard guard;
    plan_key key;
    const char *_Atomic obstacle; /* why it runs eagerly, after "it"; or NULL */
    bridge_graph *gpu_graph;      /* replays it instead, if it uses a GPU */
    bool draws_on_gpu;
} recording;

/* Records and runs the passes. It shares packed weights with the other graphs. NULL after failing.
 */
recording *recording_new(tch_scope *s, const plan_source *source, const plan_request *request,
                         const graph *const *others, size_t other_count);

void recording_free(recording *r);

#endif
