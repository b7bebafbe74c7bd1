/* Variances, batch norms and sums of exponentials, as reductions and formulas in float32 or
 * float64. */
#include <math.h>

#include "plan/lower/lower.h"

bool read_reals(const lowering *l, view *x, unsigned *dims)
{
    const tch_dtype dtype = recorded_result(l, 0)->dtype;
    *x = view_at_least_1d(arg_first(l));
    *dims = arg_reduced_dims(l, x->rank);
    if (*dims == 0 || !is_full_float(dtype) || !cpu_numbers_take(x->dtype))
        return false;
    *x = cast(l->graph, *x, dtype);
    return true;
}

bool shape_statistic(const lowering *l, view *result)
{
    const bool fits = shape_reduced(l, result);
    result->dtype = arg_dtype(l, result->dtype);
    return fits && dtype_family_of(result->dtype) == DTYPE_REAL;
}

/* ---- Variances ---- */

enum {
    TAKES_ROOT = 1,
    GIVES_MEAN = 2
};

static view variance(graph *g, view x, view mean, unsigned dims, double correction)
{
    const view squares = EVALUATE(g, "mul(x, x)", EVALUATE(g, "sub(x, y)", x, mean));
    return EVALUATE(g, "div(x, y)", reduce(g, SCAN_SUM, squares, dims, NULL),
                    number_for(g, fmax((double)count_in(&x, dims) - correction, 0), x.dtype));
}

static bool lower_variance(lowering *l)
{
    graph *g = l->graph;
    view x;
    unsigned dims = 0;
    if (!read_reals(l, &x, &dims))
        return false;
    const view mean = mean_over(g, x, dims);
    view spread = variance(g, x, mean, dims, arg_real(l, "correction", arg_real(l, "unbiased", 1)));
    spread = l->variant & TAKES_ROOT ? EVALUATE(g, "sqrt(x)", spread) : spread;
    return deliver(l, without_reduced(l, spread, dims)) &&
           (!(l->variant & GIVES_MEAN) || deliver_at(l, 1, without_reduced(l, mean, dims)));
}

static bool shape_with_mean(const lowering *l, view *results)
{
    return shape_statistic(l, results) && shape_statistic(l, results + 1);
}

static view reciprocal_deviation(const lowering *l, view spread)
{
    return EVALUATE(l->graph, "div(1, sqrt(add(x, y)))", spread,
                    number_for(l->graph, arg_real(l, "eps", 0), spread.dtype));
}

bool deliver_moments(const lowering *l, view x, unsigned dims)
{
    if (has_one_live_result(l))
        return true;
    const view mean = mean_over(l->graph, x, dims);
    return deliver_at(l, 1, mean) &&
           deliver_at(l, 2, reciprocal_deviation(l, variance(l->graph, x, mean, dims, 0)));
}

/* ---- Batch norms whose statistics vary ---- */

static bool uses_own_statistics(const lowering *l)
{
    return arg_int(l, "training", arg_int(l, "use_input_stats", false));
}

/* `variant` says that it returns the statistics too. */
static bool shape_batch_norm(const lowering *l, view *results)
{
    bool fits = shape_of_reals(l, results) && results->rank >= 2;
    const view vector = {.dtype = results->dtype, .rank = 1, .shape = {results->shape[1]}};
    for (const view *v = l->node->views + 1; v != l->node->views + l->node->input_count; v++)
        fits &= v->buffer == NULL ||
                (v->dtype == vector.dtype && ints_equal(view_shape(v), view_shape(&vector)));
    if (!uses_own_statistics(l))
        return fits && arg_is_given(l, "running_mean") && arg_is_given(l, "running_var");
    for (int i = 1; l->variant && i < SHAPE_MAX_RESULTS; i++)
        results[i] = vector;
    return fits && arg_is_given(l, "training") && !arg_is_given(l, "running_mean") &&
           !arg_is_given(l, "running_var");
}

static view channel_argument(const lowering *l, const char *name, const view *x)
{
    const view v = arg_tensor(l, name);
    return v.buffer != NULL ? per_channel(v, x->rank) : v;
}

static bool lower_batch_norm(lowering *l)
{
    graph *g = l->graph;
    const view x = arg_first(l);
    const bool measures = uses_own_statistics(l);
    if (!is_full_float(x.dtype) || !shape_batch_norm(l, (view[SHAPE_MAX_RESULTS]){0}) ||
        (!measures && !has_one_live_result(l)))
        return false;
    const unsigned dims = last_dims(x.rank, x.rank) & ~2U;
    const view mean = measures ? mean_over(g, x, dims) : channel_argument(l, "running_mean", &x);
    const view factor = reciprocal_deviation(l, measures ? variance(g, x, mean, dims, 0)
                                                         : channel_argument(l, "running_var", &x));
    return deliver(l,
                   EVALUATE(g, "add(mul(x, y?), z?)",
                            EVALUATE(g, "mul(sub(x, y), z)", x, mean, factor),
                            channel_argument(l, "weight", &x), channel_argument(l, "bias", &x))) &&
           (has_one_live_result(l) || (deliver_at(l, 1, mean) && deliver_at(l, 2, factor)));
}

/* ---- Exponentials ---- */

static view log_sum_exp(graph *g, view x, unsigned dims)
{
    const view shift =
        EVALUATE(g, "where(lt(abs(x), y), x, 0)", reduce(g, SCAN_LARGEST, x, dims, NULL),
                 number_for(g, INFINITY, x.dtype));
    const view powers = EVALUATE(g, "exp(sub(x, y))", x, shift);
    return EVALUATE(g, "add(log(x), y)", reduce(g, SCAN_SUM, powers, dims, NULL), shift);
}

static bool shape_log_sum_exp(const lowering *l, view *result)
{
    const bool fits = shape_reduced(l, result);
    result->dtype = dtype_family_of(result->dtype) < DTYPE_REAL ? TCH_FLOAT32 : result->dtype;
    return fits;
}

static bool lower_log_sum_exp(lowering *l)
{
    view x;
    unsigned dims = 0;
    return read_reals(l, &x, &dims) &&
           deliver(l, without_reduced(l, log_sum_exp(l->graph, x, dims), dims));
}

static bool shape_softmax(const lowering *l, view *result)
{
    return shape_statistic(l, result) && shape_converted(l, result);
}

static bool lower_softmax(lowering *l)
{
    graph *g = l->graph;
    view x;
    unsigned dims = 0;
    if (!read_reals(l, &x, &dims))
        return false;
    x = EVALUATE(g, "sub(x, y)", x, reduce(g, SCAN_LARGEST, x, dims, NULL));
    return deliver(
        l, EVALUATE(g, l->variant ? "sub(x, y)" : "exp(sub(x, y))", x, log_sum_exp(g, x, dims)));
}

const lowering_rule statistics_rules[] = {
    {"var", shape_statistic, lower_variance, 0},
    {"std", shape_statistic, lower_variance, TAKES_ROOT},
    {"var_mean", shape_with_mean, lower_variance, GIVES_MEAN},
    {"std_mean", shape_with_mean, lower_variance, GIVES_MEAN | TAKES_ROOT},
    {"batch_norm instance_norm", shape_batch_norm, lower_batch_norm, false},
    {"native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training",
     shape_batch_norm, lower_batch_norm, true},
    {"logsumexp", shape_log_sum_exp, lower_log_sum_exp, 0},
    {"softmax _softmax", shape_softmax, lower_softmax, false},
    {"log_softmax _log_softmax", shape_softmax, lower_softmax, true},
    {0},
};
