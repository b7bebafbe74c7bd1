/* torchao's and PT2E's operators for affine quantization, which only Python defines, as nodes of
 * ATen operators. */
#ifndef GRAPH_AFFINE_H
#define GRAPH_AFFINE_H

#include "graph/edit.h"

typedef enum {
    AFFINE_NONE, /* another operator, or one with arguments that are not supported */
    AFFINE_CHOOSE,
    AFFINE_QUANTIZE,
    AFFINE_DEQUANTIZE
} affine_kind;

/* Adds the nodes that take the place of `node`, and says what it was. */
affine_kind affine_expand(graph_editor *e, const json_t *node);

#endif
