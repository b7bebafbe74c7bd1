/* The sizes and strides of views, for making them without libtorch's dispatcher.
 *
 * Each function changes `g` as PyTorch's operator of the same name would. It returns false if it
 * leaves the case to libtorch, as it does every error, and `g` is then of no further use. */
#ifndef TENSOR_GEOMETRY_H
#define TENSOR_GEOMETRY_H

#include "bridge/shortcut.h"
#include "tensor/tensor.h"

enum {
    GEOMETRY_MAX_RANK = 8
};

typedef struct {
    int64_t rank, offset;
    int64_t sizes[GEOMETRY_MAX_RANK], strides[GEOMETRY_MAX_RANK];
} geometry;

/* False unless C may make views of the tensor. */
bool geometry_of(const tch_scope *s, bridge_tensor *tensor, geometry *g);

/* NULL after failing. A piece is one of the several results of an operator such as split. */
bridge_tensor *geometry_make_view(tch_scope *s, bridge_tensor *tensor, const geometry *g,
                                  bool is_piece);

/* The size of a dimension, or 0 if there is none such. */
int64_t geometry_size(const geometry *g, int64_t dim);

bool geometry_select(geometry *g, int64_t dim, int64_t index);
bool geometry_slice(geometry *g, int64_t dim, int64_t start, int64_t end, int64_t step);
bool geometry_narrow(geometry *g, int64_t dim, int64_t start, int64_t length);
bool geometry_squeeze(geometry *g, int64_t dim);
bool geometry_unsqueeze(geometry *g, int64_t dim);
bool geometry_transpose(geometry *g, int64_t first, int64_t second);
bool geometry_permute(geometry *g, tch_ints dims);
bool geometry_expand(geometry *g, tch_ints shape);
bool geometry_view(geometry *g, tch_ints shape);
bool geometry_flatten(geometry *g, int64_t first, int64_t last);

#endif
