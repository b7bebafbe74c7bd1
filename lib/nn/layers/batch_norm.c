/* Normalisation of each channel, with running statistics: over a batch, or over each example. */
#include <torchc/nn_norm.h>

#include "nn/layers/layer.h"
#include "ops/kernels/kernels.h"

enum {
    RUNNING_MEAN = BIAS + 1,
    RUNNING_VAR,
    BATCH_COUNT
};

typedef struct {
    size_t least_dims, most_dims; /* of the input */
    double eps;
    tch_scalar momentum;
    tch_dtype dtype;
    bool affine, bias, track_running_stats;
} channel_norm;

DEFINE_OPTIONS(batch_norm, TCH_NN_BATCH_NORM_OPTIONS_INIT)
DEFINE_OPTIONS(instance_norm, TCH_NN_INSTANCE_NORM_OPTIONS_INIT)

/* The variance of one value is not defined. */
static bool check_has_spread(tch_scope *local, tch_ints shape, bool spans_batch)
{
    int64_t values = spans_batch ? shape.data[0] : 1;
    for (size_t i = 2; i < shape.count; i++)
        values *= shape.data[i];
    return scope_ok(local) &&
           scope_require(local, values != 1, TCH_ERR_RANGE,
                         "normalising needs more than one value in each channel of %s",
                         spans_batch ? "a batch, except in eval mode" : "an example");
}

static tch_tensor *batch_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const channel_norm *n = SETTINGS_OF(channel_norm, m);
    tch_ints shape = shape_checked(local, input, n->least_dims, n->most_dims, "input");
    bool uses_batch = m->training || !is_given(module_at(m, RUNNING_MEAN));
    if (uses_batch && !check_has_spread(local, shape, true))
        return NULL;
    double momentum = scalar_real(n->momentum);
    tch_tensor *count = module_at(m, BATCH_COUNT);
    if (m->training && is_given(count) && n->momentum.kind == TCH_SCALAR_NONE)
        momentum = 1 / (tch_tensor_item(local, count) + 1);
    tch_tensor *members[] = {module_at(m, WEIGHT), module_at(m, BIAS), module_at(m, RUNNING_MEAN),
                             module_at(m, RUNNING_VAR)};
    tch_tensor *output =
        uses_batch ? kernel_batch_norm(local, input, members, momentum, n->eps) : NULL;
    if (output == NULL)
        output = tch_batch_norm(local, input, members[WEIGHT], members[BIAS], members[RUNNING_MEAN],
                                members[RUNNING_VAR], uses_batch, momentum, n->eps, true);
    if (m->training && is_given(count))
        tch_add_scalar_(local, count, TCH_INT(1));
    return output;
}

static bool check_batch_norm(tch_scope *s, const tch_module *m)
{
    return scope_require(s, m->layer.forward == batch_forward, TCH_ERR_TYPE,
                         "'m' must be a batch norm, not %s", module_name(m));
}

double tch_nn_batch_norm_eps(tch_scope *s, const tch_module *m)
{
    return enter_with_module(s, m) && check_batch_norm(s, m) ? SETTINGS_OF(channel_norm, m)->eps
                                                             : NAN;
}

tch_scalar tch_nn_batch_norm_momentum(tch_scope *s, const tch_module *m)
{
    if (!enter_with_module(s, m) || !check_batch_norm(s, m))
        return TCH_NONE;
    tch_scalar momentum = SETTINGS_OF(channel_norm, m)->momentum;
    return momentum.kind == TCH_SCALAR_NONE ? momentum : TCH_FLOAT(scalar_real(momentum));
}

static tch_tensor *instance_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const channel_norm *n = SETTINGS_OF(channel_norm, m);
    bool is_batched =
        shape_checked(local, input, n->least_dims, n->most_dims, "input").count == n->most_dims;
    tch_tensor *batch = is_batched ? input : tch_unsqueeze(local, input, 0);
    bool uses_input = m->training || !n->track_running_stats;
    if (uses_input && !check_has_spread(local, tch_tensor_shape(local, batch), false))
        return NULL;
    tch_tensor *output = tch_instance_norm(local, batch, module_at(m, WEIGHT), module_at(m, BIAS),
                                           module_at(m, RUNNING_MEAN), module_at(m, RUNNING_VAR),
                                           uses_input, scalar_real(n->momentum), n->eps, true);
    return is_batched ? output : tch_squeeze_dim(local, output, 0);
}

static void add_statistic(tch_scope *local, tch_module *m, const char *name, tch_ints shape,
                          int64_t value, tch_dtype dtype)
{
    tch_tensor *t = tch_tensor_none();
    if (scope_ok(local) && SETTINGS_OF(channel_norm, m)->track_running_stats)
        t = tch_full_with(local, shape, TCH_FLOAT(value), dtype, TCH_LAYOUT_DEFAULT, NULL,
                          TCH_NONE);
    module_add(local, m, MEMBER_BUFFER, name, t);
}

static tch_module *new_norm(tch_scope *s, layer_class layer, int64_t features, channel_norm n)
{
    if (!size_check(s, features, 0, "features") || !nonnegative_check(s, n.eps, "eps") ||
        !optional_real_check(s, n.momentum, "momentum") ||
        !chance_check(s, scalar_real(n.momentum), "momentum"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, layer, &n, sizeof n);
    layer_add_affine(local, m, n.affine, n.bias, TCH_INTS(features), n.dtype);
    add_statistic(local, m, "running_mean", TCH_INTS(features), 0, n.dtype);
    add_statistic(local, m, "running_var", TCH_INTS(features), 1, n.dtype);
    add_statistic(local, m, "num_batches_tracked", TCH_EMPTY(tch_ints), 0, TCH_INT64);
    return module_finish(s, local, m);
}

#define DEFINE_NORM(kind, name, dims, least_dims)                                                  \
    tch_module *tch_nn_##kind##_norm##dims##d(tch_scope *s, int64_t features,                      \
                                              const tch_nn_##kind##_norm_options *options)         \
    {                                                                                              \
        tch_nn_##kind##_norm_options o = kind##_norm_defaults;                                     \
        if (!scope_enter(s) || !scope_read_options(s, &o, options))                                \
            return NULL;                                                                           \
        return new_norm(s, (layer_class){name, .forward = kind##_forward}, features,               \
                        (channel_norm){least_dims, dims + 2, o.eps, o.momentum, o.dtype, o.affine, \
                                       o.bias, o.track_running_stats});                            \
    }

DEFINE_NORM(batch, "BatchNorm1d", 1, 2)
DEFINE_NORM(batch, "BatchNorm2d", 2, 4)
DEFINE_NORM(batch, "BatchNorm3d", 3, 5)
DEFINE_NORM(instance, "InstanceNorm1d", 1, 2)
DEFINE_NORM(instance, "InstanceNorm2d", 2, 3)
DEFINE_NORM(instance, "InstanceNorm3d", 3, 4)
