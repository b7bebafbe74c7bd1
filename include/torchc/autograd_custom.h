/**
 * @file
 * Differentiable functions, gradient hooks, activation checkpointing and forward mode.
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
 * @param forward       Computes them. To change an input that requires gradients, it must call
 *                      tch_autograd_mark_dirty().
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
 * Give a function a forward-mode derivative, like Python's `jvp` method. Without one, an input that
 * has a tangent is ::TCH_ERR_UNSUPPORTED.
 *
 * @param s    Scope that receives an error.
 * @param f    The function, which no other thread may be calling.
 * @param jvp  Runs after the forward pass, with the same context and the saved tensors. It is given
 *             the tangent of each input: zeros if that has none, and tch_tensor_none() if it can
 *             have none. It leaves the tangent of each output, or tch_tensor_none() for zeros.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_autograd_function_set_jvp(tch_scope *s, tch_autograd_function *f,
                                                 tch_autograd_callback jvp);

/**
 * Call a function. Many threads may do so at once.
 *
 * @param s       Scope that owns the result.
 * @param f       The function.
 * @param inputs  Any number of tensors, which may be tch_tensor_none().
 * @return The outputs. One that shares an input's memory is copied, unless it was marked as dirty.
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
 * In the forward pass, list all the inputs that it changes in place, like Python's `mark_dirty`.
 *
 * Each must also be an output, and the caller gets that very tensor. While gradients are recorded,
 * none may be a leaf that requires them, and a view must be the first input and the only output.
 *
 * @param s       Scope that receives an error.
 * @param self    What the callback was given.
 * @param inputs  Some of the callback's inputs.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_autograd_mark_dirty(tch_scope *s, tch_autograd_context *self,
                                           tch_tensors inputs);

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

/**
 * Computes tensors from tensors, with operators, modules, models and functions.
 *
 * @param s        A temporary scope with the caller's modes.
 * @param inputs   The inputs.
 * @param outputs  Receives each output, which @p s may own.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_compute_callback)(tch_scope *s, tch_tensors inputs, tch_tensor **outputs,
                                     void *context);

/**
 * Run a computation and keep only its inputs for the backward pass, which runs it again. This is
 * Python's `torch.utils.checkpoint.checkpoint` with `use_reentrant=False`.
 *
 * The second run has the modes and the random numbers of the first. Gradients reach every tensor
 * that the callback uses, whether or not it is an input. See also tch_module_set_checkpointing().
 *
 * @param s             Scope that owns the result.
 * @param inputs        Any number of tensors, which may be tch_tensor_none().
 * @param output_count  How many tensors the callback returns.
 * @param callback      It must do the same in each run, and may not change an input.
 * @param context       Passed to the callback, which may run for as long as an output lives.
 * @param destructor    Called on the context exactly once, even if this fails; or NULL.
 * @return The outputs.
 * @since 0.2
 */
TCH_API tch_tensors tch_autograd_checkpoint(tch_scope *s, tch_tensors inputs, size_t output_count,
                                            tch_compute_callback callback, void *context,
                                            tch_destructor destructor);

/**
 * Compute a Jacobian-vector product in forward mode, like Python's `torch.func.jvp`.
 *
 * Tangents exist only until this returns. Calls on several threads take turns, and one inside
 * another is ::TCH_ERR_UNSUPPORTED. The callback runs outside inference mode.
 *
 * @param s             Scope that owns the result.
 * @param inputs        The point at which to differentiate.
 * @param tangents      The direction: for each input, a tensor of the same shape, dtype and device,
 *                      or tch_tensor_none() to hold it fixed.
 * @param output_count  How many tensors the callback returns.
 * @param callback      The function. It gets views of the inputs that carry the tangents.
 * @param context       Passed to the callback.
 * @return The outputs, and then the tangent of each: twice @p output_count tensors.
 * @since 0.2
 */
TCH_API tch_tensors tch_autograd_jvp(tch_scope *s, tch_tensors inputs, tch_tensors tangents,
                                     size_t output_count, tch_compute_callback callback,
                                     void *context);

/**
 * Get a tensor's tangent, inside the callback of tch_autograd_jvp().
 *
 * @param s  Scope that owns the result.
 * @param t  The tensor.
 * @return The tangent, or tch_tensor_none() if there is none.
 * @since 0.2
 */
TCH_API tch_tensor *tch_tensor_tangent(tch_scope *s, tch_tensor *t);

/** @} */

TCH_END_DECLS

#endif
