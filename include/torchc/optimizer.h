/**
 * @file
 * What every optimizer can do.
 */
#ifndef TORCHC_OPTIMIZER_H
#define TORCHC_OPTIMIZER_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup optimizer Using an optimizer
 * Stepping, parameter groups, options and state. The @ref optim "algorithms" make optimizers.
 * @{
 */

/**
 * Remove the gradients of an optimizer's parameters.
 *
 * @param s  Scope that receives an error.
 * @param o  The optimizer.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_optimizer_zero_grad(tch_scope *s, tch_optimizer *o);

/**
 * Update each parameter that has a gradient. In a failed scope, nothing changes.
 *
 * @param s  Scope that receives an error.
 * @param o  The optimizer.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_optimizer_step(tch_scope *s, tch_optimizer *o);

/**
 * Python's closure: computes the loss, and calls tch_backward() on it.
 *
 * @param s        A temporary scope with the caller's modes, which records gradients.
 * @param self     The optimizer. Its parameters' gradients have been removed.
 * @param loss     Receives the loss, which @p s may own.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_loss_callback)(tch_scope *s, tch_optimizer *self, tch_tensor **loss,
                                  void *context);

/**
 * Take a step with gradients from a callback, which L-BFGS calls several times.
 *
 * @param s         Scope that owns the result.
 * @param o         The optimizer.
 * @param callback  Computes the loss and the gradients. It is not kept.
 * @param context   Passed to the callback.
 * @return The loss before the step.
 * @since 0.1
 */
TCH_API tch_tensor *tch_optimizer_step_with(tch_scope *s, tch_optimizer *o,
                                            tch_loss_callback callback, void *context);

/**
 * Get the learning rate of the first group.
 *
 * @param s  Scope that receives an error.
 * @param o  The optimizer.
 * @return The rate, or NaN on failure.
 * @since 0.1
 */
TCH_API double tch_optimizer_lr(tch_scope *s, const tch_optimizer *o);

/**
 * Change the learning rate of every group.
 *
 * @param s   Scope that receives an error.
 * @param o   The optimizer.
 * @param lr  The rate, 0 or more.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_optimizer_set_lr(tch_scope *s, tch_optimizer *o, double lr);

/**
 * Add a group of parameters, whose options can differ from the others'.
 *
 * It starts with the rate and the options that the optimizer was made with. Change them with
 * tch_optimizer_set_option().
 *
 * @param s           Scope that receives an error.
 * @param o           The optimizer.
 * @param parameters  Leaf tensors that are in no other group of this optimizer.
 * @return The group's index, from 1; or 0 on failure.
 * @since 0.1
 */
TCH_API size_t tch_optimizer_add_group(tch_scope *s, tch_optimizer *o, tch_tensors parameters);

/**
 * Count an optimizer's groups.
 *
 * @param s  Scope that receives an error.
 * @param o  The optimizer.
 * @return The count.
 * @since 0.1
 */
TCH_API size_t tch_optimizer_group_count(tch_scope *s, const tch_optimizer *o);

/**
 * Get the parameters of a group.
 *
 * @param s      Scope that owns the result.
 * @param o      The optimizer.
 * @param group  Which group, from 0.
 * @return The parameters themselves.
 * @since 0.1
 */
TCH_API tch_tensors tch_optimizer_parameters(tch_scope *s, const tch_optimizer *o, size_t group);

/**
 * Get an option of a group, like Python's `param_groups[group][name]`.
 *
 * @param s      Scope that receives an error.
 * @param o      The optimizer.
 * @param group  Which group, from 0.
 * @param name   "lr", or a member of the algorithm's options, such as "weight_decay".
 * @return The value, with 0 and 1 for false and true; or NaN on failure.
 * @since 0.1
 */
TCH_API double tch_optimizer_option(tch_scope *s, const tch_optimizer *o, size_t group,
                                    const char *name);

/**
 * Change an option of a group.
 *
 * @param s      Scope that receives an error.
 * @param o      The optimizer.
 * @param group  Which group, from 0.
 * @param name   As for tch_optimizer_option().
 * @param value  The value. The error for a wrong one says what is accepted.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_optimizer_set_option(tch_scope *s, tch_optimizer *o, size_t group,
                                            const char *name, double value);

/**
 * Get an optimizer's options and all that it remembers, like Python's `state_dict()`.
 *
 * @param s  Scope that owns the result.
 * @param o  The optimizer.
 * @return Names such as "param_groups.0.lr" and "state.2.exp_avg". The buffers are the optimizer's
 *         own, which later steps change.
 * @since 0.1
 */
TCH_API tch_state *tch_optimizer_state(tch_scope *s, const tch_optimizer *o);

/**
 * Copy a state into an optimizer, options included. If it does not fit, nothing changes.
 *
 * @param s      Scope that receives an error.
 * @param o      The optimizer.
 * @param state  From an optimizer with the same algorithm, groups and shapes.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_optimizer_load_state(tch_scope *s, tch_optimizer *o, const tch_state *state);

/** @} */

TCH_END_DECLS

#endif
