#include "nn/layers/layer.h"

#include <torchc/autograd.h>
#include <torchc/init.h>

tch_tensor *layer_add_parameter(tch_scope *local, tch_module *m, const char *name, bool is_wanted,
                                tch_ints shape, tch_dtype dtype)
{
    scope_make_lasting(local);
    tch_tensor *t = tch_tensor_none();
    if (scope_ok(local) && weight_dtype_check(local, dtype) && is_wanted) {
        t = tch_empty_with(local, shape, dtype, TCH_LAYOUT_DEFAULT, NULL, TCH_NONE,
                           TCH_FORMAT_DEFAULT);
        tch_tensor_set_requires_grad(local, t, true);
    }
    module_add(local, m, MEMBER_PARAMETER, name, t);
    return t;
}

void layer_fill(tch_scope *local, tch_tensor *t, double value)
{
    if (is_given(t))
        tch_init_constant_(local, t, value);
}

void layer_fill_uniform(tch_scope *local, tch_tensor *t, int64_t fan)
{
    double bound = fan > 0 ? 1 / sqrt((double)fan) : 0;
    if (is_given(t))
        tch_init_uniform_(local, t, -bound, bound);
}

void layer_add_affine(tch_scope *local, tch_module *m, bool is_affine, bool has_bias,
                      tch_ints shape, tch_dtype dtype)
{
    layer_fill(local, layer_add_parameter(local, m, "weight", is_affine, shape, dtype), 1);
    layer_fill(local, layer_add_parameter(local, m, "bias", is_affine && has_bias, shape, dtype),
               0);
}

tch_module *layer_new_weighted(tch_scope *s, layer_class layer, const void *settings, size_t size,
                               tch_ints weight_shape, int64_t outputs, bool has_bias,
                               tch_dtype dtype)
{
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, layer, settings, size);
    tch_tensor *weight = layer_add_parameter(local, m, "weight", true, weight_shape, dtype);
    tch_tensor *bias = layer_add_parameter(local, m, "bias", has_bias, TCH_INTS(outputs), dtype);
    tch_init_kaiming_uniform_(local, weight, sqrt(5), TCH_TAG_FAN_IN, TCH_TAG_LEAKY_RELU);
    layer_fill_uniform(local, bias, tch_init_fan(local, weight, TCH_TAG_FAN_IN));
    return module_finish(s, local, m);
}
