/**
 * @file
 * Gradient clipping, and parameters as one vector.
 */
#ifndef TORCHC_NN_UTILS_H
#define TORCHC_NN_UTILS_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_utils Clipping and flattening
 * @ingroup nn
 * Python's `torch.nn.utils`.
 * @{
 */

/**
 * Scale gradients down so that, taken as one vector, they are no longer than a limit.
 *
 * @param s           Scope that owns the result.
 * @param parameters  The parameters. Those without a gradient are skipped.
 * @param max_norm    The limit, at least 0.
 * @return Their Euclidean length before, as a tensor, so that a GPU need not be waited for.
 * @since 0.1
 */
TCH_API tch_tensor *tch_clip_grad_norm_(tch_scope *s, tch_tensors parameters, double max_norm);

/**
 * Scale gradients down, with all of the arguments.
 *
 * @param s                   Scope that owns the result.
 * @param parameters          The parameters. Those without a gradient are skipped.
 * @param max_norm            The limit, at least 0.
 * @param norm_type           The exponent of the norm, or `INFINITY`. Default: 2.
 * @param error_if_nonfinite  Make an infinite or NaN length ::TCH_ERR_RANGE, and change nothing.
 *                            Default: false.
 * @return Their length before.
 * @since 0.1
 */
TCH_API tch_tensor *tch_clip_grad_norm_with_(tch_scope *s, tch_tensors parameters, double max_norm,
                                             double norm_type, bool error_if_nonfinite);

/**
 * Clamp each element of each gradient.
 *
 * @param s           Scope that receives an error.
 * @param parameters  The parameters. Those without a gradient are skipped.
 * @param clip_value  The greatest magnitude, at least 0.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_clip_grad_value_(tch_scope *s, tch_tensors parameters, double clip_value);

/**
 * Join parameters into one vector.
 *
 * @param s           Scope that owns the result.
 * @param parameters  The parameters.
 * @return The vector.
 * @since 0.1
 */
TCH_API tch_tensor *tch_parameters_to_vector(tch_scope *s, tch_tensors parameters);

/**
 * Copy the pieces of a vector into parameters.
 *
 * @param s           Scope that receives an error.
 * @param vector      Has as many elements as all of them together.
 * @param parameters  The parameters.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_vector_to_parameters(tch_scope *s, tch_tensor *vector,
                                            tch_tensors parameters);

/** @} */

TCH_END_DECLS

#endif
