/* Normalisation within each example: by layer, by root mean square and by group. */
#include <torchc/functional_layers.h>
#include <torchc/nn_norm.h>

#include "nn/layers/layer.h"
#include "ops/composite.h"
#include "scope/text.h"

enum {
    MAX_NORMALIZED_DIMS = 16
};

typedef struct {
    tch_scalar eps;
    size_t dims;
    int64_t shape[MAX_NORMALIZED_DIMS];
} trailing_norm;

DEFINE_OPTIONS(layer_norm, TCH_NN_LAYER_NORM_OPTIONS_INIT)
DEFINE_OPTIONS(rms_norm, TCH_NN_RMS_NORM_OPTIONS_INIT)
DEFINE_OPTIONS(group_norm, TCH_NN_GROUP_NORM_OPTIONS_INIT)

static bool read_trailing(tch_scope *s, tch_ints shape, tch_scalar eps, trailing_norm *n)
{
    *n = (trailing_norm){eps, .dims = shape.count};
    return scope_check_list(s, shape, "shape") &&
           scope_require(s, shape.count >= 1 && shape.count <= MAX_NORMALIZED_DIMS, TCH_ERR_RANGE,
                         "'shape' needs from 1 to %d integers, not %zu", MAX_NORMALIZED_DIMS,
                         shape.count) &&
           sizes_expand(s, shape, shape.count, 0, "shape", n->shape) &&
           optional_real_check(s, eps, "eps");
}

static tch_module *new_trailing(tch_scope *s, layer_class layer, tch_ints shape, tch_scalar eps,
                                bool is_affine, bool has_bias, tch_dtype dtype)
{
    trailing_norm n;
    if (!read_trailing(s, shape, eps, &n))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, layer, &n, sizeof n);
    layer_add_affine(local, m, is_affine, has_bias, shape, dtype);
    return module_finish(s, local, m);
}

static tch_tensor *layer_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const trailing_norm *n = SETTINGS_OF(trailing_norm, m);
    return tch_layer_norm_with(local, input, (tch_ints){n->shape, n->dims}, module_at(m, WEIGHT),
                               module_at(m, BIAS), n->eps.real, true);
}

tch_module *tch_nn_layer_norm(tch_scope *s, tch_ints shape,
                              const tch_nn_layer_norm_options *options)
{
    tch_nn_layer_norm_options o = layer_norm_defaults;
    if (!scope_enter(s) || !scope_read_options(s, &o, options))
        return NULL;
    return new_trailing(s, (layer_class){"LayerNorm", .forward = layer_forward}, shape,
                        TCH_FLOAT(o.eps), o.elementwise_affine, o.bias, o.dtype);
}

static tch_tensor *rms_norm(tch_scope *local, const trailing_norm *n, tch_tensor *input,
                            tch_tensor *weight)
{
    tch_ints normalized = {n->shape, n->dims};
    tch_ints shape = shape_checked(local, input, n->dims, SIZE_MAX, "input");
    if (!scope_ok(local) ||
        !scope_require(
            local, ints_equal((tch_ints){shape.data + shape.count - n->dims, n->dims}, normalized),
            TCH_ERR_RANGE, "the shape of 'input' must end in %s, but is %s",
            text_of_ints(local, normalized), text_of_ints(local, shape)) ||
        (is_given(weight) && !shape_require(local, weight, normalized, "weight")))
        return NULL;
    return has_operator(local, "rms_norm")
               ? tch_rms_norm_with(local, input, normalized, weight, n->eps)
               : rms_norm_in_steps(local, input, n->dims, weight, n->eps);
}

static tch_tensor *rms_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    return rms_norm(local, SETTINGS_OF(trailing_norm, m), input, module_at(m, WEIGHT));
}

tch_module *tch_nn_rms_norm(tch_scope *s, tch_ints shape, const tch_nn_rms_norm_options *options)
{
    tch_nn_rms_norm_options o = rms_norm_defaults;
    if (!scope_enter(s) || !scope_read_options(s, &o, options))
        return NULL;
    return new_trailing(s, (layer_class){"RMSNorm", .forward = rms_forward}, shape, o.eps,
                        o.elementwise_affine, false, o.dtype);
}

tch_tensor *tch_functional_rms_norm(tch_scope *s, tch_tensor *input, tch_ints shape,
                                    tch_tensor *weight, tch_scalar eps)
{
    trailing_norm n;
    if (!scope_enter(s) || !read_trailing(s, shape, eps, &n))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, rms_norm(local, &n, input, weight));
}

typedef struct {
    int64_t groups;
    double eps;
} group_settings;

static tch_tensor *group_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const group_settings *g = SETTINGS_OF(group_settings, m);
    shape_checked(local, input, 2, SIZE_MAX, "input");
    return tch_group_norm_with(local, input, g->groups, module_at(m, WEIGHT), module_at(m, BIAS),
                               g->eps, true);
}

tch_module *tch_nn_group_norm(tch_scope *s, int64_t groups, int64_t channels,
                              const tch_nn_group_norm_options *options)
{
    tch_nn_group_norm_options o = group_norm_defaults;
    if (!scope_enter(s) || !scope_read_options(s, &o, options) ||
        !size_check(s, groups, 1, "groups") || !size_check(s, channels, 0, "channels") ||
        !nonnegative_check(s, o.eps, "eps") ||
        !scope_require(s, channels % groups == 0, TCH_ERR_ARGUMENT,
                       "'groups' (%" PRId64 ") must divide 'channels'", groups))
        return NULL;
    SCOPE_LOCAL(local, s);
    group_settings g = {groups, o.eps};
    tch_module *m =
        module_new(local, (layer_class){"GroupNorm", .forward = group_forward}, &g, sizeof g);
    layer_add_affine(local, m, o.affine, o.bias, TCH_INTS(channels), o.dtype);
    return module_finish(s, local, m);
}
