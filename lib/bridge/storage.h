/* The memory behind a strided tensor. Any tensor stands for the whole of its storage here. */
#ifndef BRIDGE_STORAGE_H
#define BRIDGE_STORAGE_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

enum {
    BRIDGE_CUDA = 1
};

typedef struct {
    const void *identity; /* equal for tensors that share a storage */
    const void *start;
    size_t bytes;
    int64_t offset; /* of the tensor's first element, in elements */
    void *first;    /* its address on the tensor's device; NULL if there is no data */
    bool is_lazy;   /* the elements have yet to be conjugated or negated */
} bridge_storage_info;

typedef struct {
    double scale;
    int64_t zero_point;
    bridge_tensor *scales, *zero_points; /* instead, unless NULL: one for each index of `axis` */
    int64_t axis;
} bridge_quantizer;

/* How a tensor lies in a storage. The caller has checked that it fits. */
typedef struct {
    tch_dtype dtype;
    int64_t offset;
    tch_ints shape, strides;
    bool is_conjugated, is_negated;
    const bridge_quantizer *quantizer; /* for a quantized dtype */
} bridge_view;

bool bridge_storage_describe(bridge_context *context, bridge_tensor *tensor,
                             bridge_storage_info *info);

/* A tensor that shares the storage, but has no link to `tensor` for autograd. */
bridge_tensor *bridge_storage_view(bridge_context *context, bridge_tensor *tensor,
                                   const bridge_view *view);

/* Calls `release(owner)` exactly once, even on failure. */
bridge_tensor *bridge_storage_borrow(bridge_context *context, void *data, size_t bytes,
                                     bridge_device device, void (*release)(void *), void *owner);

TCH_END_DECLS

#endif
