/* Initial weights. */
#include <torchc/init.h>

#include <math.h>

#include <torchc/ops.h>
#include <torchc/random.h>

#include "nn/sizes.h"
#include "variant/table.h"

static double gain_of(tch_scope *s, tch_tag nonlinearity, double slope)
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
    return gain_of(s, nonlinearity, is_real ? scalar_real(slope) : 0.01);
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

/* A way to fill a checked tensor, given its own numbers. */
typedef void (*filler)(tch_scope *local, tch_tensor *t, const double *numbers);

static tch_tensor *fill(tch_scope *s, tch_tensor *t, filler how, const double *numbers)
{
    SCOPE_LOCAL(local, s);
    local->context.grad = false;
    local->context.autocast = TCH_DTYPE_DEFAULT;
    if (scope_ok(local) && tensor_check(local, t, "t"))
        how(local, t, numbers);
    return scope_ok(local) ? scope_share(s, t) : NULL;
}

#define FILL(s, t, how, ...) fill(s, t, how, (const double[]){__VA_ARGS__})

static void constant(tch_scope *local, tch_tensor *t, const double *value)
{
    tch_fill_scalar_(local, t, TCH_FLOAT(*value));
}

static void uniform(tch_scope *local, tch_tensor *t, const double *bounds)
{
    tch_uniform_with_(local, t, bounds[0], bounds[1], tch_generator_none());
}

static void normal(tch_scope *local, tch_tensor *t, const double *mean_and_std)
{
    tch_normal_with_(local, t, mean_and_std[0], mean_and_std[1], tch_generator_none());
}

tch_tensor *tch_init_constant_(tch_scope *s, tch_tensor *t, double value)
{
    return scope_enter(s) ? FILL(s, t, constant, value) : NULL;
}

tch_tensor *tch_init_zeros_(tch_scope *s, tch_tensor *t)
{
    return scope_enter(s) ? FILL(s, t, constant, 0) : NULL;
}

tch_tensor *tch_init_ones_(tch_scope *s, tch_tensor *t)
{
    return scope_enter(s) ? FILL(s, t, constant, 1) : NULL;
}

tch_tensor *tch_init_uniform_(tch_scope *s, tch_tensor *t, double low, double high)
{
    return scope_enter(s) ? FILL(s, t, uniform, low, high) : NULL;
}

tch_tensor *tch_init_normal_(tch_scope *s, tch_tensor *t, double mean, double std)
{
    return scope_enter(s) ? FILL(s, t, normal, mean, std) : NULL;
}

static tch_tensor *fill_with_deviation(tch_scope *s, tch_tensor *t, double std, bool is_uniform)
{
    return is_uniform ? FILL(s, t, uniform, -sqrt(3) * std, sqrt(3) * std)
                      : FILL(s, t, normal, 0, std);
}

/* A weight with a fan of 0 has no elements to fill. */
static tch_tensor *kaiming(tch_scope *s, tch_tensor *t, double slope, tch_tag mode,
                           tch_tag nonlinearity, bool is_uniform)
{
    double count = (double)max_int(fan(s, t, mode), 1);
    return scope_ok(s) ? fill_with_deviation(s, t, gain_of(s, nonlinearity, slope) / sqrt(count),
                                             is_uniform)
                       : NULL;
}

static tch_tensor *xavier(tch_scope *s, tch_tensor *t, double factor, bool is_uniform)
{
    int64_t fan_in = fan(s, t, TCH_TAG_FAN_IN);
    if (!scope_ok(s) || !nonnegative_check(s, factor, "gain"))
        return NULL;
    double count = (double)max_int(fan_in + fan(s, t, TCH_TAG_FAN_OUT), 1);
    return fill_with_deviation(s, t, factor * sqrt(2 / count), is_uniform);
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

tch_tensor *tch_init_xavier_uniform_(tch_scope *s, tch_tensor *t, double gain)
{
    return scope_enter(s) ? xavier(s, t, gain, true) : NULL;
}

tch_tensor *tch_init_xavier_normal_(tch_scope *s, tch_tensor *t, double gain)
{
    return scope_enter(s) ? xavier(s, t, gain, false) : NULL;
}

/* The factor Q of a random matrix, with the signs that make it uniform among such matrices. */
static void orthogonal(tch_scope *local, tch_tensor *t, const double *factor)
{
    int64_t rows = shape_checked(local, t, 2, SIZE_MAX, "t").data[0];
    if (tch_tensor_numel(local, t) == 0)
        return;
    int64_t columns = tch_tensor_numel(local, t) / rows;
    tch_tensor *random = tch_normal_(local, tch_new_empty(local, t, TCH_INTS(rows, columns)));
    tch_tensors qr = tch_linalg_qr(local, rows < columns ? tch_t(local, random) : random);
    tch_tensor *q = tch_mul(local, qr.data[0], tch_sign(local, tch_diagonal(local, qr.data[1])));
    tch_copy_(local, t, tch_reshape_as(local, rows < columns ? tch_t(local, q) : q, t));
    tch_mul_scalar_(local, t, TCH_FLOAT(*factor));
}

tch_tensor *tch_init_orthogonal_(tch_scope *s, tch_tensor *t, double gain)
{
    return scope_enter(s) ? FILL(s, t, orthogonal, gain) : NULL;
}

static void sparse(tch_scope *local, tch_tensor *t, const double *sparsity_and_std)
{
    tch_ints shape = shape_checked(local, t, 2, 2, "t");
    int64_t zeros = (int64_t)ceil(sparsity_and_std[0] * (double)shape.data[0]);
    normal(local, t, (double[]){0, sparsity_and_std[1]});
    for (int64_t column = 0; column < shape.data[1] && scope_ok(local); column++) {
        SCOPE_LOCAL(step, local);
        tch_tensor *rows = tch_narrow(step, tch_randperm(step, shape.data[0]), 0, 0, zeros);
        tch_index_fill_scalar_(step, tch_select(step, t, 1, column), 0,
                               tch_tensor_to_device(step, rows, tch_tensor_device(step, t)),
                               TCH_INT(0));
    }
}

tch_tensor *tch_init_sparse_(tch_scope *s, tch_tensor *t, double sparsity, double std)
{
    return scope_enter(s) && chance_check(s, sparsity, "sparsity")
               ? FILL(s, t, sparse, sparsity, std)
               : NULL;
}

static void eye(tch_scope *local, tch_tensor *t, const double *one)
{
    shape_checked(local, t, 2, 2, "t");
    constant(local, tch_diagonal(local, tch_zero_(local, t)), one);
}

tch_tensor *tch_init_eye_(tch_scope *s, tch_tensor *t)
{
    return scope_enter(s) ? FILL(s, t, eye, 1) : NULL;
}

/* Each group's matrix at the centre of the kernel is the identity. */
static void dirac(tch_scope *local, tch_tensor *t, const double *group_count)
{
    int64_t groups = (int64_t)*group_count;
    tch_ints shape = shape_checked(local, t, 3, 5, "t");
    if (!scope_require(local, shape.data[0] % groups == 0, TCH_ERR_ARGUMENT,
                       "'groups' must divide %" PRId64 ", but is %" PRId64, shape.data[0],
                       groups) ||
        tch_tensor_numel(local, t) == 0)
        return;
    tch_tensor *centre = tch_zero_(local, t);
    for (size_t i = 2; i < shape.count; i++)
        centre = tch_select(local, centre, 2, shape.data[i] / 2);
    centre = tch_unflatten(local, centre, 0, TCH_INTS(groups, shape.data[0] / groups));
    tch_fill_scalar_(local, tch_diagonal_with(local, centre, 0, 1, 2), TCH_INT(1));
}

tch_tensor *tch_init_dirac_(tch_scope *s, tch_tensor *t, int64_t groups)
{
    return scope_enter(s) && size_check(s, groups, 1, "groups") ? FILL(s, t, dirac, (double)groups)
                                                                : NULL;
}
