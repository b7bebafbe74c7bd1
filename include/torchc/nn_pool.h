/**
 * @file
 * Pooling layers.
 */
#ifndef TORCHC_NN_POOL_H
#define TORCHC_NN_POOL_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_pool Pooling
 * @ingroup nn
 * Layers that reduce each window of a feature map to one number. The window's size is the
 * kernel size, Python's `kernel_size`.
 * @{
 */

/** Options of the max-pooling layers. */
typedef struct {
    size_t size;         /**< Set by #TCH_NN_MAX_POOL_OPTIONS_INIT. */
    int64_t stride[3];   /**< Default: 0, which means the kernel size. */
    int64_t padding[3];  /**< Default: 0. */
    int64_t dilation[3]; /**< Default: 1. */
    bool ceil_mode;      /**< Round the output's size up. Default: false. */
    bool return_indices; /**< Add the indices as a second output. Default: false. */
    bool reserved[6];    /**< Leave false. */
} tch_nn_max_pool_options;

/** The defaults of ::tch_nn_max_pool_options. */
#define TCH_NN_MAX_POOL_OPTIONS_INIT                                                    \
    {                                                                                   \
        sizeof(tch_nn_max_pool_options), {0, 0, 0}, {0, 0, 0}, {1, 1, 1}, false, false, \
        {                                                                               \
            false                                                                       \
        }                                                                               \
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
 * @param kernel   Kernel size: that of the pooling window.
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
 * @param kernel   Kernel size: that of the pooling window.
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
 * @param kernel   Kernel size: that of the pooling window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_max_pool3d(tch_scope *s, tch_ints kernel,
                                      const tch_nn_max_pool_options *options);

/** Options of the average-pooling layers. */
typedef struct {
    size_t size;              /**< Set by #TCH_NN_AVG_POOL_OPTIONS_INIT. */
    int64_t stride[3];        /**< Default: 0, which means the kernel size. */
    int64_t padding[3];       /**< Default: 0. */
    int64_t divisor_override; /**< Not for one dimension. Default: 0, the kernel size. */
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
 * @param kernel   Kernel size: that of the pooling window.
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
 * @param kernel   Kernel size: that of the pooling window.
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
 * @param kernel   Kernel size: that of the pooling window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_avg_pool3d(tch_scope *s, tch_ints kernel,
                                      const tch_nn_avg_pool_options *options);

/** Options of power-average pooling. */
typedef struct {
    size_t size;       /**< Set by #TCH_NN_LP_POOL_OPTIONS_INIT. */
    int64_t stride[3]; /**< Default: 0, which means the kernel size. */
    bool ceil_mode;    /**< Round the output's size up. Default: false. */
    bool reserved[7];  /**< Leave false. */
} tch_nn_lp_pool_options;

/** The defaults of ::tch_nn_lp_pool_options. */
#define TCH_NN_LP_POOL_OPTIONS_INIT                       \
    {                                                     \
        sizeof(tch_nn_lp_pool_options), {0, 0, 0}, false, \
        {                                                 \
            false                                         \
        }                                                 \
    }

/**
 * The function twin of #TCH_NN_LP_POOL_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_lp_pool_options_init(tch_nn_lp_pool_options *options, size_t size);

/**
 * Make an `LPPool1d` layer.
 *
 * @param s          Scope that owns the result.
 * @param norm_type  The power, which is not 0.
 * @param kernel     Kernel size: that of the pooling window.
 * @param options    Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_lp_pool1d(tch_scope *s, double norm_type, tch_ints kernel,
                                     const tch_nn_lp_pool_options *options);

/**
 * Make an `LPPool2d` layer.
 *
 * @param s          Scope that owns the result.
 * @param norm_type  The power, which is not 0.
 * @param kernel     Kernel size: that of the pooling window.
 * @param options    Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_lp_pool2d(tch_scope *s, double norm_type, tch_ints kernel,
                                     const tch_nn_lp_pool_options *options);

/**
 * Make an `LPPool3d` layer.
 *
 * @param s          Scope that owns the result.
 * @param norm_type  The power, which is not 0.
 * @param kernel     Kernel size: that of the pooling window.
 * @param options    Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_lp_pool3d(tch_scope *s, double norm_type, tch_ints kernel,
                                     const tch_nn_lp_pool_options *options);

/**
 * Make an `AdaptiveAvgPool1d` layer.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output; -1 keeps the input's.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_avg_pool1d(tch_scope *s, tch_ints size);

/**
 * Make an `AdaptiveAvgPool2d` layer.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output; -1 keeps the input's.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_avg_pool2d(tch_scope *s, tch_ints size);

/**
 * Make an `AdaptiveAvgPool3d` layer.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output; -1 keeps the input's.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_avg_pool3d(tch_scope *s, tch_ints size);

/**
 * Make an `AdaptiveMaxPool1d` layer.
 *
 * Outputs: `output, indices`.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output; -1 keeps the input's.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_max_pool1d(tch_scope *s, tch_ints size);

/**
 * Make an `AdaptiveMaxPool2d` layer.
 *
 * Outputs: `output, indices`.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output; -1 keeps the input's.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_max_pool2d(tch_scope *s, tch_ints size);

/**
 * Make an `AdaptiveMaxPool3d` layer.
 *
 * Outputs: `output, indices`.
 *
 * @param s     Scope that owns the result.
 * @param size  Size of the output; -1 keeps the input's.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_adaptive_max_pool3d(tch_scope *s, tch_ints size);

/**
 * Make a `FractionalMaxPool2d` layer.
 *
 * Outputs: `output, indices`.
 *
 * @param s             Scope that owns the result.
 * @param kernel        Kernel size: that of the pooling window.
 * @param output_size   Size of the output, or `TCH_ABSENT(tch_ints)`.
 * @param output_ratio  Its share of the input's size if @p output_size is absent; else
 *                      `TCH_ABSENT(tch_floats)`.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_fractional_max_pool2d(tch_scope *s, tch_ints kernel,
                                                 tch_ints output_size, tch_floats output_ratio);

/**
 * Make a `FractionalMaxPool3d` layer.
 *
 * Outputs: `output, indices`.
 *
 * @param s             Scope that owns the result.
 * @param kernel        Kernel size: that of the pooling window.
 * @param output_size   Size of the output, or `TCH_ABSENT(tch_ints)`.
 * @param output_ratio  Its share of the input's size if @p output_size is absent; else
 *                      `TCH_ABSENT(tch_floats)`.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_fractional_max_pool3d(tch_scope *s, tch_ints kernel,
                                                 tch_ints output_size, tch_floats output_ratio);

/** Options of unpooling. */
typedef struct {
    size_t size;        /**< Set by #TCH_NN_MAX_UNPOOL_OPTIONS_INIT. */
    int64_t stride[3];  /**< Default: 0, which means the kernel size. */
    int64_t padding[3]; /**< Default: 0. */
} tch_nn_max_unpool_options;

/** The defaults of ::tch_nn_max_unpool_options. */
#define TCH_NN_MAX_UNPOOL_OPTIONS_INIT                \
    {                                                 \
        sizeof(tch_nn_max_unpool_options), {0, 0, 0}, \
        {                                             \
            0, 0, 0                                   \
        }                                             \
    }

/**
 * The function twin of #TCH_NN_MAX_UNPOOL_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_max_unpool_options_init(tch_nn_max_unpool_options *options, size_t size);

/**
 * Make a `MaxUnpool1d` layer.
 *
 * Inputs: `input, indices, [output_size]`, which is a vector of integers.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Kernel size: that of the pooling window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_max_unpool1d(tch_scope *s, tch_ints kernel,
                                        const tch_nn_max_unpool_options *options);

/**
 * Make a `MaxUnpool2d` layer.
 *
 * Inputs: `input, indices, [output_size]`, which is a vector of integers.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Kernel size: that of the pooling window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_max_unpool2d(tch_scope *s, tch_ints kernel,
                                        const tch_nn_max_unpool_options *options);

/**
 * Make a `MaxUnpool3d` layer.
 *
 * Inputs: `input, indices, [output_size]`, which is a vector of integers.
 *
 * @param s        Scope that owns the result.
 * @param kernel   Kernel size: that of the pooling window.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_max_unpool3d(tch_scope *s, tch_ints kernel,
                                        const tch_nn_max_unpool_options *options);

/** @} */

TCH_END_DECLS

#endif
