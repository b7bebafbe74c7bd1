/* Operators that repeat, reverse, replace or blank parts of a tensor. */
#include <float.h>

#include "plan/lower/lower.h"

/* ---- Repeating ---- */

/* Gives a dimension `times` its size, by repeating each element or else all of them. */
static view repeat_along(graph *g, view x, int dim, int64_t times, bool interleaves)
{
    view out = x;
    out.shape[dim] *= times;
    if (times == 1 || x.shape[dim] == 1)
        return view_expand_as(x, &out);
    out = graph_add_tensor(g, out, order_of(&x));
    const view places = view_unflatten(out, dim, interleaves ? x.shape[dim] : times);
    if (scope_ok(g->scope))
        add_copy(g, view_expand_as(view_unsqueeze(x, dim + interleaves), &places), places);
    return out;
}

/* `tile` may leave out the counts of the first dimensions. */
static bool shape_repeated(const lowering *l, view *result)
{
    const char *name = l->variant ? "dims" : "repeats";
    const size_t count = arg_list_length(l, name);
    *result = arg_first(l);
    if (max_int((int64_t)count, result->rank) >= VIEW_MAX_RANK ||
        (!l->variant && count < (size_t)result->rank))
        return false;
    while ((size_t)result->rank < count)
        *result = view_unsqueeze(*result, 0);
    for (size_t i = 0; i < count; i++) {
        int64_t *size = &result->shape[(size_t)result->rank - count + i];
        const int64_t times = arg_int_at(l, name, i, 1);
        if (times < 0 || __builtin_mul_overflow(*size, times, size))
            return false;
    }
    return true;
}

static bool lower_repeat(lowering *l)
{
    view x = arg_first(l), result;
    if (!shape_repeated(l, &result))
        return false;
    while (x.rank < result.rank)
        x = view_unsqueeze(x, 0);
    for (int dim = x.rank - 1; dim >= 0 && scope_ok(l->graph->scope); dim--)
        x = repeat_along(l->graph, x, dim, result.shape[dim] / x.shape[dim], false);
    return deliver(l, x);
}

/* The counts of repeat_interleave, if they are a constant vector of integers; or else NULL. */
static const int64_t *constant_counts(const lowering *l, view *counts)
{
    *counts = view_at_least_1d(arg_tensor(l, "repeats"));
    if (!view_is_constant(counts) || counts->rank != 1 || counts->dtype != TCH_INT64)
        return NULL;
    void *data = NULL;
    constant_copy(l->graph, *counts, &data);
    return data;
}

/* The dimension that is interleaved, in the argument or in its flattened form; or -1. */
static int read_interleaved(const lowering *l, view *x)
{
    *x = arg_first(l);
    if (!arg_is_given(l, "dim"))
        *x = (view){.dtype = x->dtype, .rank = 1, .shape = {view_count(x)}};
    return x->rank < VIEW_MAX_RANK ? arg_dim(l, "dim", 0, x->rank) : -1;
}

static bool shape_interleaved(const lowering *l, view *result)
{
    view counts;
    const int dim = read_interleaved(l, result);
    const int64_t *listed = constant_counts(l, &counts);
    if (dim < 0 ||
        (listed != NULL && counts.shape[0] != 1 && counts.shape[0] != result->shape[dim]))
        return false;
    int64_t *size = &result->shape[dim], total = 0;
    if (listed == NULL || counts.shape[0] == 1) {
        const int64_t times = listed != NULL ? *listed : arg_int(l, "repeats", -1);
        return times >= 0 && !__builtin_mul_overflow(*size, times, size) &&
               arg_int(l, "output_size", *size) == *size;
    }
    for (int64_t i = 0; i < counts.shape[0]; i++) {
        if (listed[i] < 0 || __builtin_add_overflow(total, listed[i], &total))
            return false;
    }
    return (*size = total) == arg_int(l, "output_size", total);
}

/* With no tensor but the counts, it repeats their positions. */
static bool lower_interleave(lowering *l)
{
    graph *g = l->graph;
    view x, counts, result;
    const int dim = read_interleaved(l, &x);
    const int64_t *listed = constant_counts(l, &counts);
    if (!shape_interleaved(l, &result))
        return false;
    x = arg_is_given(l, "self") ? reshape(g, arg_first(l), view_shape(&x))
                                : positions_upto(g, x.shape[0], &(int64_t *){NULL});
    if (listed == NULL || counts.shape[0] == 1)
        return deliver(l, repeat_along(g, x, dim, result.shape[dim] / x.shape[dim], true));
    int64_t *sources = NULL;
    const view indices = positions_upto(g, result.shape[dim], &sources);
    for (int64_t i = 0; sources != NULL && i < counts.shape[0]; i++) {
        for (int64_t k = 0; k < listed[i]; k++)
            *sources++ = i;
    }
    return deliver(l, select_along(g, x, dim, indices));
}

/* ---- Reversing and blanking ---- */

static bool lower_flip(lowering *l)
{
    view x = view_at_least_1d(arg_first(l));
    unsigned flipped = 0;
    for (size_t i = 0; i < arg_list_length(l, "dims"); i++) {
        const int dim = checked_dim(arg_int_at(l, "dims", i, 0), x.rank);
        if (dim < 0 || flipped >> dim & 1)
            return false;
        flipped |= 1U << dim;
        int64_t *sources = NULL;
        const view indices = positions_upto(l->graph, x.shape[dim], &sources);
        for (int64_t k = 0; sources != NULL && k < x.shape[dim]; k++)
            sources[k] = x.shape[dim] - 1 - k;
        x = select_along(l->graph, x, dim, indices);
    }
    return deliver(l, x);
}

/* `variant` says that it keeps the lower triangle. */
static bool lower_triangle(lowering *l)
{
    graph *g = l->graph;
    const view x = arg_first(l);
    if (x.rank < 2 || !cpu_numbers_take(x.dtype))
        return false;
    const int64_t rows = x.shape[x.rank - 2], columns = view_last_size(&x);
    const int64_t diagonal = max_int(min_int(arg_int(l, "diagonal", 0), columns), -rows);
    int64_t *edges = NULL;
    const view edge = view_unsqueeze(positions_upto(g, rows, &edges), 1);
    for (int64_t row = 0; edges != NULL && row < rows; row++)
        edges[row] += diagonal;
    const view column = positions_upto(g, columns, &(int64_t *){NULL});
    /* In float32 it is one step, if that holds the positions exactly. */
    if (x.dtype == TCH_FLOAT32 && rows + columns < 1 << FLT_MANT_DIG)
        return deliver(l,
                       EVALUATE(g, l->variant ? "where(le(y, z), x, 0)" : "where(le(z, y), x, 0)",
                                x, cast(g, column, x.dtype), cast(g, edge, x.dtype)));
    const view is_kept = EVALUATE(g, l->variant ? "le(x, y)" : "le(y, x)", column, edge);
    return deliver(l, EVALUATE(g, "where(y, x, 0)", x, is_kept));
}

/* ---- Replacing a part ---- */

/* `variant` says that it selects an index. False unless the source has the part's shape. */
static bool find_part(const lowering *l, view *whole)
{
    const view source = arg_tensor(l, "src");
    return (l->variant ? view_try_select(whole, arg_int(l, "dim", 0), arg_int(l, "index", 0))
                       : slice_by_arguments(l, whole)) &&
           ints_equal(view_shape(whole), view_shape(&source)) && can_cast(source.dtype) &&
           can_cast(whole->dtype);
}

static bool shape_replaced(const lowering *l, view *result)
{
    view part = *result = arg_first(l);
    return find_part(l, &part);
}

static bool lower_replacement(lowering *l)
{
    const view whole = filled(l->graph, arg_first(l), arg_first(l));
    view part = whole;
    if (!find_part(l, &part))
        return false;
    add_copy(l->graph, cast(l->graph, arg_tensor(l, "src"), part.dtype), part);
    return deliver(l, whole);
}

/* ---- Differences of neighbours ---- */

static const char *const joined_names[] = {"prepend", "self", "append"};

/* The shape with what is put before and after, and the dimension; or -1. */
static int read_joined(const lowering *l, view *joined)
{
    const view x = *joined = arg_first(l);
    const int dim = arg_dim(l, "dim", -1, x.rank);
    for (size_t i = 0; dim >= 0 && i < COUNT_OF(joined_names); i += 2) {
        view part = arg_tensor(l, joined_names[i]);
        if (part.buffer == NULL)
            continue;
        joined->shape[dim] += part.shape[dim];
        part.shape[dim] = x.shape[dim];
        if (part.dtype != x.dtype || !ints_equal(view_shape(&part), view_shape(&x)))
            return -1;
    }
    return dim;
}

static bool shape_differences(const lowering *l, view *result)
{
    const int64_t order = arg_int(l, "n", 1), highest_order = 64;
    const int dim = read_joined(l, result);
    if (dim < 0 || order < 1 || order > highest_order)
        return false;
    result->shape[dim] = max_int(result->shape[dim] - order, 0);
    return true;
}

static bool lower_differences(lowering *l)
{
    graph *g = l->graph;
    view x;
    const int dim = read_joined(l, &x);
    if (!shape_differences(l, &(view){0}) || !cpu_numbers_take(x.dtype))
        return false;
    x = graph_add_tensor(g, x, order_row_major());
    int64_t start = 0;
    for (size_t i = 0; i < COUNT_OF(joined_names); i++) {
        const view part = arg_tensor(l, joined_names[i]);
        if (part.buffer == NULL)
            continue;
        add_copy(g, part, view_narrow(x, dim, start, part.shape[dim]));
        start += part.shape[dim];
    }
    for (int64_t left = arg_int(l, "n", 1); left > 0 && scope_ok(g->scope); left--)
        x = EVALUATE(g, "sub(x, y)", view_narrow(x, dim, 1, x.shape[dim] - 1),
                     view_narrow(x, dim, 0, x.shape[dim] - 1));
    return deliver(l, x);
}

const lowering_rule rearranging_rules[] = {
    {"repeat", shape_repeated, lower_repeat, false},
    {"tile", shape_repeated, lower_repeat, true},
    {"repeat_interleave", shape_interleaved, lower_interleave, 0},
    {"flip", shape_of_first, lower_flip, 0},
    {"tril", shape_of_first, lower_triangle, true},
    {"triu", shape_of_first, lower_triangle, false},
    {"slice_scatter", shape_replaced, lower_replacement, false},
    {"select_scatter", shape_replaced, lower_replacement, true},
    {"diff", shape_differences, lower_differences, 0},
    {0},
};
