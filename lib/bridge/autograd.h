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

bool bridge_set_requires_grad(bridge_context *context, bridge_tensor *tensor, bool required);
bool bridge_get_grad(bridge_context *context, bridge_tensor *tensor, bridge_tensor **grad);
bool bridge_set_grad(bridge_context *context, bridge_tensor *tensor, bridge_tensor *grad);

/* The name of the node that made a tensor, or "" for a leaf. */
const char *bridge_grad_fn_name(bridge_context *context, bridge_tensor *tensor);

bool bridge_backward(bridge_context *context, const bridge_backward_pass *pass);
bool bridge_gradients(bridge_context *context, const bridge_backward_pass *pass,
                      bridge_tensors inputs, bridge_tensor **gradients);

void bridge_set_anomaly_detection(bool enabled);
bool bridge_anomaly_detection(void);

/* ---- Forward mode ---- */

/* Tangents exist between these two calls. libtorch allows one such span at a time in a process. */
bool bridge_begin_tangents(bridge_context *context);
void bridge_end_tangents(bridge_context *context);

/* Chooses whether this thread's calls see tangents, and returns the earlier choice. */
bool bridge_see_tangents(bool seen);

/* A view of `primal` that has a tangent. */
bridge_tensor *bridge_make_dual(bridge_context *context, bridge_tensor *primal,
                                bridge_tensor *tangent);

/* `tensor` may be NULL. */
bool bridge_has_tangent(bridge_context *context, bridge_tensor *tensor);
bool bridge_get_tangent(bridge_context *context, bridge_tensor *tensor, bridge_tensor **tangent);

/* ---- Users' callbacks in the graph ---- */

/* What the graph keeps alive for a callback. `release` runs exactly once, even on failure. */
typedef struct {
    void *object;
    void (*release)(void *object);
} bridge_owner;

/* How a callback ended. The bridge frees the message, which may be NULL. */
typedef struct {
    tch_status status;
    char *message;
} bridge_outcome;

/* Returns a reference to the gradient to use instead, or NULL to leave it. */
typedef bridge_tensor *bridge_hook(void *object, bridge_tensor *grad, bridge_outcome *outcome);

/* A reference that does not keep its tensor alive. */
typedef struct bridge_weak_tensor bridge_weak_tensor;
bridge_weak_tensor *bridge_weak_tensor_new(bridge_tensor *tensor);
void bridge_weak_tensor_release(bridge_weak_tensor *weak);

/* A reference to the tensor, or NULL if it has gone. */
bridge_tensor *bridge_weak_tensor_lock(bridge_weak_tensor *weak);

bool bridge_add_hook(bridge_context *context, bridge_tensor *tensor, bridge_hook *hook,
                     bridge_owner owner);

typedef struct {
    bridge_tensors saved, output_grads;
    size_t input_count;
    const bool *needed;
    bridge_tensor **input_grads; /* all NULL; receives references */
} bridge_backward_call;

typedef void bridge_derivative_function(void *object, const bridge_backward_call *call,
                                        bridge_outcome *outcome);

/* What a function's forward callback did, with gradients off. */
typedef struct {
    const char *name;
    bridge_tensors inputs, outputs, saved;
    bridge_tensors constant;       /* outputs that have no gradient */
    const int64_t *input_versions; /* from before it ran */
    bridge_tensors dirty;          /* inputs that it changed in place, and returned */
    /* The forward-mode derivative, or NULL. Its call has the tangents of the inputs in place of the
     * outputs' gradients, and receives those of the outputs. `needed` marks inputs that had one. */
    bridge_derivative_function *jvp;
} bridge_forward_call;

/* How often each tensor has been changed in place. */
const int64_t *bridge_versions(bridge_context *context, bridge_tensors tensors);

/* Fills `outputs` with the call's outputs as new tensors, recorded if the modes and the inputs call
 * for that. */
bool bridge_record_function(bridge_context *context, const bridge_forward_call *call,
                            bridge_derivative_function *backward, bridge_owner owner,
                            bridge_tensor **outputs);

/* ---- Activation checkpointing ---- */

/* What a computation did, with gradients on. Any of the tensors may be NULL. */
typedef struct {
    uint64_t mark;                 /* bridge_checkpoint_mark(), from before it ran on this thread */
    const int64_t *input_versions; /* from then too */
    bridge_tensors inputs, outputs;
} bridge_checkpoint_call;

/* Repeats the computation with gradients on. `outputs` are all NULL, and receive references. */
typedef void bridge_recompute(void *object, bridge_tensors inputs, bridge_tensor **outputs,
                              bridge_outcome *outcome);

uint64_t bridge_checkpoint_mark(void);

/* Fills `outputs` with tensors that have the call's results, and keep only its inputs alive. */
bool bridge_record_checkpoint(bridge_context *context, const bridge_checkpoint_call *call,
                              bridge_recompute *recompute, bridge_owner owner,
                              bridge_tensor **outputs);

TCH_END_DECLS

#endif
