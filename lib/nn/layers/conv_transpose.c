/* Transposed convolutions in one to three dimensions. */
#include <torchc/nn_conv.h>

#include "nn/layers/layer.h"

typedef struct {
    size_t dims;
    tch_nn_conv_transpose_options options;
} transpose_settings;

DEFINE_OPTIONS(conv_transpose, TCH_NN_CONV_TRANSPOSE_OPTIONS_INIT)

/* Sets the output padding that gives the output a wanted size. */
static void pad_to_size(tch_scope *local, transpose_settings *c, tch_tensor *input,
                        tch_tensor *weight, tch_tensor *output_size)
{
    tch_nn_conv_transpose_options *o = &c->options;
    tch_ints shape = shape_checked(local, input, c->dims + 1, c->dims + 2, "input");
    tch_ints kernel = shape_checked(local, weight, c->dims + 2, c->dims + 2, "weight");
    int64_t wanted[MAX_SPATIAL_DIMS];
    if (!sizes_of_output(local, ints_of_vector(local, output_size, "output_size"), c->dims, wanted))
        return;
    for (size_t i = 0; i < c->dims && scope_ok(local); i++) {
        int64_t least = (shape.data[shape.count - c->dims + i] - 1) * o->stride[i] -
                        2 * o->padding[i] + o->dilation[i] * (kernel.data[2 + i] - 1) + 1;
        o->output_padding[i] = wanted[i] - least;
        scope_require(local, wanted[i] >= least && wanted[i] < least + o->stride[i], TCH_ERR_RANGE,
                      "'output_size' must be from %" PRId64 " to %" PRId64 ", not %" PRId64, least,
                      least + o->stride[i] - 1, wanted[i]);
    }
}

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs)
{
    transpose_settings c = *SETTINGS_OF(transpose_settings, m);
    if (is_given(inputs[1]))
        pad_to_size(local, &c, inputs[0], module_at(m, WEIGHT), inputs[1]);
    return IN_DIMS(c.dims, tch_conv_transpose, _with)(
        local, inputs[0], module_at(m, WEIGHT), module_at(m, BIAS),
        (tch_ints){c.options.stride, c.dims}, (tch_ints){c.options.padding, c.dims},
        (tch_ints){c.options.output_padding, c.dims}, c.options.groups,
        (tch_ints){c.options.dilation, c.dims});
}

static tch_module *new_layer(tch_scope *s, const char *name, size_t dims, int64_t in, int64_t out,
                             tch_ints kernel, const tch_nn_conv_transpose_options *options)
{
    transpose_settings c = {dims, conv_transpose_defaults};
    const tch_nn_conv_transpose_options *o = &c.options;
    int64_t shape[2 + MAX_SPATIAL_DIMS];
    if (!scope_read_options(s, &c.options, options) || !channels_check(s, in, out, o->groups) ||
        !sizes_expand(s, kernel, dims, 1, "kernel", shape + 2) ||
        !sizes_check(s, o->stride, dims, 1, "stride") ||
        !sizes_check(s, o->padding, dims, 0, "padding") ||
        !sizes_check(s, o->output_padding, dims, 0, "output_padding") ||
        !sizes_check(s, o->dilation, dims, 1, "dilation"))
        return NULL;
    shape[0] = in;
    shape[1] = out / o->groups;
    layer_class layer = {name, .combine = forward, .required_inputs = 1, .optional_inputs = 1};
    return layer_new_weighted(s, layer, &c, sizeof c, (tch_ints){shape, 2 + dims}, out, o->bias,
                              o->dtype);
}

#define DEFINE_CONV_TRANSPOSE(dims)                                                          \
    tch_module *tch_nn_conv_transpose##dims##d(tch_scope *s, int64_t in, int64_t out,        \
                                               tch_ints kernel,                              \
                                               const tch_nn_conv_transpose_options *options) \
    {                                                                                        \
        return scope_enter(s)                                                                \
                   ? new_layer(s, "ConvTranspose" #dims "d", dims, in, out, kernel, options) \
                   : NULL;                                                                   \
    }

DEFINE_CONV_TRANSPOSE(1)
DEFINE_CONV_TRANSPOSE(2)
DEFINE_CONV_TRANSPOSE(3)
