/* The backend's tensors and their storage. */
#ifndef BACKEND_TENSOR_H
#define BACKEND_TENSOR_H

#include <torchc/handle.h>

#include "backend/context.h"

TCH_BEGIN_DECLS

/* One counted reference to a tensor. NULL is an undefined tensor. */
typedef struct bridge_tensor bridge_tensor;

/* A snapshot. The lists and `data` are valid until the tensor changes. */
typedef struct {
    tch_dtype dtype;
    tch_layout layout;
    bridge_device device;
    tch_ints shape;
    tch_ints strides; /* absent unless the layout is strided */
    int64_t numel;
    bool requires_grad;
    /* The elements, if C may use them as they lie: on the CPU, row-major without gaps, and with
     * no lazy conjugation, forward gradient or Python subclass. Otherwise NULL, as it is while a
     * plan is being recorded on this thread. */
    void *data;
} bridge_tensor_info;

bridge_tensor *bridge_tensor_retain(bridge_tensor *tensor);
void bridge_tensor_release(bridge_tensor *tensor);

bool bridge_tensor_describe(bridge_context *context, bridge_tensor *tensor,
                            bridge_tensor_info *info);

/* An uninitialised row-major tensor on the CPU. */
bridge_tensor *bridge_tensor_empty(bridge_context *context, tch_ints shape, tch_dtype dtype,
                                   void **data);

/* Calls `release(owner)` exactly once, even on failure. */
bridge_tensor *bridge_tensor_borrow(bridge_context *context, void *data, tch_dtype dtype,
                                    tch_ints shape, tch_ints strides, void (*release)(void *),
                                    void *owner);

/* TCH_DTYPE_DEFAULT and a NULL device leave the tensor's own. */
bridge_tensor *bridge_tensor_to(bridge_context *context, bridge_tensor *tensor, tch_dtype dtype,
                                const bridge_device *device);

bool bridge_tensor_read(bridge_context *context, bridge_tensor *tensor, tch_dtype dtype, void *out);

/* Tells autograd and plans that C wrote to the tensor's memory. */
bool bridge_tensor_mark_written(bridge_context *context, bridge_tensor *tensor);

/* Whether the caller's reference is the only way to the tensor's elements. */
bool bridge_tensor_is_alone(bridge_tensor *tensor);

/* A row-major copy, which the scope owns. */
tch_tensor *backend_clone(tch_scope *s, tch_tensor *t);

/* Copies elements between two tensors of one shape. */
void backend_copy(tch_scope *s, tch_tensor *to, tch_tensor *from);

/* For printing: the elements among the first and last `edge` of each dimension, in any shape. */
tch_tensor *backend_corners(tch_scope *s, tch_tensor *t, int64_t edge);

/* For printing a tensor that needs a gradient: the step of autograd that made it, or "". */
const char *backend_gradient_step(tch_scope *s, tch_tensor *t);

/* For branches and loops, which may have to record gradients. An `index` of -1 gives a row of
 * zeros, and the stack is cut to `length` rows. */
bool backend_is_nonzero(tch_scope *s, tch_tensor *t);
tch_tensor *backend_row(tch_scope *s, tch_tensor *t, int64_t index);
tch_tensor *backend_stack(tch_scope *s, tch_tensors rows, int64_t length);

const char *bridge_device_name(bridge_context *context, bridge_device device);

/* ---- Storage. Any strided tensor stands for the whole of its storage. ---- */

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

/* A vector of bytes. Calls `release(owner)` exactly once, even on failure. */
bridge_tensor *bridge_storage_borrow(bridge_context *context, void *data, size_t bytes,
                                     bridge_device device, void (*release)(void *), void *owner);

/* A tensor that shares the storage, but has no link to `tensor` for autograd. */
bridge_tensor *bridge_storage_view(bridge_context *context, bridge_tensor *tensor,
                                   const bridge_view *view);

/* Marks a storage that C can write to unseen, so that no plan packs it. This ends a recording. */
bool bridge_tensor_share(bridge_context *context, bridge_tensor *tensor);

/* For a storage whose address a user gets: marks it as shared, and stops it from ever moving. */
bool bridge_tensor_pin(bridge_context *context, bridge_tensor *tensor);

TCH_END_DECLS

#endif
