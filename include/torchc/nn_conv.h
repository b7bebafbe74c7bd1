/**
 * @file
 * Convolution layers.
 */
#ifndef TORCHC_NN_CONV_H
#define TORCHC_NN_CONV_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_conv Convolution
 * @ingroup nn
 * Convolutions, transposed convolutions, and the sliding blocks that they are made of.
 * @{
 */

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
 * @param kernel   Kernel size.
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
 * @param kernel   Kernel size.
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
 * @param kernel   Kernel size.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_conv3d(tch_scope *s, int64_t in, int64_t out, tch_ints kernel,
                                  const tch_nn_conv_options *options);

/** Options of the transposed convolution layers. */
typedef struct {
    size_t size;               /**< Set by #TCH_NN_CONV_TRANSPOSE_OPTIONS_INIT. */
    int64_t stride[3];         /**< Default: 1. */
    int64_t padding[3];        /**< Default: 0. */
    int64_t output_padding[3]; /**< Added to one side of the output. Default: 0. */
    int64_t dilation[3];       /**< Default: 1. */
    int64_t groups;            /**< Default: 1. */
    tch_dtype dtype;           /**< Of the parameters. Default: float32. */
    bool bias;                 /**< Whether there is a bias. Default: true. */
    bool reserved[3];          /**< Leave false. */
} tch_nn_conv_transpose_options;

/** The defaults of ::tch_nn_conv_transpose_options. */
#define TCH_NN_CONV_TRANSPOSE_OPTIONS_INIT                                                    \
    {                                                                                         \
        sizeof(tch_nn_conv_transpose_options), {1, 1, 1}, {0, 0, 0}, {0, 0, 0}, {1, 1, 1}, 1, \
            TCH_DTYPE_DEFAULT, true,                                                          \
        {                                                                                     \
            false                                                                             \
        }                                                                                     \
    }

/**
 * The function twin of #TCH_NN_CONV_TRANSPOSE_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_conv_transpose_options_init(tch_nn_conv_transpose_options *options,
                                                size_t size);

/**
 * Make a `ConvTranspose1d` layer.
 *
 * Inputs: `input, [output_size]`, which is a vector of integers.
 *
 * @param s        Scope that owns the result.
 * @param in       Channels of the input.
 * @param out      Channels of the output.
 * @param kernel   Kernel size.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_conv_transpose1d(tch_scope *s, int64_t in, int64_t out, tch_ints kernel,
                                            const tch_nn_conv_transpose_options *options);

/**
 * Make a `ConvTranspose2d` layer.
 *
 * Inputs: `input, [output_size]`, which is a vector of integers.
 *
 * @param s        Scope that owns the result.
 * @param in       Channels of the input.
 * @param out      Channels of the output.
 * @param kernel   Kernel size.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_conv_transpose2d(tch_scope *s, int64_t in, int64_t out, tch_ints kernel,
                                            const tch_nn_conv_transpose_options *options);

/**
 * Make a `ConvTranspose3d` layer.
 *
 * Inputs: `input, [output_size]`, which is a vector of integers.
 *
 * @param s        Scope that owns the result.
 * @param in       Channels of the input.
 * @param out      Channels of the output.
 * @param kernel   Kernel size.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_conv_transpose3d(tch_scope *s, int64_t in, int64_t out, tch_ints kernel,
                                            const tch_nn_conv_transpose_options *options);

/** Options of tch_nn_fold() and tch_nn_unfold(). */
typedef struct {
    size_t size;         /**< Set by #TCH_NN_FOLD_OPTIONS_INIT. */
    int64_t stride[3];   /**< Default: 1. */
    int64_t padding[3];  /**< Default: 0. */
    int64_t dilation[3]; /**< Default: 1. */
} tch_nn_fold_options;

/** The defaults of ::tch_nn_fold_options. */
#define TCH_NN_FOLD_OPTIONS_INIT                           \
    {                                                      \
        sizeof(tch_nn_fold_options), {1, 1, 1}, {0, 0, 0}, \
        {                                                  \
            1, 1, 1                                        \
        }                                                  \
    }

/**
 * The function twin of #TCH_NN_FOLD_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_fold_options_init(tch_nn_fold_options *options, size_t size);

/**
 * Make a `Fold` layer, which adds blocks up into an image or feature map (col2im).
 *
 * @param s            Scope that owns the result.
 * @param output_size  Height and width of the output.
 * @param kernel       Kernel size: that of a block.
 * @param options      Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_fold(tch_scope *s, tch_ints output_size, tch_ints kernel,
                                const tch_nn_fold_options *options);

/**
 * Make an `Unfold` layer, which cuts an image or feature map into blocks (im2col).
 *
 * @param s        Scope that owns the result.
 * @param kernel   Kernel size: that of a block.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_unfold(tch_scope *s, tch_ints kernel,
                                  const tch_nn_fold_options *options);

/** @} */

TCH_END_DECLS

#endif
