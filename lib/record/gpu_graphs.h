/* The CUDA graphs of one recording. A graph holds the addresses of the state that it writes, so the
 * network's own state and each fork's have one apiece. Any number of threads may share the list. */
#ifndef RECORD_GPU_GRAPHS_H
#define RECORD_GPU_GRAPHS_H

#include <pthread.h>

#include "bridge/cuda_graph.h"
#include "scope/scope.h"

typedef struct gpu_graph_entry gpu_graph_entry;

typedef struct {
    pthread_mutex_t lock;
    gpu_graph_entry *first;
} gpu_graphs;

/* A `key` is the first tensor of the state, or NULL in a recording that has no state. The result is
 * NULL if there is no graph, and lasts as long as that state stays in place. */
bridge_graph *gpu_graphs_find(gpu_graphs *list, const bridge_tensor *key);

/* Takes over a graph that watches `key`, and returns it; or frees it and returns NULL after
 * failing. */
bridge_graph *gpu_graphs_add(tch_scope *s, gpu_graphs *list, const bridge_tensor *key,
                             bridge_graph *captured);

/* Frees the graphs whose state has gone or moved. */
void gpu_graphs_prune(gpu_graphs *list);

void gpu_graphs_free(gpu_graphs *list);

#endif
