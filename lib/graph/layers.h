/* The nodes whose weights can be kept in fewer bits: matrix multiplications, embeddings and
 * convolutions. */
#ifndef GRAPH_LAYERS_H
#define GRAPH_LAYERS_H

#include <jansson.h>

#include "graph/program.h"

enum {
    /* A layer with fewer inputs for each output, or fewer outputs, gains nothing by narrowing. */
    NARROW_MIN_DEPTH = 64,
    NARROW_MIN_OUTPUTS = 32
};

typedef enum {
    LAYER_LINEAR,
    LAYER_EMBEDDING,
    LAYER_CONVOLUTION
} layer_kind;

typedef struct {
    const program_argument *weight; /* NULL if the node is no layer */
    layer_kind kind;
    bool is_transposed; /* the weight is [in, out] */
} node_layer;

node_layer layer_of(const program_node *node);

/* Whether a weight with this many dimensions suits the layer's kernel. */
bool layer_takes_rank(node_layer layer, size_t rank);

/* A layer's metadata in the file may say that it can round its input to int8. */
bool layer_is_marked_as_rounding(const json_t *node);
void layer_mark_as_rounding(tch_scope *s, json_t *node);

#endif
