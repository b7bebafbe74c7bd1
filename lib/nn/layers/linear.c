/* Linear and Bilinear. */
#include <torchc/nn.h>

#include "nn/layers/layer.h"
#include "ops/kernels/kernels.h"

DEFINE_OPTIONS(linear, TCH_NN_LINEAR_OPTIONS_INIT)

tch_tensor *linear_apply(tch_scope *local, tch_tensor *input, tch_tensor *weight, tch_tensor *bias)
{
    tch_tensor *output = kernel_perceptron(local, TCH_TENSORS(input, weight, bias), false);
    return output != NULL ? output : tch_linear_with(local, input, weight, bias);
}

tch_tensor *linear_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    return linear_apply(local, input, module_at(m, WEIGHT), module_at(m, BIAS));
}

const layer_class linear_class = {"Linear", .forward = linear_forward};

tch_module *layer_new_linear(tch_scope *local, int64_t in, int64_t out, bool has_bias,
                             tch_dtype dtype)
{
    return layer_new_weighted(local, linear_class, NULL, 0, TCH_INTS(out, in), out, has_bias,
                              dtype);
}

tch_module *tch_nn_linear(tch_scope *s, int64_t in, int64_t out,
                          const tch_nn_linear_options *options)
{
    tch_nn_linear_options chosen = linear_defaults;
    if (!scope_enter(s) || !scope_read_options(s, &chosen, options) ||
        !size_check(s, in, 0, "in") || !size_check(s, out, 0, "out"))
        return NULL;
    return layer_new_linear(s, in, out, chosen.bias, chosen.dtype);
}

static tch_tensor *bilinear_forward(tch_scope *local, const tch_module *m,
                                    tch_tensor *const *inputs)
{
    return tch_bilinear_with(local, inputs[0], inputs[1], module_at(m, WEIGHT), module_at(m, BIAS));
}

tch_module *tch_nn_bilinear(tch_scope *s, int64_t in1, int64_t in2, int64_t out,
                            const tch_nn_linear_options *options)
{
    static const layer_class layer = {"Bilinear", .combine = bilinear_forward,
                                      .required_inputs = 2};
    tch_nn_linear_options o = linear_defaults;
    if (!scope_enter(s) || !scope_read_options(s, &o, options) || !size_check(s, in1, 1, "in1") ||
        !size_check(s, in2, 0, "in2") || !size_check(s, out, 0, "out"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, layer, NULL, 0);
    layer_fill_uniform(
        local, layer_add_parameter(local, m, "weight", true, TCH_INTS(out, in1, in2), o.dtype),
        in1);
    layer_fill_uniform(local, layer_add_parameter(local, m, "bias", o.bias, TCH_INTS(out), o.dtype),
                       in1);
    return module_finish(s, local, m);
}
