/**
 * @file
 * What every layer and network can do.
 */
#ifndef TORCHC_MODULE_H
#define TORCHC_MODULE_H

#include <torchc/dtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup module Modules
 * Layers and networks, like Python's `nn.Module`. The @ref nn "layers" and tch_module_new() make
 * them.
 *
 * A module keeps its parameters, buffers and children alive. Many threads may run one in eval mode.
 * @{
 */

/** How deep modules may lie inside each other. */
#define TCH_MAX_MODULE_DEPTH 256

/** How many inputs, and how many outputs, a module may have. */
#define TCH_MAX_MODULE_TENSORS 32

/**
 * Run a module on one input.
 *
 * @param s      Scope that owns the result.
 * @param m      The module.
 * @param input  Its input.
 * @return Its output, or the first if it has several.
 * @since 0.1
 */
TCH_API tch_tensor *tch_module_forward(tch_scope *s, tch_module *m, tch_tensor *input);

/**
 * Run a module that has several inputs or outputs.
 *
 * @param s       Scope that owns the result.
 * @param m       The module.
 * @param inputs  Its inputs, in Python's order. An optional one may be tch_tensor_none(), or be
 *                left off the end.
 * @return All of its outputs. Tuples inside tuples come as one flat list.
 * @since 0.1
 */
TCH_API tch_tensors tch_module_forward_many(tch_scope *s, tch_module *m, tch_tensors inputs);

/**
 * Run a module that lies inside another, as tch_module_forward() does.
 *
 * @param s      Scope that owns the result.
 * @param m      The outer module.
 * @param name   A name, or a path such as "layer1.0.conv1". An unknown one is ::TCH_ERR_ARGUMENT.
 * @param input  Its input.
 * @return Its output, or the first if it has several.
 * @since 0.1
 */
TCH_API tch_tensor *tch_module_forward_child(tch_scope *s, tch_module *m, const char *name,
                                             tch_tensor *input);

/**
 * Get the name of a module's class.
 *
 * @param s  Scope that receives an error.
 * @param m  The module.
 * @return Python's name, such as "Linear". It lives as long as the module.
 * @since 0.1
 */
TCH_API const char *tch_module_name(tch_scope *s, const tch_module *m);

/**
 * Get a module that lies inside another.
 *
 * @param s     Scope that owns the result.
 * @param m     The outer module.
 * @param name  A name, or a path such as "layer1.0.conv1". An unknown one is ::TCH_ERR_ARGUMENT.
 *              The path "" is @p m itself.
 * @return The module itself.
 * @since 0.1
 */
TCH_API tch_module *tch_module_child(tch_scope *s, const tch_module *m, const char *name);

/**
 * Get one parameter.
 *
 * @param s     Scope that owns the result.
 * @param m     The module.
 * @param name  A name, or a path such as "layer1.0.weight". An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The parameter itself, or tch_tensor_none() for one that is turned off, such as a bias.
 *         One that is parametrized, as by tch_nn_weight_norm(), is computed.
 * @since 0.1
 */
TCH_API tch_tensor *tch_module_parameter(tch_scope *s, const tch_module *m, const char *name);

/**
 * Get one buffer.
 *
 * @param s     Scope that owns the result.
 * @param m     The module.
 * @param name  A name, or a path such as "layer1.0.running_mean". An unknown one is
 *              ::TCH_ERR_ARGUMENT.
 * @return The buffer itself, or tch_tensor_none() for one that is turned off.
 * @since 0.1
 */
TCH_API tch_tensor *tch_module_buffer(tch_scope *s, const tch_module *m, const char *name);

/**
 * Get the modules directly inside a module.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The children, in order.
 * @since 0.1
 */
TCH_API tch_modules tch_module_children(tch_scope *s, const tch_module *m);

/**
 * Get the names of the modules directly inside a module.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return One name for each of tch_module_children().
 * @since 0.1
 */
TCH_API tch_strings tch_module_child_names(tch_scope *s, const tch_module *m);

/**
 * Get a module and all inside it, in Python's order.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The modules, starting with @p m. One that is shared comes once.
 * @since 0.1
 */
TCH_API tch_modules tch_module_modules(tch_scope *s, const tch_module *m);

/**
 * Get the paths of a module and of all inside it.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return One path for each of tch_module_modules(), starting with "".
 * @since 0.1
 */
TCH_API tch_strings tch_module_paths(tch_scope *s, const tch_module *m);

/**
 * Get the parameters of a module and of all inside it, in Python's order.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The parameters themselves. One that is shared comes once.
 * @since 0.1
 */
TCH_API tch_tensors tch_module_parameters(tch_scope *s, const tch_module *m);

/**
 * Get the parameters of a module and of all inside it, under their paths.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The parameters themselves. One that is shared has only its first path.
 * @since 0.1
 */
TCH_API tch_state *tch_module_named_parameters(tch_scope *s, const tch_module *m);

/**
 * Get the buffers of a module and of all inside it, under their paths.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The buffers themselves. One that is shared has only its first path.
 * @since 0.1
 */
TCH_API tch_state *tch_module_named_buffers(tch_scope *s, const tch_module *m);

/**
 * Put a module and all inside it into training mode, as a new one is, or into eval mode.
 *
 * @param s         Scope that receives an error.
 * @param m         The module.
 * @param training  False is Python's `eval()`.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_set_training(tch_scope *s, tch_module *m, bool training);

/**
 * Tell whether a module is in training mode.
 *
 * @param s  Scope that receives an error.
 * @param m  The module.
 * @return True if it is.
 * @since 0.1
 */
TCH_API bool tch_module_training(tch_scope *s, const tch_module *m);

/**
 * Choose whether a module's forward pass keeps only its inputs, and runs again in the backward
 * pass, as with tch_autograd_checkpoint(). Its own hooks run once, and those of its children twice.
 *
 * @param s        Scope that receives an error.
 * @param m        The module, such as one block of a network. Those inside it are not changed.
 * @param enabled  True to save memory at the cost of time. A new module has it off.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_module_set_checkpointing(tch_scope *s, tch_module *m, bool enabled);

/**
 * Freeze or thaw the parameters of a module and of all inside it.
 *
 * @param s         Scope that receives an error.
 * @param m         The module.
 * @param required  False freezes them: they get no new gradients.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_set_requires_grad(tch_scope *s, tch_module *m, bool required);

/**
 * Drop the gradients of all parameters.
 *
 * @param s  Scope that receives an error.
 * @param m  The module.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_zero_grad(tch_scope *s, tch_module *m);

/**
 * Convert a module's floating-point parameters, their gradients and its buffers.
 *
 * Each parameter stays the same tensor, as in Python. Make the optimizer afterwards all the same:
 * its state is not converted.
 *
 * @param s      Scope that receives an error.
 * @param m      The module. It is unchanged on failure.
 * @param dtype  A floating-point or complex type.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_to_dtype(tch_scope *s, tch_module *m, tch_dtype dtype);

/**
 * Move a module's parameters, their gradients and its buffers.
 *
 * Each parameter stays the same tensor if libtorch allows it, as it does between the CPU and a GPU.
 * Make the optimizer afterwards all the same: its state is not moved.
 *
 * @param s       Scope that receives an error.
 * @param m       The module. It is unchanged on failure.
 * @param device  Such as "cuda:0", or NULL for the scope's.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_to_device(tch_scope *s, tch_module *m, const char *device);

/**
 * Copy a module and all inside it, like Python's `copy.deepcopy`.
 *
 * What is shared inside the module is shared inside the copy. Gradients are not copied. Callbacks
 * and hooks keep their one context.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The copy.
 * @since 0.1
 */
TCH_API tch_module *tch_module_clone(tch_scope *s, const tch_module *m);

/**
 * Get a module's weights under Python's names, such as "0.weight".
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The state. As in Python, its tensors share the module's memory and need no gradient.
 * @since 0.1
 */
TCH_API tch_state *tch_module_state(tch_scope *s, const tch_module *m);

/**
 * Copy weights into a module, converting their dtype and device.
 *
 * Any name that is missing, unexpected or of another shape is listed in one ::TCH_ERR_ARGUMENT, and
 * the module is then unchanged.
 *
 * @param s      Scope that receives an error.
 * @param m      The module.
 * @param state  The names of tch_module_state(), with the same shapes. Only `num_batches_tracked`,
 *               which old files lack, may be missing.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_load_state(tch_scope *s, tch_module *m, const tch_state *state);

/**
 * Copy into a module those weights that it has a name for, like Python's `strict=False`.
 *
 * A wrong shape is still an error, and the module is then unchanged.
 *
 * @param s      Scope that owns the result.
 * @param m      The module.
 * @param state  The weights.
 * @return The names that the module has and @p state lacks.
 * @since 0.1
 */
TCH_API tch_strings tch_module_load_partial_state(tch_scope *s, tch_module *m,
                                                  const tch_state *state);

/**
 * Describe a module as a table: each module inside it, its own parameters, and their counts.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The text, which ends in a newline.
 * @since 0.1
 */
TCH_API const char *tch_module_summary(tch_scope *s, const tch_module *m);

/** @} */

TCH_END_DECLS

#endif
