/* The names of the tags, in both directions. */
#include <torchc/enumtype.h>

#include "base/ascii.h"
#include "base/base.h"
#include "scope/scope.h"

static const char *const names[] = {
    [TCH_TAG_LINEAR] = "kLinear",
    [TCH_TAG_CONV1D] = "kConv1D",
    [TCH_TAG_CONV2D] = "kConv2D",
    [TCH_TAG_CONV3D] = "kConv3D",
    [TCH_TAG_CONV_TRANSPOSE1D] = "kConvTranspose1D",
    [TCH_TAG_CONV_TRANSPOSE2D] = "kConvTranspose2D",
    [TCH_TAG_CONV_TRANSPOSE3D] = "kConvTranspose3D",
    [TCH_TAG_SIGMOID] = "kSigmoid",
    [TCH_TAG_TANH] = "kTanh",
    [TCH_TAG_RELU] = "kReLU",
    [TCH_TAG_GELU] = "kGELU",
    [TCH_TAG_SILU] = "kSiLU",
    [TCH_TAG_MISH] = "kMish",
    [TCH_TAG_LEAKY_RELU] = "kLeakyReLU",
    [TCH_TAG_FAN_IN] = "kFanIn",
    [TCH_TAG_FAN_OUT] = "kFanOut",
    [TCH_TAG_CONSTANT] = "kConstant",
    [TCH_TAG_REFLECT] = "kReflect",
    [TCH_TAG_REPLICATE] = "kReplicate",
    [TCH_TAG_CIRCULAR] = "kCircular",
    [TCH_TAG_NEAREST] = "kNearest",
    [TCH_TAG_BILINEAR] = "kBilinear",
    [TCH_TAG_BICUBIC] = "kBicubic",
    [TCH_TAG_TRILINEAR] = "kTrilinear",
    [TCH_TAG_AREA] = "kArea",
    [TCH_TAG_NEAREST_EXACT] = "kNearestExact",
    [TCH_TAG_SUM] = "kSum",
    [TCH_TAG_MEAN] = "kMean",
    [TCH_TAG_MAX] = "kMax",
    [TCH_TAG_NONE] = "kNone",
    [TCH_TAG_BATCH_MEAN] = "kBatchMean",
    [TCH_TAG_ZEROS] = "kZeros",
    [TCH_TAG_BORDER] = "kBorder",
    [TCH_TAG_REFLECTION] = "kReflection",
    [TCH_TAG_RNN_TANH] = "kRNN_TANH",
    [TCH_TAG_RNN_RELU] = "kRNN_RELU",
    [TCH_TAG_LSTM] = "kLSTM",
    [TCH_TAG_GRU] = "kGRU",
    [TCH_TAG_VALID] = "kValid",
    [TCH_TAG_SAME] = "kSame",
};

const char *tch_tag_name(tch_tag tag)
{
    return tag > 0 && (size_t)tag < COUNT_OF(names) ? names[tag] : "unknown";
}

static bool same_but_for_case_and_separators(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "_-");
        b += strspn(b, "_-");
        if (ascii_lower(*a) != ascii_lower(*b))
            return false;
        if (*a == '\0')
            return true;
    }
}

tch_tag tch_tag_parse(tch_scope *s, const char *text)
{
    if (!scope_enter(s) || !scope_check_pointer(s, text, "text"))
        return TCH_TAG_UNKNOWN;
    for (size_t tag = 1; tag < COUNT_OF(names); tag++) {
        if (same_but_for_case_and_separators(text, names[tag]) ||
            same_but_for_case_and_separators(text, names[tag] + strlen("k")))
            return (tch_tag)tag;
    }
    scope_fail(s, TCH_ERR_ARGUMENT, "\"%s\" is not the name of a tag", text);
    return TCH_TAG_UNKNOWN;
}
