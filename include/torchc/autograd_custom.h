/**
 * @file
 * Differentiable functions and gradient hooks, written in C.
 */
#ifndef TORCHC_AUTOGRAD_CUSTOM_H
#define TORCHC_AUTOGRAD_CUSTOM_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup autograd_custom Custom gradients
 * Callbacks that take part in backward passes. See @ref training.
 *
 * They may run on a thread of libtorch's, and an error in one reaches the scope that began the
 * pass.
 * @{
 */

/**
 * The forward or the backward pass of a function.
 *
 * @param s        A temporary scope. It records gradients only in a backward pass that is itself
 *                 recorded.
 * @param self     Carries tensors from one pass to the other. It is of no use afterwards.
 * @param given    Forward: the inputs. Backward: the gradient of each output, which is zeros if it
 *                 was not used and tch_tensor_none() if it is not differentiable.
 * @param results  Forward: receives each output. Backward: receives the gradient of each input, or
 *                 is left at tch_tensor_none(). @p s may own them.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_autograd_callback)(tch_scope *s, tch_autograd_context *self, tch_tensors given,
                                      tch_tensor **results, void *context);

/**
 * Make a function with a derivative of your own, like Python's `torch.autograd.Function`.
 *
 * @param s             Scope that owns the result.
 * @param name          For messages; it is copied.
 * @param output_count  How many tensors the function returns.
 * @param forward       Computes them. It may not change an input that requires gradients.
 * @param backward      Computes the gradients. If it does so with operators, on saved inputs and
 *                      outputs, higher orders work too.
 * @param context       Passed to both callbacks.
 * @param destructor    Called on the context exactly once, even if this fails; or NULL.
 * @return The function. Every record of a call keeps it alive.
 * @since 0.1
 */
TCH_API tch_autograd_function *tch_autograd_function_new(tch_scope *s, const char *name,
                                                         size_t output_count,
                                                         tch_autograd_callback forward,
                                                         tch_autograd_callback backward,
                                                         void *context, tch_destructor destructor);

/**
 * Call a function. Many threads may do so at once.
 *
 * @param s       Scope that owns the result.
 * @param f       The function.
 * @param inputs  Any number of tensors, which may be tch_tensor_none().
 * @return The outputs. One that shares an input's memory is copied.
 * @since 0.1
 */
TCH_API tch_tensors tch_autograd_apply(tch_scope *s, tch_autograd_function *f, tch_tensors inputs);

/**
 * In the forward pass, keep tensors for the backward pass, in place of any kept before.
 *
 * @param s        Scope that receives an error.
 * @param self     What the callback was given.
 * @param tensors  Inputs, outputs or any others. Changing one in place afterwards fails the
 *                 backward pass.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_autograd_save(tch_scope *s, tch_autograd_context *self, tch_tensors tensors);

/**
 * Get the tensors that the forward pass kept.
 *
 * @param s     Scope that owns the result.
 * @param self  What the callback was given.
 * @return The tensors, in order.
 * @since 0.1
 */
TCH_API tch_tensors tch_autograd_saved(tch_scope *s, const tch_autograd_context *self);

/**
 * In the forward pass, list all the outputs that have no gradient. Integer ones never do.
 *
 * @param s        Scope that receives an error.
 * @param self     What the callback was given.
 * @param outputs  Some of the callback's results.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_autograd_mark_non_differentiable(tch_scope *s, tch_autograd_context *self,
                                                        tch_tensors outputs);

/**
 * Tell whether an input's gradient is wanted, so that work on the others can be skipped.
 *
 * @param s      Scope that receives an error.
 * @param self   What the callback was given.
 * @param input  Which input, from 0.
 * @return True if it is.
 * @since 0.1
 */
TCH_API bool tch_autograd_needs_grad(tch_scope *s, const tch_autograd_context *self, size_t input);

/**
 * Sees a tensor's gradient when it has been computed, and may replace it.
 *
 * @param s            A temporary scope, as for a function's backward pass.
 * @param self         The hook.
 * @param grad         The gradient, which may not be changed in place.
 * @param replacement  Starts as @p grad. May receive a tensor of the same shape, dtype and device,
 *                     which @p s may own.
 * @param context      What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_grad_callback)(tch_scope *s, tch_grad_hook *self, tch_tensor *grad,
                                  tch_tensor **replacement, void *context);

/**
 * Add a hook to a tensor, like Python's `register_hook`. Hooks run in the order of adding.
 *
 * @param s           Scope that owns the result.
 * @param t           A tensor that requires gradients.
 * @param callback    Called in each backward pass that reaches the tensor.
 * @param context     Passed to the callback. The tensor owns it, so it cannot own the tensor in
 *                    turn: use tch_grad_hook_tensor(). If it is @p t itself, it is let go at once,
 *                    and the callback gets the result of that function.
 * @param destructor  Called on the context exactly once, even if this fails; or NULL.
 * @return The hook, for removing it. It stays in force when the scope closes.
 * @since 0.1
 */
TCH_API tch_grad_hook *tch_tensor_register_hook(tch_scope *s, tch_tensor *t,
                                                tch_grad_callback callback, void *context,
                                                tch_destructor destructor);

/**
 * Get the tensor that a hook was added to, which the hook does not keep alive.
 *
 * @param s     Scope that owns the result.
 * @param hook  The hook.
 * @return The tensor, or tch_tensor_none() if it has gone. A leaf is always alive in the callback.
 *         One that was the hook's context and has gone is replaced by its detached values.
 * @since 0.2
 */
TCH_API tch_tensor *tch_grad_hook_tensor(tch_scope *s, const tch_grad_hook *hook);

/**
 * Remove a hook, and let go of its context. A hook may remove itself, and twice is harmless.
 *
 * @param s     Scope that receives an error.
 * @param hook  The hook.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_grad_hook_remove(tch_scope *s, tch_grad_hook *hook);

/** @} */

TCH_END_DECLS

#endif
