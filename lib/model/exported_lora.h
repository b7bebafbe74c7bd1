/* Low-rank adapters in an exported program. An adapter is these nodes, right after its layer's:
 *
 *     [dropout,] linear by A, linear by B, mul by the scaling, add to the layer's result
 *
 * The last takes over the name of the layer's result, so no other node changes. */
#ifndef MODEL_EXPORTED_LORA_H
#define MODEL_EXPORTED_LORA_H

#include "model/exported_edit.h"
#include "model/lora.h"

/* What a node shows of a linear layer that can have an adapter. */
typedef struct {
    size_t weight;     /* its position among the program's weights */
    const char *input; /* the name of the parameter that takes the layer's input */
    bool is_transposed;
} linear_layer;

/* False unless the node at this position in the top graph is such a layer. */
bool lora_find_layer(const model_edit *edit, size_t place, linear_layer *layer);

/* The path of one tensor of the adapter for a weight. */
const char *lora_path(const model_edit *edit, size_t weight, size_t tensor);

/* Replaces the results of a node. Python then names the node after them. */
void lora_set_outputs(graph_editor *e, json_t *node, json_t *outputs);

#endif
