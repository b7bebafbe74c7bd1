/* Convolutions in one to three dimensions, as layers and as functions. */
#include <torchc/functional.h>

#include "nn/layers/layer.h"
#include "ops/kernels/kernels.h"
#include "variant/variant.h"

typedef struct {
    size_t dims;
    tch_nn_conv_options options; /* without the variant, which may change or go */
    bool is_same;
    int64_t padding[MAX_SPATIAL_DIMS];
} conv_settings;

DEFINE_OPTIONS(conv, TCH_NN_CONV_OPTIONS_INIT)

static bool read_padding(tch_scope *s, conv_settings *c)
{
    const tch_variant *padding = c->options.padding;
    c->options.padding = NULL;
    if (padding == NULL)
        return true;
    if (!variant_check(s, padding, TCH_VARIANT_CONV1D_PADDING + c->dims - 1, "padding"))
        return false;
    c->is_same = padding->alternative == TCH_TAG_SAME;
    memcpy(c->padding, padding->ints, sizeof c->padding);
    for (size_t i = 0; c->is_same && i < c->dims; i++) {
        if (!scope_require(s, c->options.stride[i] == 1, TCH_ERR_ARGUMENT,
                           "padding kSame needs a stride of 1"))
            return false;
    }
    return sizes_check(s, c->padding, c->dims, 0, "padding");
}

static bool read_settings(tch_scope *s, size_t dims, const tch_nn_conv_options *given,
                          conv_settings *c)
{
    *c = (conv_settings){.dims = dims, .options = conv_defaults};
    return scope_read_options(s, &c->options, given) &&
           sizes_check(s, c->options.stride, dims, 1, "stride") &&
           sizes_check(s, c->options.dilation, dims, 1, "dilation") &&
           size_check(s, c->options.groups, 1, "groups") &&
           variant_check_tag(s, TCH_VARIANT_CONV_PADDING_MODE, c->options.padding_mode,
                             "padding_mode") >= 0 &&
           read_padding(s, c);
}

/* A kernel pads only with zeros, and equally on both sides. Any other padding is added first. */
static tch_tensor *convolve(tch_scope *local, const conv_settings *c, tch_tensor *input,
                            tch_tensor *weight, tch_tensor *bias)
{
    tch_ints kernel = shape_checked(local, weight, c->dims + 2, c->dims + 2, "weight");
    if (!scope_ok(local))
        return NULL;
    bool pads_zeros = c->options.padding_mode == TCH_TAG_ZEROS;
    bool pads_first = false;
    int64_t by_kernel[MAX_SPATIAL_DIMS];
    int64_t first[2 * MAX_SPATIAL_DIMS];
    for (size_t i = 0; i < c->dims; i++) {
        int64_t total =
            c->is_same ? c->options.dilation[i] * (kernel.data[2 + i] - 1) : 2 * c->padding[i];
        int64_t *sides = &first[2 * (c->dims - 1 - i)];
        by_kernel[i] = pads_zeros ? total / 2 : 0;
        sides[0] = total / 2 - by_kernel[i];
        sides[1] = total - total / 2 - by_kernel[i];
        pads_first = pads_first || sides[1] > 0;
    }
    if (pads_first)
        input = tch_functional_pad(local, input, (tch_ints){first, 2 * c->dims},
                                   pads_zeros ? TCH_TAG_CONSTANT : c->options.padding_mode, 0);

    const tch_nn_conv_options *o = &c->options;
    const kernel_window window = {o->stride, by_kernel, o->dilation};
    tch_tensor *output =
        c->dims == 2 ? kernel_conv2d(local, input, weight, bias, window, o->groups) : NULL;
    if (output != NULL)
        return output;
    return IN_DIMS(c->dims, tch_conv,
                   _with)(local, input, weight, bias, (tch_ints){c->options.stride, c->dims},
                          (tch_ints){by_kernel, c->dims}, (tch_ints){c->options.dilation, c->dims},
                          c->options.groups);
}

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    return convolve(local, SETTINGS_OF(conv_settings, m), input, module_at(m, WEIGHT),
                    module_at(m, BIAS));
}

static tch_module *new_layer(tch_scope *s, size_t dims, int64_t in, int64_t out, tch_ints kernel,
                             const tch_nn_conv_options *options)
{
    static const char *const names[] = {"Conv1d", "Conv2d", "Conv3d"};
    conv_settings c;
    int64_t shape[2 + MAX_SPATIAL_DIMS];
    if (!read_settings(s, dims, options, &c) ||
        !sizes_expand(s, kernel, dims, 1, "kernel", shape + 2) ||
        !channels_check(s, in, out, c.options.groups))
        return NULL;
    shape[0] = out;
    shape[1] = in / c.options.groups;
    return layer_new_weighted(s, (layer_class){names[dims - 1], .forward = forward}, &c, sizeof c,
                              (tch_ints){shape, 2 + dims}, out, c.options.bias, c.options.dtype);
}

static tch_tensor *run_once(tch_scope *s, size_t dims, tch_tensor *input, tch_tensor *weight,
                            tch_tensor *bias, const tch_nn_conv_options *options)
{
    SCOPE_LOCAL(local, s);
    conv_settings c;
    if (!tensor_check(local, input, "input") ||
        !scope_check_handle(local, bias, HANDLE_TENSOR, "bias") ||
        !read_settings(local, dims, options, &c))
        return NULL;
    return scope_share(s, convolve(local, &c, input, weight, bias));
}

#define DEFINE_CONV(dims)                                                                          \
    tch_module *tch_nn_conv##dims##d(tch_scope *s, int64_t in, int64_t out, tch_ints kernel,       \
                                     const tch_nn_conv_options *options)                           \
    {                                                                                              \
        return scope_enter(s) ? new_layer(s, dims, in, out, kernel, options) : NULL;               \
    }                                                                                              \
    tch_tensor *tch_functional_conv##dims##d(tch_scope *s, tch_tensor *input, tch_tensor *weight,  \
                                             tch_tensor *bias, const tch_nn_conv_options *options) \
    {                                                                                              \
        return scope_enter(s) ? run_once(s, dims, input, weight, bias, options) : NULL;            \
    }

DEFINE_CONV(1)
DEFINE_CONV(2)
DEFINE_CONV(3)
