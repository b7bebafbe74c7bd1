/* Reductions, running totals and sorting, in any dtype. A tensor with no dimensions counts as a
 * vector. */
#include "plan/lower/lower.h"

static view add_scan(graph *g, cpu_scan scan, view x, unsigned dims, view *positions)
{
    if (x.dtype == TCH_FLOAT32 && scan.function >= SCAN_LARGEST && !scan.is_running &&
        positions == NULL)
        return extreme_over(g, x, dims, scan.function == SCAN_LARGEST);
    const dim_order order = order_with_inner(order_of(&x), x.rank, dims);
    view out = x = arrange(g, x, order);
    scan.dtype = x.dtype;
    scan.width = count_in(&x, dims);
    scan.rows = view_count(&x) / scan.width;
    for (int d = 0; d < x.rank && !scan.is_running; d++)
        out.shape[d] = dims >> d & 1 ? 1 : x.shape[d];
    out.dtype = TCH_INT64;
    const view places =
        positions != NULL ? *positions = graph_add_tensor(g, out, order) : (view){0};
    out.dtype = scan.result;
    out = graph_add_tensor(g, out, order);
    ADD_NODE(g, scan_kernel, scan, 1, x, out, places);
    return out;
}

view reduce(graph *g, scan_function function, view x, unsigned dims, view *positions)
{
    return function == SCAN_SUM && x.dtype == TCH_FLOAT32
               ? sum_over(g, x, dims, false)
               : add_scan(g, (cpu_scan){function, .result = x.dtype}, x, dims, positions);
}

view mean_over(graph *g, view x, unsigned dims)
{
    return x.dtype == TCH_FLOAT32 ? sum_over(g, x, dims, true)
                                  : EVALUATE(g, "div(x, y)", reduce(g, SCAN_SUM, x, dims, NULL),
                                             number_for(g, (double)count_in(&x, dims), x.dtype));
}

view running_sum(graph *g, view x, int dim, tch_dtype result)
{
    return add_scan(g, (cpu_scan){SCAN_SUM, .result = result, .is_running = true}, x, 1U << dim,
                    NULL);
}

/* ---- Totals and extremes ---- */

enum {
    FUNCTION_BITS = 3, /* of a variant, which may have these too */
    RUNNING = 4,
    MEAN = 8
};

static bool read_reduction(const lowering *l, view *x, unsigned *dims)
{
    *x = view_at_least_1d(arg_first(l));
    *dims = arg_reduced_dims(l, x->rank);
    return *dims != 0 && !arg_is_given(l, "other") && cpu_numbers_take(x->dtype) &&
           cpu_numbers_take(recorded_result(l, 0)->dtype);
}

static bool deliver_reduced(const lowering *l, size_t index, view v, unsigned dims)
{
    return deliver_at(l, index, l->variant & RUNNING ? v : without_reduced(l, v, dims));
}

static bool lower_total(lowering *l)
{
    graph *g = l->graph;
    const tch_dtype dtype = recorded_result(l, 0)->dtype;
    view x;
    unsigned dims = 0;
    if (!read_reduction(l, &x, &dims))
        return false;
    x = dtype == TCH_INT64 && !is_full_float(x.dtype) ? x : cast(g, x, dtype);
    const cpu_scan scan = {l->variant & FUNCTION_BITS, .result = dtype,
                           .is_running = l->variant & RUNNING};
    return deliver_reduced(l, 0,
                           l->variant & MEAN ? mean_over(g, x, dims)
                           : x.dtype == dtype && !scan.is_running
                               ? reduce(g, scan.function, x, dims, NULL)
                               : add_scan(g, scan, x, dims, NULL),
                           dims);
}

static bool shape_scanned(const lowering *l, view *result)
{
    return shape_reduced(l, result) && (!(l->variant & RUNNING) || shape_of_first(l, result));
}

static bool shape_total(const lowering *l, view *result)
{
    const bool fits = shape_scanned(l, result);
    const bool widens = dtype_family_of(result->dtype) < DTYPE_REAL;
    result->dtype = arg_dtype(l, widens ? TCH_INT64 : result->dtype);
    return fits && (!(l->variant & MEAN) || dtype_family_of(result->dtype) == DTYPE_REAL);
}

/* The values, and their positions if a second result is read. */
static bool lower_extreme(lowering *l)
{
    view x, positions = {0};
    unsigned dims = 0;
    if (!read_reduction(l, &x, &dims))
        return false;
    const bool is_pair = !has_one_live_result(l);
    const cpu_scan scan = {l->variant & FUNCTION_BITS, .result = x.dtype,
                           .is_running = l->variant & RUNNING};
    return deliver_reduced(l, 0, add_scan(l->graph, scan, x, dims, is_pair ? &positions : NULL),
                           dims) &&
           (!is_pair || deliver_reduced(l, 1, positions, dims));
}

static bool lower_position(lowering *l)
{
    view x, positions = {0};
    unsigned dims = 0;
    if (!read_reduction(l, &x, &dims))
        return false;
    reduce(l->graph, (scan_function)l->variant, x, dims, &positions);
    return deliver_reduced(l, 0, positions, dims);
}

static bool shape_position(const lowering *l, view *result)
{
    const bool fits = shape_scanned(l, result);
    result->dtype = TCH_INT64;
    return fits;
}

static bool shape_extreme(const lowering *l, view *results)
{
    return !arg_is_given(l, "other") && shape_scanned(l, results) &&
           (!arg_is_given(l, "dim") || shape_position(l, results + 1));
}

/* ---- Truths ---- */

/* An empty list of dimensions means none here, and all for the other reductions. */
static bool reduces_truths(const lowering *l)
{
    return !arg_is_given(l, "dim") || arg_number_at(l, "dim", 0).kind != TCH_SCALAR_NONE;
}

static bool lower_truth(lowering *l)
{
    graph *g = l->graph;
    const cpu_scan scan = {(scan_function)l->variant, .result = recorded_result(l, 0)->dtype};
    view x;
    unsigned dims = 0;
    if (!read_reduction(l, &x, &dims))
        return false;
    dims = reduces_truths(l) || scan.function == SCAN_SUM ? dims : 0;
    return deliver_reduced(l, 0, add_scan(g, scan, cast(g, x, TCH_BOOL), dims, NULL), dims);
}

static bool shape_truth(const lowering *l, view *result)
{
    bool fits = reduces_truths(l) ? shape_reduced(l, result) : shape_of_first(l, result);
    result->dtype = result->dtype == TCH_UINT8 ? TCH_UINT8 : TCH_BOOL;
    return fits;
}

/* ---- Sorting ---- */

typedef enum {
    GIVES_BOTH,
    GIVES_POSITIONS
} sort_results;

static bool shape_sorted(const lowering *l, view *results)
{
    const view x = view_at_least_1d(*results = arg_first(l));
    const int dim = arg_dim(l, "dim", -1, x.rank);
    const int64_t kept = dim >= 0 ? arg_int(l, "k", x.shape[dim]) : -1;
    if (kept < 0 || kept > x.shape[dim] || (results->rank == 0 && kept == 0))
        return false;
    results->shape[dim] = kept;
    view *positions = l->variant == GIVES_BOTH ? results + 1 : results;
    *positions = *results;
    positions->dtype = TCH_INT64;
    return true;
}

static bool lower_sort(lowering *l)
{
    graph *g = l->graph;
    view x = view_at_least_1d(arg_first(l)), positions = view_at_least_1d(*recorded_result(l, 0));
    const int dim = arg_dim(l, "dim", -1, x.rank);
    if (dim < 0 || !cpu_numbers_take(x.dtype))
        return false;
    x = arrange_inner(g, x, 1U << dim);
    positions.dtype = TCH_INT64;
    positions = graph_add_tensor(g, positions, order_with_inner(order_of(&x), x.rank, 1U << dim));
    const cpu_sort sort = {x.dtype, view_count(&x) / x.shape[dim], x.shape[dim],
                           positions.shape[dim],
                           arg_int(l, "descending", arg_int(l, "largest", arg_is_given(l, "k")))};
    ADD_NODE(g, sort_kernel, sort, 1, x, positions);
    return l->variant == GIVES_POSITIONS
               ? deliver(l, positions)
               : deliver(l, gather_along(g, x, dim, positions)) && deliver_at(l, 1, positions);
}

const lowering_rule reduction_rules[] = {
    {"sum", shape_total, lower_total, SCAN_SUM},
    {"mean", shape_total, lower_total, SCAN_SUM | MEAN},
    {"prod", shape_total, lower_total, SCAN_PRODUCT},
    {"cumsum", shape_total, lower_total, SCAN_SUM | RUNNING},
    {"cumprod", shape_total, lower_total, SCAN_PRODUCT | RUNNING},
    {"amax", shape_reduced, lower_extreme, SCAN_LARGEST},
    {"amin", shape_reduced, lower_extreme, SCAN_SMALLEST},
    {"max", shape_extreme, lower_extreme, SCAN_LARGEST},
    {"min", shape_extreme, lower_extreme, SCAN_SMALLEST},
    {"cummax", shape_extreme, lower_extreme, SCAN_LARGEST | RUNNING},
    {"cummin", shape_extreme, lower_extreme, SCAN_SMALLEST | RUNNING},
    {"argmax", shape_position, lower_position, SCAN_LARGEST},
    {"argmin", shape_position, lower_position, SCAN_SMALLEST},
    {"any", shape_truth, lower_truth, SCAN_LARGEST},
    {"all", shape_truth, lower_truth, SCAN_SMALLEST},
    {"count_nonzero", shape_position, lower_truth, SCAN_SUM},
    {"sort topk", shape_sorted, lower_sort, GIVES_BOTH},
    {"argsort", shape_sorted, lower_sort, GIVES_POSITIONS},
    {0},
};
