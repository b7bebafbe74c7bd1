/* Weights in the form that a kernel wants. Recordings for different shapes share equal ones. */
#ifndef PLAN_PACKED_H
#define PLAN_PACKED_H

#include "plan/graph.h"

typedef struct packed_weights {
    struct packed_weights *next;
    tch_tensor *tensor;
    void *data;
    size_t bytes;
} packed_weights;

/* Room to pack into, which lasts as long as the graph's scope. `data` is NULL after failing. */
packed_weights packed_begin(graph *g, size_t bytes);

/* Returns the same bytes, at an address that lasts as long as the graph. */
const void *packed_end(graph *g, packed_weights packed);

/* The memory that the weights of some graphs take together. */
size_t packed_total(const graph *const *graphs, size_t count);

#endif
