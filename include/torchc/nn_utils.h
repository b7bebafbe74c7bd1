/**
 * @file
 * Gradient clipping, parameters as one vector, and weight and spectral normalization.
 */
#ifndef TORCHC_NN_UTILS_H
#define TORCHC_NN_UTILS_H

#include <torchc/list.h>
#include <torchc/scalar.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_utils Clipping, flattening and parametrizing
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

/**
 * Split a parameter into a length and a direction, like Python's `parametrizations.weight_norm`.
 *
 * They are the parameters `parametrizations.NAME.original0` and `original1`. Each forward pass, and
 * each tch_module_parameter(), computes the weight from them. Make the optimizer afterwards.
 *
 * @param s     Scope that receives an error.
 * @param m     A layer, or a module of your own.
 * @param name  One of its own parameters, such as "weight", that is not parametrized yet.
 * @param dim   Each slice along this dimension has its own length; with -1, the whole tensor has
 *              one. Python's default is 0.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_nn_weight_norm(tch_scope *s, tch_module *m, const char *name, int64_t dim);

/** Options of tch_nn_spectral_norm(). */
typedef struct {
    size_t size;                /**< Set by #TCH_NN_SPECTRAL_NORM_OPTIONS_INIT. */
    int64_t n_power_iterations; /**< In each pass in training mode, up to 10,000. Default: 1. */
    double eps;     /**< The least length that a vector is divided by. Default: 1e-12. */
    tch_scalar dim; /**< Of the outputs. Default: #TCH_NONE, for 0, or 1 in a `ConvTransposeNd`. */
} tch_nn_spectral_norm_options;

/** The defaults of ::tch_nn_spectral_norm_options. */
#define TCH_NN_SPECTRAL_NORM_OPTIONS_INIT               \
    {                                                   \
        sizeof(tch_nn_spectral_norm_options), 1, 1e-12, \
        {                                               \
            TCH_SCALAR_NONE, 0, 0, 0                    \
        }                                               \
    }

/**
 * The function twin of #TCH_NN_SPECTRAL_NORM_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.2
 */
TCH_API void tch_nn_spectral_norm_options_init(tch_nn_spectral_norm_options *options, size_t size);

/**
 * Divide a parameter by its largest singular value, like Python's `parametrizations.spectral_norm`.
 *
 * It becomes `parametrizations.NAME.original`. Each forward pass, and each tch_module_parameter(),
 * computes the weight from it. In training mode they also improve the estimate, which is kept in
 * the buffers `parametrizations.NAME.0._u` and `_v`.
 *
 * @param s        Scope that receives an error.
 * @param m        A layer, or a module of your own.
 * @param name     One of its own parameters, such as "weight", that is not parametrized yet.
 * @param options  Options, or NULL.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_nn_spectral_norm(tch_scope *s, tch_module *m, const char *name,
                                        const tch_nn_spectral_norm_options *options);

/**
 * Make a parametrized weight a plain parameter with its present values, as for inference.
 *
 * @param s     Scope that receives an error.
 * @param m     The module.
 * @param name  What was given to tch_nn_weight_norm() or tch_nn_spectral_norm(). It is a new tensor
 *              afterwards.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_nn_remove_parametrization(tch_scope *s, tch_module *m, const char *name);

/** @} */

TCH_END_DECLS

#endif
