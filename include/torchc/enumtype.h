/**
 * @file
 * The tags that name the choices in options.
 */
#ifndef TORCHC_ENUMTYPE_H
#define TORCHC_ENUMTYPE_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup enumtype Tags (enumtype)
 * The members of `torch::enumtype`: a padding mode, a reduction, a nonlinearity.
 *
 * A function that takes a tag accepts those of one @ref variant "variant". Any other is
 * ::TCH_ERR_ARGUMENT, with a message that lists the accepted ones.
 * @{
 */

/** One choice in an option. */
typedef enum {
    TCH_TAG_UNKNOWN = 0,          /**< Not a tag: what a failed call returns. */
    TCH_TAG_LINEAR = 1,           /**< `torch::kLinear` */
    TCH_TAG_CONV1D = 2,           /**< `torch::kConv1D` */
    TCH_TAG_CONV2D = 3,           /**< `torch::kConv2D` */
    TCH_TAG_CONV3D = 4,           /**< `torch::kConv3D` */
    TCH_TAG_CONV_TRANSPOSE1D = 5, /**< `torch::kConvTranspose1D` */
    TCH_TAG_CONV_TRANSPOSE2D = 6, /**< `torch::kConvTranspose2D` */
    TCH_TAG_CONV_TRANSPOSE3D = 7, /**< `torch::kConvTranspose3D` */
    TCH_TAG_SIGMOID = 8,          /**< `torch::kSigmoid` */
    TCH_TAG_TANH = 9,             /**< `torch::kTanh` */
    TCH_TAG_RELU = 10,            /**< `torch::kReLU` */
    TCH_TAG_GELU = 11,            /**< `torch::kGELU` */
    TCH_TAG_SILU = 12,            /**< `torch::kSiLU` */
    TCH_TAG_MISH = 13,            /**< `torch::kMish` */
    TCH_TAG_LEAKY_RELU = 14,      /**< `torch::kLeakyReLU` */
    TCH_TAG_FAN_IN = 15,          /**< `torch::kFanIn` */
    TCH_TAG_FAN_OUT = 16,         /**< `torch::kFanOut` */
    TCH_TAG_CONSTANT = 17,        /**< `torch::kConstant` */
    TCH_TAG_REFLECT = 18,         /**< `torch::kReflect` */
    TCH_TAG_REPLICATE = 19,       /**< `torch::kReplicate` */
    TCH_TAG_CIRCULAR = 20,        /**< `torch::kCircular` */
    TCH_TAG_NEAREST = 21,         /**< `torch::kNearest` */
    TCH_TAG_BILINEAR = 22,        /**< `torch::kBilinear` */
    TCH_TAG_BICUBIC = 23,         /**< `torch::kBicubic` */
    TCH_TAG_TRILINEAR = 24,       /**< `torch::kTrilinear` */
    TCH_TAG_AREA = 25,            /**< `torch::kArea` */
    TCH_TAG_NEAREST_EXACT = 26,   /**< `torch::kNearestExact` */
    TCH_TAG_SUM = 27,             /**< `torch::kSum` */
    TCH_TAG_MEAN = 28,            /**< `torch::kMean` */
    TCH_TAG_MAX = 29,             /**< `torch::kMax` */
    TCH_TAG_NONE = 30,            /**< `torch::kNone` */
    TCH_TAG_BATCH_MEAN = 31,      /**< `torch::kBatchMean` */
    TCH_TAG_ZEROS = 32,           /**< `torch::kZeros` */
    TCH_TAG_BORDER = 33,          /**< `torch::kBorder` */
    TCH_TAG_REFLECTION = 34,      /**< `torch::kReflection` */
    TCH_TAG_RNN_TANH = 35,        /**< `torch::kRNN_TANH` */
    TCH_TAG_RNN_RELU = 36,        /**< `torch::kRNN_RELU` */
    TCH_TAG_LSTM = 37,            /**< `torch::kLSTM` */
    TCH_TAG_GRU = 38,             /**< `torch::kGRU` */
    TCH_TAG_VALID = 39,           /**< `torch::kValid` */
    TCH_TAG_SAME = 40             /**< `torch::kSame` */
} tch_tag;

/**
 * Get a tag's name as C++ spells it.
 *
 * @param tag  Any number.
 * @return A static string such as "kNearestExact", or "unknown" if @p tag is not a tag.
 * @since 0.1
 */
TCH_API const char *tch_tag_name(tch_tag tag);

/**
 * Find a tag by its C++ or Python name, in any case.
 *
 * @param s     Scope that receives an error.
 * @param text  A name such as "kNearestExact", "nearest-exact" or "NEAREST_EXACT".
 * @return The tag. An unknown name is ::TCH_ERR_ARGUMENT.
 * @since 0.1
 */
TCH_API tch_tag tch_tag_parse(tch_scope *s, const char *text);

/** @} */

TCH_END_DECLS

#endif
