/**
 * @file
 * What every layer and network can do.
 */
#ifndef TORCHC_MODULE_H
#define TORCHC_MODULE_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup module Modules
 * Layers and networks, like Python's `nn.Module`. The @ref nn "layers" make them.
 *
 * A module keeps its parameters and children alive. Many threads may run one in eval mode.
 * @{
 */

/**
 * Run a module.
 *
 * @param s      Scope that owns the result.
 * @param m      The module.
 * @param input  Its input.
 * @return Its output.
 * @since 0.1
 */
TCH_API tch_tensor *tch_module_forward(tch_scope *s, tch_module *m, tch_tensor *input);

/**
 * Get the parameters of a module and of all inside it, in Python's order.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The parameters themselves. One that is shared comes once.
 * @since 0.1
 */
TCH_API tch_tensors tch_module_parameters(tch_scope *s, tch_module *m);

/**
 * Get the modules directly inside a module.
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The children, in order.
 * @since 0.1
 */
TCH_API tch_modules tch_module_children(tch_scope *s, tch_module *m);

/**
 * Get the name of a module's class.
 *
 * @param s  Scope that receives an error.
 * @param m  The module.
 * @return Python's name, such as "Linear". It lives as long as the module.
 * @since 0.1
 */
TCH_API const char *tch_module_name(tch_scope *s, tch_module *m);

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
TCH_API bool tch_module_training(tch_scope *s, tch_module *m);

/**
 * Get a module's weights under Python's names, such as "0.weight".
 *
 * @param s  Scope that owns the result.
 * @param m  The module.
 * @return The state. As in Python, its tensors share the module's memory and need no gradient.
 * @since 0.1
 */
TCH_API tch_state *tch_module_state(tch_scope *s, tch_module *m);

/**
 * Copy weights into a module, converting their dtype and device.
 *
 * Any name that is missing, unexpected or of another shape is listed in one ::TCH_ERR_ARGUMENT, and
 * the module is then unchanged.
 *
 * @param s      Scope that receives an error.
 * @param m      The module.
 * @param state  Exactly the names of tch_module_state(), with the same shapes.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_module_load_state(tch_scope *s, tch_module *m, const tch_state *state);

/** @} */

TCH_END_DECLS

#endif
