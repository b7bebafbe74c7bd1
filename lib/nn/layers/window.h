/* The sliding window of pooling and unpooling. */
#ifndef NN_LAYERS_WINDOW_H
#define NN_LAYERS_WINDOW_H

#include "nn/layers/layer.h"

typedef struct {
    size_t dims;
    int64_t size[MAX_SPATIAL_DIMS], stride[MAX_SPATIAL_DIMS], padding[MAX_SPATIAL_DIMS];
} window;

#define WINDOW_INTS(w, member) ((tch_ints){(w).member, (w).dims})

/* A stride of 0 means the kernel's size, and a NULL padding none. */
static inline bool window_read(tch_scope *s, size_t dims, tch_ints kernel, const int64_t *stride,
                               const int64_t *padding, window *w)
{
    *w = (window){.dims = dims};
    if (!sizes_expand(s, kernel, dims, 1, "kernel", w->size) ||
        !sizes_check(s, stride, dims, 0, "stride"))
        return false;
    for (size_t i = 0; i < dims; i++) {
        w->stride[i] = stride[i] != 0 ? stride[i] : w->size[i];
        w->padding[i] = padding != NULL ? padding[i] : 0;
    }
    return sizes_check(s, w->padding, dims, 0, "padding");
}

#endif
