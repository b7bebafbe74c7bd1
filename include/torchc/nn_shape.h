/**
 * @file
 * Layers that reshape, resize and pad.
 */
#ifndef TORCHC_NN_SHAPE_H
#define TORCHC_NN_SHAPE_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_shape Shape and padding
 * @ingroup nn
 * Layers that move elements about and have no parameters.
 * @{
 */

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

/**
 * Make an `Unflatten` layer.
 *
 * @param s      Scope that owns the result.
 * @param dim    The dimension to split.
 * @param sizes  Its parts; one may be -1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_unflatten(tch_scope *s, int64_t dim, tch_ints sizes);

/**
 * Make a `PixelShuffle` layer.
 *
 * @param s       Scope that owns the result.
 * @param factor  How many times higher and wider the output is.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_pixel_shuffle(tch_scope *s, int64_t factor);

/**
 * Make a `PixelUnshuffle` layer.
 *
 * @param s       Scope that owns the result.
 * @param factor  How many times higher and wider the input is.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_pixel_unshuffle(tch_scope *s, int64_t factor);

/**
 * Make a `ChannelShuffle` layer.
 *
 * @param s       Scope that owns the result.
 * @param groups  How many groups to interleave.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_channel_shuffle(tch_scope *s, int64_t groups);

/**
 * Make an `Upsample` layer.
 *
 * @param s             Scope that owns the result.
 * @param size          The new size, or `TCH_ABSENT(tch_ints)`.
 * @param scale_factor  The ratio of new to old size if @p size is absent; else
 *                      `TCH_ABSENT(tch_floats)`.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_upsample(tch_scope *s, tch_ints size, tch_floats scale_factor);

/**
 * Make an `Upsample` layer, with all of its arguments.
 *
 * @param s                       Scope that owns the result.
 * @param size                    The new size, or `TCH_ABSENT(tch_ints)`.
 * @param scale_factor            The ratio of new to old size if @p size is absent; else
 *                                `TCH_ABSENT(tch_floats)`.
 * @param mode                    A tag of ::TCH_VARIANT_UPSAMPLE_MODE. Default: nearest.
 * @param align_corners           Not for nearest. Default: false.
 * @param recompute_scale_factor  Sample by the rounded size, not by @p scale_factor. Default:
 *                                false.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_upsample_with(tch_scope *s, tch_ints size, tch_floats scale_factor,
                                         tch_tag mode, bool align_corners,
                                         bool recompute_scale_factor);

/**
 * Make a `ZeroPad1d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_zero_pad1d(tch_scope *s, tch_ints padding);

/**
 * Make a `ZeroPad2d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_zero_pad2d(tch_scope *s, tch_ints padding);

/**
 * Make a `ZeroPad3d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_zero_pad3d(tch_scope *s, tch_ints padding);

/**
 * Make a `ConstantPad1d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @param value    What to fill in.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_constant_pad1d(tch_scope *s, tch_ints padding, double value);

/**
 * Make a `ConstantPad2d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @param value    What to fill in.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_constant_pad2d(tch_scope *s, tch_ints padding, double value);

/**
 * Make a `ConstantPad3d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @param value    What to fill in.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_constant_pad3d(tch_scope *s, tch_ints padding, double value);

/**
 * Make a `ReflectionPad1d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_reflection_pad1d(tch_scope *s, tch_ints padding);

/**
 * Make a `ReflectionPad2d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_reflection_pad2d(tch_scope *s, tch_ints padding);

/**
 * Make a `ReflectionPad3d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_reflection_pad3d(tch_scope *s, tch_ints padding);

/**
 * Make a `ReplicationPad1d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_replication_pad1d(tch_scope *s, tch_ints padding);

/**
 * Make a `ReplicationPad2d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_replication_pad2d(tch_scope *s, tch_ints padding);

/**
 * Make a `ReplicationPad3d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_replication_pad3d(tch_scope *s, tch_ints padding);

/**
 * Make a `CircularPad1d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_circular_pad1d(tch_scope *s, tch_ints padding);

/**
 * Make a `CircularPad2d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_circular_pad2d(tch_scope *s, tch_ints padding);

/**
 * Make a `CircularPad3d` layer.
 *
 * @param s        Scope that owns the result.
 * @param padding  Before and after each dimension, from the last one back; or one for all.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_circular_pad3d(tch_scope *s, tch_ints padding);

/** @} */

TCH_END_DECLS

#endif
