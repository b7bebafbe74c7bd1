/**
 * @file
 * Modules and hooks written in C.
 */
#ifndef TORCHC_MODULE_CUSTOM_H
#define TORCHC_MODULE_CUSTOM_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup module_custom Your own modules
 * @ingroup module
 * A module made from a callback works wherever a built-in one does.
 *
 * Registering a name again replaces the member, in a built-in layer too. That is how weights are
 * tied, and how a network gets a new last layer.
 * @{
 */

/**
 * The forward pass of a module with one input and one output.
 *
 * @param s        A temporary scope with the caller's modes.
 * @param self     The module. Fetch its members from here, so that a clone uses its own.
 * @param input    The input.
 * @param output   Receives the output, which @p s may own.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_forward_callback)(tch_scope *s, tch_module *self, tch_tensor *input,
                                     tch_tensor **output, void *context);

/**
 * The forward pass of a module with several inputs or outputs.
 *
 * @param s        A temporary scope with the caller's modes.
 * @param self     The module. Fetch its members from here, so that a clone uses its own.
 * @param inputs   All of the required and optional inputs. An absent one is tch_tensor_none().
 * @param outputs  Receives each output, which @p s may own. Any but the first may be
 *                 tch_tensor_none().
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_forward_many_callback)(tch_scope *s, tch_module *self, tch_tensors inputs,
                                          tch_tensor **outputs, void *context);

/**
 * Make a module with one input and one output, and no members yet.
 *
 * @param s           Scope that owns the result.
 * @param name        The name of its class, for messages and the summary.
 * @param callback    Its forward pass.
 * @param context     Passed to the callback.
 * @param destructor  Called once with @p context when nothing needs it, even if this call fails;
 *                    may be NULL.
 * @return The module.
 * @since 0.1
 */
TCH_API tch_module *tch_module_new(tch_scope *s, const char *name, tch_forward_callback callback,
                                   void *context, tch_destructor destructor);

/**
 * Make a module with several inputs or outputs, and no members yet.
 *
 * @param s                Scope that owns the result.
 * @param name             The name of its class, for messages and the summary.
 * @param required_inputs  How many inputs it needs.
 * @param optional_inputs  How many more it can take.
 * @param output_count     How many outputs it has.
 * @param callback         Its forward pass.
 * @param context          Passed to the callback.
 * @param destructor       Called once with @p context when nothing needs it, even if this call
 *                         fails; may be NULL.
 * @return The module.
 * @since 0.1
 */
TCH_API tch_module *tch_module_new_many(tch_scope *s, const char *name, size_t required_inputs,
                                        size_t optional_inputs, size_t output_count,
                                        tch_forward_many_callback callback, void *context,
                                        tch_destructor destructor);

/**
 * Give a module a parameter.
 *
 * The tensor itself becomes the parameter and, unless it holds integers, requires a gradient. One
 * made in inference mode is copied.
 *
 * @param s     Scope that receives an error.
 * @param m     The module.
 * @param name  Not empty, and without a dot or a control character.
 * @param t     A tensor that no recorded operation made, or tch_tensor_none().
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_register_parameter(tch_scope *s, tch_module *m, const char *name,
                                                 tch_tensor *t);

/**
 * Give a module a buffer: a tensor that moves with it but is not trained.
 *
 * @param s           Scope that receives an error.
 * @param m           The module.
 * @param name        Not empty, and without a dot or a control character.
 * @param t           The tensor, or tch_tensor_none(). One made in inference mode is copied.
 * @param persistent  Whether it is part of tch_module_state().
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_register_buffer(tch_scope *s, tch_module *m, const char *name,
                                              tch_tensor *t, bool persistent);

/**
 * Give a module a child.
 *
 * @param s      Scope that receives an error.
 * @param m      The module.
 * @param name   Not empty, and without a dot or a control character.
 * @param child  Any module that does not contain @p m.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_register_module(tch_scope *s, tch_module *m, const char *name,
                                              tch_module *child);

/**
 * Take a parameter, a buffer or a child out of a container or a module of your own.
 *
 * @param s     Scope that receives an error.
 * @param m     The module.
 * @param name  The member. The others keep their names.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_remove(tch_scope *s, tch_module *m, const char *name);

/**
 * Runs before a forward pass, and may replace its inputs.
 *
 * @param s        A temporary scope with the caller's modes.
 * @param self     The module.
 * @param inputs   The inputs, each of which may be overwritten with a tensor that @p s may own.
 * @param count    How many there are.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_forward_pre_hook)(tch_scope *s, tch_module *self, tch_tensor **inputs,
                                     size_t count, void *context);

/**
 * Runs after a forward pass, and may replace its outputs.
 *
 * @param s        A temporary scope with the caller's modes.
 * @param self     The module.
 * @param inputs   The inputs.
 * @param outputs  The outputs, each of which may be overwritten with a tensor that @p s may own.
 * @param count    How many outputs there are.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_forward_hook)(tch_scope *s, tch_module *self, tch_tensors inputs,
                                 tch_tensor **outputs, size_t count, void *context);

/**
 * Add a hook that runs before each forward pass, after those added earlier.
 *
 * @param s           Scope that receives an error.
 * @param m           The module.
 * @param callback    The hook.
 * @param context     Passed to the callback.
 * @param destructor  Called once with @p context when nothing needs it, even if this call fails;
 *                    may be NULL.
 * @return A positive number for tch_module_remove_hook().
 * @since 0.1
 */
TCH_API int64_t tch_module_register_forward_pre_hook(tch_scope *s, tch_module *m,
                                                     tch_forward_pre_hook callback, void *context,
                                                     tch_destructor destructor);

/**
 * Add a hook that runs after each forward pass, after those added earlier.
 *
 * @param s           Scope that receives an error.
 * @param m           The module.
 * @param callback    The hook.
 * @param context     Passed to the callback.
 * @param destructor  Called once with @p context when nothing needs it, even if this call fails;
 *                    may be NULL.
 * @return A positive number for tch_module_remove_hook().
 * @since 0.1
 */
TCH_API int64_t tch_module_register_forward_hook(tch_scope *s, tch_module *m,
                                                 tch_forward_hook callback, void *context,
                                                 tch_destructor destructor);

/**
 * Remove a hook. A hook may remove itself.
 *
 * @param s     Scope that receives an error.
 * @param m     The module.
 * @param hook  What registering it returned.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_remove_hook(tch_scope *s, tch_module *m, int64_t hook);

/** @} */

TCH_END_DECLS

#endif
