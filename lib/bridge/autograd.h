/* libtorch's autograd engine, and nodes of its graph that are written in C. */
#ifndef BRIDGE_AUTOGRAD_H
#define BRIDGE_AUTOGRAD_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

typedef struct {
    bridge_tensor *const *data;
    size_t count;
} bridge_tensors;

typedef struct {
    bridge_tensors outputs, output_grads;
    bool retain_graph, create_graph, allow_unused;
} bridge_backward_pass;

/* The derivative of something that C computed. It gets borrowed inputs, and fills in the gradient
 * of each one that is needed. On failure it leaves them NULL, and reports the cause to
 * bridge_current_context() if there is one. */
typedef struct {
    const char *name;
    bool (*backward)(bridge_tensors inputs, bridge_tensor *output_grad, const bool *needed,
                     bridge_tensor **input_grads);
} bridge_derivative;

enum {
    BRIDGE_DERIVATIVE_MAX_INPUTS = 4
};

bool bridge_set_requires_grad(bridge_context *context, bridge_tensor *tensor, bool required);
bool bridge_get_grad(bridge_context *context, bridge_tensor *tensor, bridge_tensor **grad);
bool bridge_set_grad(bridge_context *context, bridge_tensor *tensor, bridge_tensor *grad);

/* The name of the node that made a tensor, or "" for a leaf. */
const char *bridge_grad_fn_name(bridge_context *context, bridge_tensor *tensor);

bool bridge_backward(bridge_context *context, const bridge_backward_pass *pass);
bool bridge_gradients(bridge_context *context, const bridge_backward_pass *pass,
                      bridge_tensors inputs, bridge_tensor **gradients);

/* Records that the new tensor `output` came from `inputs`, if the modes and the inputs call for
 * that. The first `saved_count` inputs are kept for the derivative; it gets NULL for the others. */
bool bridge_record(bridge_context *context, const bridge_derivative *derivative,
                   bridge_tensors inputs, size_t saved_count, bridge_tensor *output);

TCH_END_DECLS

#endif
