/* What can be done to a tensor without an operator. */
#ifndef BRIDGE_TENSOR_H
#define BRIDGE_TENSOR_H

#include <torchc/subscript.h>

#include "bridge/context.h"

TCH_BEGIN_DECLS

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

/* A tch_subscript whose tensor has been checked. */
typedef struct {
    tch_subscript_kind kind;
    int64_t start, stop, step;
    bridge_tensor *tensor;
} bridge_subscript;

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

/* Tells plans alone, for state that has no part in a gradient, such as running statistics. */
void bridge_tensor_note_write(bridge_tensor *tensor);

bridge_tensor *bridge_tensor_index(bridge_context *context, bridge_tensor *tensor,
                                   const bridge_subscript *index, size_t count);

/* Assigns `value`, or `number` if that is NULL. */
bool bridge_tensor_assign(bridge_context *context, bridge_tensor *tensor,
                          const bridge_subscript *index, size_t count, bridge_tensor *value,
                          tch_scalar number);

/* For a storage whose address a user gets: keeps it alive in `storage`, stops it from ever moving,
 * and marks it as shared. */
bool bridge_tensor_pin(bridge_context *context, bridge_tensor *tensor, bridge_value *storage);

TCH_END_DECLS

#endif
