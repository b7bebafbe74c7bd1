/**
 * @file
 * Gradients.
 */
#ifndef TORCHC_AUTOGRAD_H
#define TORCHC_AUTOGRAD_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup autograd Autograd
 * Calls on tensors that require gradients are recorded, and can be differentiated.
 *
 * The record keeps what it needs alive, whichever scopes have closed since.
 * @{
 */

/** Options of tch_backward_with() and tch_autograd_grad(). */
typedef struct {
    size_t size;       /**< Set by #TCH_GRAD_OPTIONS_INIT. */
    bool retain_graph; /**< Keep the record, to differentiate it again. */
    bool create_graph; /**< Record the backward pass, for higher orders; keeps the record too. */
    bool allow_unused; /**< Return tch_tensor_none() for an input with no effect, not an error. */
    bool reserved[5];  /**< Leave false. */
} tch_grad_options;

/** The defaults of ::tch_grad_options. */
#define TCH_GRAD_OPTIONS_INIT                          \
    {                                                  \
        sizeof(tch_grad_options), false, false, false, \
        {                                              \
            false                                      \
        }                                              \
    }

/**
 * The function twin of #TCH_GRAD_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_grad_options_init(tch_grad_options *options, size_t size);

/**
 * Choose whether gradients are computed for a tensor.
 *
 * @param s         Scope that receives an error.
 * @param t         A real or complex tensor. Only a leaf can stop requiring gradients.
 * @param required  True to compute them.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_tensor_set_requires_grad(tch_scope *s, tch_tensor *t, bool required);

/**
 * Tell whether gradients are computed for a tensor.
 *
 * @param s  Scope that receives an error.
 * @param t  The tensor.
 * @return True if they are.
 * @since 0.1
 */
TCH_API bool tch_tensor_requires_grad(tch_scope *s, tch_tensor *t);

/**
 * Get the gradient that backward passes have added up for a tensor.
 *
 * @param s  Scope that owns the result.
 * @param t  The tensor.
 * @return The gradient itself, not a copy, or tch_tensor_none() if there is none.
 * @since 0.1
 */
TCH_API tch_tensor *tch_tensor_grad(tch_scope *s, tch_tensor *t);

/**
 * Replace or remove a tensor's gradient.
 *
 * @param s     Scope that receives an error.
 * @param t     The tensor.
 * @param grad  A tensor of the same shape, dtype and device, or tch_tensor_none().
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_tensor_set_grad(tch_scope *s, tch_tensor *t, tch_tensor *grad);

/**
 * Add the gradient of a loss to each leaf tensor that it came from, and free the record.
 *
 * @param s     Scope that receives an error.
 * @param loss  A tensor with one element.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_backward(tch_scope *s, tch_tensor *loss);

/**
 * Python's `torch.autograd.backward`: like tch_backward(), from several tensors of any shape.
 *
 * @param s             Scope that receives an error.
 * @param outputs       Tensors to differentiate.
 * @param output_grads  The gradient of each output. An empty list or tch_tensor_none() stands for
 *                      1, for outputs with one element.
 * @param options       Options, or NULL.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_backward_with(tch_scope *s, tch_tensors outputs, tch_tensors output_grads,
                                     const tch_grad_options *options);

/**
 * Python's `torch.autograd.grad`: return gradients, and add them to no tensor.
 *
 * @param s             Scope that owns the result.
 * @param outputs       Tensors to differentiate.
 * @param inputs        Tensors to differentiate by.
 * @param output_grads  As for tch_backward_with().
 * @param options       Options, or NULL.
 * @return One gradient for each input.
 * @since 0.1
 */
TCH_API tch_tensors tch_autograd_grad(tch_scope *s, tch_tensors outputs, tch_tensors inputs,
                                      tch_tensors output_grads, const tch_grad_options *options);

/**
 * Get the name of the step that computed a tensor, like Python's `grad_fn.name()`.
 *
 * @param s  Scope that owns the result.
 * @param t  The tensor.
 * @return A name such as "MulBackward0", or "" for a leaf.
 * @since 0.1
 */
TCH_API const char *tch_tensor_grad_fn_name(tch_scope *s, tch_tensor *t);

/**
 * Turn anomaly detection on or off, for the whole process.
 *
 * While it is on, a backward pass fails at the first step that gives NaN, and names that step. The
 * call stack of its forward call goes to the log. It is slow, and for debugging; change it only
 * while no other thread uses gradients.
 *
 * @param enabled  True is Python's `torch.autograd.set_detect_anomaly(True)`.
 * @since 0.1
 */
TCH_API void tch_autograd_set_anomaly_detection(bool enabled);

/**
 * Tell whether anomaly detection is on.
 *
 * @return True if it is.
 * @since 0.1
 */
TCH_API bool tch_autograd_anomaly_detection(void);

/** @} */

TCH_END_DECLS

#endif
