/* What can be done to a tensor without an operator, beyond what the engine needs. */
#ifndef BRIDGE_TENSOR_H
#define BRIDGE_TENSOR_H

#include <torchc/subscript.h>

#include "bridge/context.h"

TCH_BEGIN_DECLS

/* A tch_subscript whose tensor has been checked. */
typedef struct {
    tch_subscript_kind kind;
    int64_t start, stop, step;
    bridge_tensor *tensor;
} bridge_subscript;

/* Tells plans alone, for state that has no part in a gradient, such as running statistics. */
void bridge_tensor_note_write(bridge_tensor *tensor);

bridge_tensor *bridge_tensor_index(bridge_context *context, bridge_tensor *tensor,
                                   const bridge_subscript *index, size_t count);

/* Assigns `value`, or `number` if that is NULL. */
bool bridge_tensor_assign(bridge_context *context, bridge_tensor *tensor,
                          const bridge_subscript *index, size_t count, bridge_tensor *value,
                          tch_scalar number);

TCH_END_DECLS

#endif
