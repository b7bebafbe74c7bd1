/**
 * @file
 * Layers.
 */
#ifndef TORCHC_NN_H
#define TORCHC_NN_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn Layers
 * The layers of `torch.nn`, with Python's defaults, initial weights and names for them.
 *
 * Parameters are made on the scope's device, from its generator. A size such as `kernel` has one
 * integer for each dimension, or one for all. An option with three values uses as many as the layer
 * has dimensions.
 * @{
 */

/** Options of tch_nn_linear(). */
typedef struct {
    size_t size;      /**< Set by #TCH_NN_LINEAR_OPTIONS_INIT. */
    tch_dtype dtype;  /**< Of the parameters. Default: float32. */
    bool bias;        /**< Whether there is a bias. Default: true. */
    bool reserved[3]; /**< Leave false. */
} tch_nn_linear_options;

/** The defaults of ::tch_nn_linear_options. */
#define TCH_NN_LINEAR_OPTIONS_INIT                              \
    {                                                           \
        sizeof(tch_nn_linear_options), TCH_DTYPE_DEFAULT, true, \
        {                                                       \
            false                                               \
        }                                                       \
    }

/**
 * The function twin of #TCH_NN_LINEAR_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_linear_options_init(tch_nn_linear_options *options, size_t size);

/**
 * Make a `Linear` layer.
 *
 * @param s        Scope that owns the result.
 * @param in       Size of the input's last dimension.
 * @param out      Size of the output's.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_linear(tch_scope *s, int64_t in, int64_t out,
                                  const tch_nn_linear_options *options);

/** Options of the convolution layers and functions. */
typedef struct {
    size_t size;                /**< Set by #TCH_NN_CONV_OPTIONS_INIT. */
    int64_t stride[3];          /**< Default: 1. */
    const tch_variant *padding; /**< A ConvNdPadding, which is copied. Default: none. */
    int64_t dilation[3];        /**< Default: 1. */
    int64_t groups;             /**< Default: 1. */
    tch_tag padding_mode;       /**< A ConvPaddingMode. Default: zeros. */
    tch_dtype dtype;            /**< Of the parameters. Default: float32. */
    bool bias;                  /**< Whether there is a bias. Default: true. */
    bool reserved[7];           /**< Leave false. */
} tch_nn_conv_options;

/** The defaults of ::tch_nn_conv_options. */
#define TCH_NN_CONV_OPTIONS_INIT                                                   \
    {                                                                              \
        sizeof(tch_nn_conv_options), {1, 1, 1}, NULL, {1, 1, 1}, 1, TCH_TAG_ZEROS, \
            TCH_DTYPE_DEFAULT, true,                                               \
        {                                                                          \
            false                                                                  \
        }                                                                          \
    }

/**
 * The function twin of #TCH_NN_CONV_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_conv_options_init(tch_nn_conv_options *options, size_t size);

/**
 * Make a `Conv1d` layer.
 *
 * @param s        Scope that owns the result.
 * @param in       Channels of the input.
 * @param out      Channels of the output.
 * @param kernel   Size of the kernel.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_conv1d(tch_scope *s, int64_t in, int64_t out, tch_ints kernel,
                                  const tch_nn_conv_options *options);

/**
 * Make a `Conv2d` layer.
 *
 * @param s        Scope that owns the result.
 * @param in       Channels of the input.
 * @param out      Channels of the output.
 * @param kernel   Size of the kernel.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_conv2d(tch_scope *s, int64_t in, int64_t out, tch_ints kernel,
                                  const tch_nn_conv_options *options);

/**
 * Make a `Conv3d` layer.
 *
 * @param s        Scope that owns the result.
 * @param in       Channels of the input.
 * @param out      Channels of the output.
 * @param kernel   Size of the kernel.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_conv3d(tch_scope *s, int64_t in, int64_t out, tch_ints kernel,
                                  const tch_nn_conv_options *options);

/** Options of the max-pooling layers. */
typedef struct {
    size_t size;         /**< Set by #TCH_NN_MAX_POOL_OPTIONS_INIT. */
    int64_t stride[3];   /**< Default: 0, which means the kernel's size. */
    int64_t padding[3];  /**< Default: 0. */
    int64_t dilation[3]; /**< Default: 1. */
    bool ceil_mode;      /**< Round the output's size up. Default: false. */
    bool reserved[7];    /**< Leave false. */
} tch_nn_max_pool_options;

/** The defaults of ::tch_nn_max_pool_options. */
#define TCH_NN_MAX_POOL_OPTIONS_INIT                                             \
    {                                                                            \
        sizeof(tch_nn_max_pool_options), {0, 0, 0}, {0, 0, 0}, {1, 1, 1}, false, \
        {                                                                        \
            false                                                                \
        }                                                                        \
    }

/**
 * The function twin of #TCH_NN_MAX_POOL_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_max_pool_options_init(tch_nn_max_pool_options *options, size_t size);

/**
 * Make a `MaxPool1d` layer.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Size of the window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_max_pool1d(tch_scope *s, tch_ints kernel,
                                      const tch_nn_max_pool_options *options);

/**
 * Make a `MaxPool2d` layer.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Size of the window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_max_pool2d(tch_scope *s, tch_ints kernel,
                                      const tch_nn_max_pool_options *options);

/**
 * Make a `MaxPool3d` layer.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Size of the window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_max_pool3d(tch_scope *s, tch_ints kernel,
                                      const tch_nn_max_pool_options *options);

/** Options of the average-pooling layers. */
typedef struct {
    size_t size;              /**< Set by #TCH_NN_AVG_POOL_OPTIONS_INIT. */
    int64_t stride[3];        /**< Default: 0, which means the kernel's size. */
    int64_t padding[3];       /**< Default: 0. */
    int64_t divisor_override; /**< Not for one dimension. Default: 0, the window's size. */
    bool ceil_mode;           /**< Round the output's size up. Default: false. */
    bool count_include_pad;   /**< Average over the padding too. Default: true. */
    bool reserved[6];         /**< Leave false. */
} tch_nn_avg_pool_options;

/** The defaults of ::tch_nn_avg_pool_options. */
#define TCH_NN_AVG_POOL_OPTIONS_INIT                                           \
    {                                                                          \
        sizeof(tch_nn_avg_pool_options), {0, 0, 0}, {0, 0, 0}, 0, false, true, \
        {                                                                      \
            false                                                              \
        }                                                                      \
    }

/**
 * The function twin of #TCH_NN_AVG_POOL_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_avg_pool_options_init(tch_nn_avg_pool_options *options, size_t size);

/**
 * Make an `AvgPool1d` layer.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Size of the window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_avg_pool1d(tch_scope *s, tch_ints kernel,
                                      const tch_nn_avg_pool_options *options);

/**
 * Make an `AvgPool2d` layer.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Size of the window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_avg_pool2d(tch_scope *s, tch_ints kernel,
                                      const tch_nn_avg_pool_options *options);

/**
 * Make an `AvgPool3d` layer.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Size of the window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_avg_pool3d(tch_scope *s, tch_ints kernel,
                                      const tch_nn_avg_pool_options *options);

/**
 * Make an `AdaptiveAvgPool1d` layer.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_avg_pool1d(tch_scope *s, tch_ints size);

/**
 * Make an `AdaptiveAvgPool2d` layer.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_avg_pool2d(tch_scope *s, tch_ints size);

/**
 * Make an `AdaptiveAvgPool3d` layer.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_avg_pool3d(tch_scope *s, tch_ints size);

/**
 * Make a `ReLU` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_relu(tch_scope *s);

/**
 * Make a `Dropout` layer.
 *
 * @param s  Scope that owns the result.
 * @param p  The chance that an element is zeroed in training mode, from 0 to 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_dropout(tch_scope *s, double p);

/** Options of tch_nn_flatten(). */
typedef struct {
    size_t size;       /**< Set by #TCH_NN_FLATTEN_OPTIONS_INIT. */
    int64_t start_dim; /**< The first dimension to join. Default: 1. */
    int64_t end_dim;   /**< The last. Default: -1. */
} tch_nn_flatten_options;

/** The defaults of ::tch_nn_flatten_options. */
#define TCH_NN_FLATTEN_OPTIONS_INIT           \
    {                                         \
        sizeof(tch_nn_flatten_options), 1, -1 \
    }

/**
 * The function twin of #TCH_NN_FLATTEN_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_flatten_options_init(tch_nn_flatten_options *options, size_t size);

/**
 * Make a `Flatten` layer.
 *
 * @param s        Scope that owns the result.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_flatten(tch_scope *s, const tch_nn_flatten_options *options);

/** How deep modules may lie inside each other. */
#define TCH_MAX_MODULE_DEPTH 256

/**
 * Make a `Sequential`, which runs layers one after another.
 *
 * @param s       Scope that owns the result.
 * @param layers  The layers, which are named "0", "1" and so on.
 * @return The network.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_sequential(tch_scope *s, tch_modules layers);

/** @} */

TCH_END_DECLS

#endif
