/* Initial weights. */
#include <torchc/init.h>

#include <math.h>

#include <torchc/ops/random.h>
#include <torchc/random.h>

#include "tensor/tensor.h"
#include "variant/table.h"

static double gain(tch_scope *s, tch_tag nonlinearity, double slope)
{
    if (variant_check_tag(s, TCH_VARIANT_NONLINEARITY, nonlinearity, "nonlinearity") < 0)
        return NAN;
    switch (nonlinearity) {
    case TCH_TAG_TANH:
        return 5.0 / 3;
    case TCH_TAG_RELU:
        return sqrt(2);
    case TCH_TAG_LEAKY_RELU:
        return sqrt(2 / (1 + slope * slope));
    default:
        return 1;
    }
}

double tch_init_calculate_gain(tch_scope *s, tch_tag nonlinearity, tch_scalar slope)
{
    bool is_real = slope.kind == TCH_SCALAR_INT || slope.kind == TCH_SCALAR_FLOAT;
    if (!scope_enter(s) || !scope_require(s, is_real || slope.kind == TCH_SCALAR_NONE, TCH_ERR_TYPE,
                                          "argument 'slope' must be a real number or TCH_NONE"))
        return NAN;
    return gain(s, nonlinearity, is_real ? scalar_real(slope) : 0.01);
}

static int64_t fan(tch_scope *s, tch_tensor *t, tch_tag mode)
{
    bridge_tensor_info info;
    if (!tensor_describe(s, t, "t", &info) ||
        variant_check_tag(s, TCH_VARIANT_FAN_MODE, mode, "mode") < 0 ||
        !scope_require(s, info.shape.count >= 2, TCH_ERR_RANGE,
                       "a weight needs two dimensions or more, not %zu", info.shape.count))
        return 0;
    int64_t count = info.shape.data[mode == TCH_TAG_FAN_IN ? 1 : 0];
    for (size_t i = 2; i < info.shape.count; i++)
        count *= info.shape.data[i];
    return count;
}

int64_t tch_init_fan(tch_scope *s, tch_tensor *t, tch_tag mode)
{
    return scope_enter(s) ? fan(s, t, mode) : 0;
}

static tch_tensor *kaiming(tch_scope *s, tch_tensor *t, double slope, tch_tag mode,
                           tch_tag nonlinearity, bool is_uniform)
{
    SCOPE_LOCAL(local, s);
    local->context.grad = false;
    /* A weight with a fan of 0 has no elements to fill. */
    double count = (double)max_int(fan(local, t, mode), 1);
    double deviation = gain(local, nonlinearity, slope) / sqrt(count);
    double bound = sqrt(3) * deviation;
    return scope_share(s, is_uniform
                              ? tch_uniform_with_(local, t, -bound, bound, tch_generator_none())
                              : tch_normal_with_(local, t, 0, deviation, tch_generator_none()));
}

tch_tensor *tch_init_kaiming_uniform_(tch_scope *s, tch_tensor *t, double slope, tch_tag mode,
                                      tch_tag nonlinearity)
{
    return scope_enter(s) ? kaiming(s, t, slope, mode, nonlinearity, true) : NULL;
}

tch_tensor *tch_init_kaiming_normal_(tch_scope *s, tch_tensor *t, double slope, tch_tag mode,
                                     tch_tag nonlinearity)
{
    return scope_enter(s) ? kaiming(s, t, slope, mode, nonlinearity, false) : NULL;
}
