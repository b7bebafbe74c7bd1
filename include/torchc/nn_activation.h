/**
 * @file
 * Activation layers.
 */
#ifndef TORCHC_NN_ACTIVATION_H
#define TORCHC_NN_ACTIVATION_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_activation Activations
 * @ingroup nn
 * Nonlinear functions as layers. None changes its input.
 * @{
 */

/**
 * Make a `ReLU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_relu(tch_scope *s);

/**
 * Make a `ReLU6` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_relu6(tch_scope *s);

/**
 * Make a `SELU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_selu(tch_scope *s);

/**
 * Make a `SiLU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_silu(tch_scope *s);

/**
 * Make a `Mish` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_mish(tch_scope *s);

/**
 * Make a `Sigmoid` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_sigmoid(tch_scope *s);

/**
 * Make a `LogSigmoid` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_log_sigmoid(tch_scope *s);

/**
 * Make a `Hardsigmoid` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_hardsigmoid(tch_scope *s);

/**
 * Make a `Hardswish` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_hardswish(tch_scope *s);

/**
 * Make a `Tanh` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_tanh(tch_scope *s);

/**
 * Make a `Tanhshrink` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_tanhshrink(tch_scope *s);

/**
 * Make a `Softsign` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_softsign(tch_scope *s);

/**
 * Make a `Softmax2d` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_softmax2d(tch_scope *s);

/**
 * Make a `GELU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_gelu(tch_scope *s);

/**
 * Make a `GELU` layer, with all of its arguments.
 *
 * @param s            Scope that owns the result.
 * @param approximate  "none", the default, or "tanh".
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_gelu_with(tch_scope *s, const char *approximate);

/**
 * Make an `ELU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_elu(tch_scope *s);

/**
 * Make an `ELU` layer, with all of its arguments.
 *
 * @param s      Scope that owns the result.
 * @param alpha  Default: 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_elu_with(tch_scope *s, double alpha);

/**
 * Make a `CELU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_celu(tch_scope *s);

/**
 * Make a `CELU` layer, with all of its arguments.
 *
 * @param s      Scope that owns the result.
 * @param alpha  Not 0. Default: 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_celu_with(tch_scope *s, double alpha);

/**
 * Make a `LeakyReLU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_leaky_relu(tch_scope *s);

/**
 * Make a `LeakyReLU` layer, with all of its arguments.
 *
 * @param s               Scope that owns the result.
 * @param negative_slope  Default: 0.01.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_leaky_relu_with(tch_scope *s, double negative_slope);

/**
 * Make an `RReLU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_rrelu(tch_scope *s);

/**
 * Make an `RReLU` layer, with all of its arguments.
 *
 * @param s      Scope that owns the result.
 * @param lower  The least slope. Default: 1/8.
 * @param upper  The greatest. Default: 1/3.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_rrelu_with(tch_scope *s, double lower, double upper);

/**
 * Make a `Hardshrink` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_hardshrink(tch_scope *s);

/**
 * Make a `Hardshrink` layer, with all of its arguments.
 *
 * @param s      Scope that owns the result.
 * @param lambd  Default: 0.5.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_hardshrink_with(tch_scope *s, double lambd);

/**
 * Make a `Softshrink` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_softshrink(tch_scope *s);

/**
 * Make a `Softshrink` layer, with all of its arguments.
 *
 * @param s      Scope that owns the result.
 * @param lambd  At least 0. Default: 0.5.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_softshrink_with(tch_scope *s, double lambd);

/**
 * Make a `Hardtanh` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_hardtanh(tch_scope *s);

/**
 * Make a `Hardtanh` layer, with all of its arguments.
 *
 * @param s        Scope that owns the result.
 * @param min_val  Default: -1.
 * @param max_val  Above @p min_val. Default: 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_hardtanh_with(tch_scope *s, double min_val, double max_val);

/**
 * Make a `Softplus` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_softplus(tch_scope *s);

/**
 * Make a `Softplus` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param beta       Default: 1.
 * @param threshold  Above this it is linear. Default: 20.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_softplus_with(tch_scope *s, double beta, double threshold);

/**
 * Make a `Threshold` layer.
 *
 * @param s          Scope that owns the result.
 * @param threshold  Elements up to this are replaced.
 * @param value      What replaces them.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_threshold(tch_scope *s, double threshold, double value);

/**
 * Make a `GLU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_glu(tch_scope *s);

/**
 * Make a `GLU` layer, with all of its arguments.
 *
 * @param s    Scope that owns the result.
 * @param dim  The dimension to halve. Default: -1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_glu_with(tch_scope *s, int64_t dim);

/**
 * Make a `Softmax` layer.
 *
 * @param s    Scope that owns the result.
 * @param dim  The dimension that sums to 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_softmax(tch_scope *s, int64_t dim);

/**
 * Make a `Softmin` layer.
 *
 * @param s    Scope that owns the result.
 * @param dim  The dimension that sums to 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_softmin(tch_scope *s, int64_t dim);

/**
 * Make a `LogSoftmax` layer.
 *
 * @param s    Scope that owns the result.
 * @param dim  The dimension whose exponentials sum to 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_log_softmax(tch_scope *s, int64_t dim);

/** Options of tch_nn_prelu(). */
typedef struct {
    size_t size;            /**< Set by #TCH_NN_PRELU_OPTIONS_INIT. */
    int64_t num_parameters; /**< 1, the default, or the count of channels. */
    double init;            /**< The first slope. Default: 0.25. */
    tch_dtype dtype;        /**< Of the parameters. Default: float32. */
    bool reserved[4];       /**< Leave false. */
} tch_nn_prelu_options;

/** The defaults of ::tch_nn_prelu_options. */
#define TCH_NN_PRELU_OPTIONS_INIT                                 \
    {                                                             \
        sizeof(tch_nn_prelu_options), 1, 0.25, TCH_DTYPE_DEFAULT, \
        {                                                         \
            false                                                 \
        }                                                         \
    }

/**
 * The function twin of #TCH_NN_PRELU_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_prelu_options_init(tch_nn_prelu_options *options, size_t size);

/**
 * Make a `PReLU` layer.
 *
 * @param s        Scope that owns the result.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_prelu(tch_scope *s, const tch_nn_prelu_options *options);

/** @} */

TCH_END_DECLS

#endif
