/**
 * @file
 * Programs exported from Python.
 */
#ifndef TORCHC_MODEL_H
#define TORCHC_MODEL_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup model Models
 * TorchScript programs, made by `torch.jit.script` or `torch.jit.trace`. See @ref models.
 *
 * A model is code: load only those that you trust. Many threads may run one at once.
 * @{
 */

/**
 * Load a model onto the scope's device.
 *
 * @param s     Scope that owns the result.
 * @param path  A file written by `torch.jit.save`.
 * @return The model, in eval mode, with parameters that need no gradient.
 * @since 0.1
 */
TCH_API tch_model *tch_model_load(tch_scope *s, const char *path);

/**
 * Run a model whose `forward` takes one tensor and returns one.
 *
 * @param s      Scope that owns the result.
 * @param m      The model.
 * @param input  The input.
 * @return The output.
 * @since 0.1
 */
TCH_API tch_tensor *tch_model_forward(tch_scope *s, tch_model *m, tch_tensor *input);

/**
 * Call any method of a model.
 *
 * @param s          Scope that owns the result.
 * @param m          The model.
 * @param method     Its name, such as "forward".
 * @param arguments  The arguments. Those with a default may be left off the end.
 * @return What the method returns.
 * @since 0.1
 */
TCH_API tch_value *tch_model_call(tch_scope *s, tch_model *m, const char *method,
                                  tch_values arguments);

/**
 * Call any method of a model, with keyword arguments.
 *
 * @param s          Scope that owns the result.
 * @param m          The model.
 * @param method     Its name.
 * @param arguments  The positional arguments, and then one for each keyword.
 * @param keywords   The names of the last arguments.
 * @return What the method returns.
 * @since 0.1
 */
TCH_API tch_value *tch_model_call_with(tch_scope *s, tch_model *m, const char *method,
                                       tch_values arguments, tch_strings keywords);

/** @} */

TCH_END_DECLS

#endif
