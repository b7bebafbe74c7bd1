/**
 * @file
 * Options that hold one of several alternatives.
 */
#ifndef TORCHC_VARIANT_H
#define TORCHC_VARIANT_H

#include <torchc/enumtype.h>
#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup variant Variants
 * The `std::variant` types of libtorch's options: a tag from a fixed set, or for a few also
 * integers or a callback.
 *
 * Where all alternatives are tags, functions take a plain ::tch_tag and check it against the same
 * set. Putting what a variant cannot hold is ::TCH_ERR_ARGUMENT and changes nothing; getting what
 * it does not hold now is ::TCH_ERR_TYPE.
 * @{
 */

/**
 * The variants, each with its alternatives in index order. A new variant holds the one in bold, or
 * else the first; integers start as zeros.
 */
typedef enum {
    /** Not a variant: what a failed call returns. */
    TCH_VARIANT_UNKNOWN = 0,
    /** `Nonlinearity`: kLinear, kConv1D, kConv2D, kConv3D, kConvTranspose1D, kConvTranspose2D,
     * kConvTranspose3D, kSigmoid, kTanh, kReLU, kLeakyReLU. */
    TCH_VARIANT_NONLINEARITY = 1,
    /** `FanModeType`: kFanIn, kFanOut. */
    TCH_VARIANT_FAN_MODE = 2,
    /** `ConvPaddingMode`: kZeros, kReflect, kReplicate, kCircular. */
    TCH_VARIANT_CONV_PADDING_MODE = 3,
    /** `Conv1dPadding`: 1 integer, kValid, kSame. */
    TCH_VARIANT_CONV1D_PADDING = 4,
    /** `Conv2dPadding`: 2 integers, kValid, kSame. */
    TCH_VARIANT_CONV2D_PADDING = 5,
    /** `Conv3dPadding`: 3 integers, kValid, kSame. */
    TCH_VARIANT_CONV3D_PADDING = 6,
    /** `EmbeddingBagMode`: kSum, **kMean**, kMax. */
    TCH_VARIANT_EMBEDDING_BAG_MODE = 7,
    /** `LossReduction`: kNone, **kMean**, kSum. */
    TCH_VARIANT_LOSS_REDUCTION = 8,
    /** `KLDivLossReduction`: kNone, kBatchMean, kSum, **kMean**. */
    TCH_VARIANT_KL_DIV_LOSS_REDUCTION = 9,
    /** `PaddingMode`: kConstant, kReflect, kReplicate, kCircular. */
    TCH_VARIANT_PADDING_MODE = 10,
    /** `RNNBaseMode`: kLSTM, kGRU, kRNN_TANH, kRNN_RELU. */
    TCH_VARIANT_RNN_BASE_MODE = 11,
    /** `RNNNonlinearity`: kTanh, kReLU. */
    TCH_VARIANT_RNN_NONLINEARITY = 12,
    /** `TransformerActivation`: kReLU, kGELU, a callback. */
    TCH_VARIANT_TRANSFORMER_ACTIVATION = 13,
    /** `UpsampleMode`: kNearest, kLinear, kBilinear, kBicubic, kTrilinear. */
    TCH_VARIANT_UPSAMPLE_MODE = 14,
    /** `InterpolateMode`: kNearest, kLinear, kBilinear, kBicubic, kTrilinear, kArea, kNearestExact.
     */
    TCH_VARIANT_INTERPOLATE_MODE = 15,
    /** `GridSampleMode`: kBilinear, kNearest, kBicubic. */
    TCH_VARIANT_GRID_SAMPLE_MODE = 16,
    /** `GridSamplePaddingMode`: kZeros, kBorder, kReflection. */
    TCH_VARIANT_GRID_SAMPLE_PADDING_MODE = 17
} tch_variant_kind;

/**
 * An activation written in C.
 *
 * @param s        A temporary scope with the caller's modes.
 * @param self     The variant that holds the callback.
 * @param input    The tensor to act on.
 * @param output   Receives the result, which @p s may own.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_activation_callback)(tch_scope *s, const tch_variant *self, tch_tensor *input,
                                        tch_tensor **output, void *context);

/**
 * Get the name of a kind of variant.
 *
 * @param kind  Any number.
 * @return A static string such as "Conv3dPadding", or "unknown".
 * @since 0.1
 */
TCH_API const char *tch_variant_kind_name(tch_variant_kind kind);

/**
 * Count the alternatives of a kind of variant.
 *
 * @param kind  Any number.
 * @return The count, or 0 for an unknown kind.
 * @since 0.1
 */
TCH_API int tch_variant_alternative_count(tch_variant_kind kind);

/**
 * Get the tag that is one alternative of a kind of variant.
 *
 * @param kind   Any number.
 * @param index  The alternative's index.
 * @return The tag, or ::TCH_TAG_UNKNOWN if that alternative is not a tag or does not exist.
 * @since 0.1
 */
TCH_API tch_tag tch_variant_alternative(tch_variant_kind kind, int index);

/**
 * Make a variant that holds its default.
 *
 * @param s     Scope that owns the result.
 * @param kind  Which variant.
 * @return The variant.
 * @since 0.1
 */
TCH_API tch_variant *tch_variant_new(tch_scope *s, tch_variant_kind kind);

/**
 * Make a variant that holds a tag.
 *
 * @param s     Scope that owns the result.
 * @param kind  Which variant.
 * @param tag   One of its tags.
 * @return The variant.
 * @since 0.1
 */
TCH_API tch_variant *tch_variant_from_tag(tch_scope *s, tch_variant_kind kind, tch_tag tag);

/**
 * Make a variant that holds integers.
 *
 * @param s       Scope that owns the result.
 * @param kind    Which variant.
 * @param values  As for tch_variant_put_ints().
 * @return The variant.
 * @since 0.1
 */
TCH_API tch_variant *tch_variant_from_ints(tch_scope *s, tch_variant_kind kind, tch_ints values);

/**
 * Copy a variant. A callback and its context are shared with the copy.
 *
 * @param s  Scope that owns the result.
 * @param v  The variant.
 * @return The copy.
 * @since 0.1
 */
TCH_API tch_variant *tch_variant_clone(tch_scope *s, const tch_variant *v);

/**
 * Tell which variant this is.
 *
 * @param v  The variant.
 * @return Its kind, or ::TCH_VARIANT_UNKNOWN if @p v is not a variant.
 * @since 0.1
 */
TCH_API tch_variant_kind tch_variant_kind_of(const tch_variant *v);

/**
 * Tell which alternative a variant holds.
 *
 * @param v  The variant.
 * @return The index, as in C++, or -1 if @p v is not a variant.
 * @since 0.1
 */
TCH_API int tch_variant_index(const tch_variant *v);

/**
 * Make a variant hold a tag.
 *
 * @param s    Scope that receives an error.
 * @param v    The variant.
 * @param tag  One of its tags.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_variant_put_tag(tch_scope *s, tch_variant *v, tch_tag tag);

/**
 * Make a variant hold integers.
 *
 * @param s       Scope that receives an error.
 * @param v       The variant.
 * @param values  One for each dimension, or one to repeat; any other count is ::TCH_ERR_RANGE.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_variant_put_ints(tch_scope *s, tch_variant *v, tch_ints values);

/**
 * Make a variant hold a callback.
 *
 * @param s           Scope that receives an error.
 * @param v           A ::TCH_VARIANT_TRANSFORMER_ACTIVATION.
 * @param callback    The activation.
 * @param context     Passed to @p callback.
 * @param destructor  Called once with @p context when no variant holds it, even if this call fails;
 *                    may be NULL.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_variant_put_callback(tch_scope *s, tch_variant *v,
                                            tch_activation_callback callback, void *context,
                                            tch_destructor destructor);

/**
 * Get the tag that a variant holds.
 *
 * @param s  Scope that receives an error.
 * @param v  The variant.
 * @return The tag.
 * @since 0.1
 */
TCH_API tch_tag tch_variant_get_tag(tch_scope *s, const tch_variant *v);

/**
 * Get the integers that a variant holds.
 *
 * @param s  Scope that owns the result.
 * @param v  The variant.
 * @return A copy, with one for each dimension.
 * @since 0.1
 */
TCH_API tch_ints tch_variant_get_ints(tch_scope *s, const tch_variant *v);

/**
 * Get the callback that a variant holds.
 *
 * @param s        Scope that receives an error.
 * @param v        The variant.
 * @param context  Receives the callback's context, unless NULL.
 * @return The callback.
 * @since 0.1
 */
TCH_API tch_activation_callback tch_variant_get_callback(tch_scope *s, const tch_variant *v,
                                                         void **context);

/**
 * Tell whether two variants are of one kind and hold the same.
 *
 * @param a  A variant.
 * @param b  Another.
 * @return False also if either is not a variant.
 * @since 0.1
 */
TCH_API bool tch_variant_equals(const tch_variant *a, const tch_variant *b);

/**
 * Write a variant as text.
 *
 * @param s  Scope that owns the result.
 * @param v  The variant.
 * @return A text such as "Conv3dPadding(kSame)" or "Conv2dPadding(1, 2)".
 * @since 0.1
 */
TCH_API const char *tch_variant_str(tch_scope *s, const tch_variant *v);

/** @} */

TCH_END_DECLS

#endif
