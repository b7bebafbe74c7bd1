/* A recording that uses a GPU is replayed as a CUDA graph of the network's own calls. The recorder
 * has by then accepted the code, and its guard keeps the weights alive and in place. */
#ifndef RECORD_CUDA_GRAPH_H
#define RECORD_CUDA_GRAPH_H

#include "plan/recording.h"
#include "record/source.h"

/* Drawing on a GPU does not always go through a scope's generator. So whatever must leave no trace
 * is run between these two, which put the GPUs' own generators back if it has drawn from them. */
typedef struct {
    tch_tensor **states;
    size_t count;
} gpu_generators;

gpu_generators gpu_generators_save(tch_scope *local, const plan_request *request);

/* Returns whether any had moved. */
bool gpu_generators_restore(tch_scope *local, gpu_generators saved);

/* Gives the recording a graph, or else an obstacle. The code runs in the modes of `caller`. */
void cuda_graph_capture(recording *r, const plan_source *source, const plan_request *request,
                        const tch_scope *caller);

#endif
