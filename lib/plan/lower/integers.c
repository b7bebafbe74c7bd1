/* Operators whose results are integers or bools. */
#include "cpu/integers.h"

#include <math.h>

#include "cpu/operators.h"
#include "plan/kernels/map.h"
#include "plan/lower/halves.h"

static view integer(graph *g, int64_t value)
{
    return graph_constant(g, tch_tensor_from_data(g->scope, &value, sizeof value, TCH_INT64,
                                                  (tch_ints){(int64_t[1]){0}, 0}));
}

static view add_map(graph *g, integer_function function, tch_dtype dtype, const view *operands,
                    int count)
{
    view result = {.dtype = dtype}, views[4], merged[3];
    for (int i = 0; i < count; i++)
        broadcast(&result, &operands[i]);
    for (int i = 0; i < count; i++)
        merged[i] = view_at_least_1d(views[i] = view_expand_as(operands[i], &result));
    for (int dim = merged[0].rank - 2; dim >= 0; dim--)
        views_merge(merged, (size_t)count, dim);
    cpu_integer_map map = {function, merged[0].rank, count, .result = dtype};
    memcpy(map.shape, merged[0].shape, sizeof map.shape);
    for (int i = 0; i < count; i++) {
        map.operands[i].dtype = merged[i].dtype;
        memcpy(map.operands[i].strides, merged[i].strides, sizeof map.shape);
    }
    views[count] = graph_add_tensor(g, result, order_row_major());
    graph_add_node(g, &integer_map_kernel, views, (size_t)count, (size_t)count + 1, &map,
                   sizeof map);
    return views[count];
}

static view pair(graph *g, integer_function function, tch_dtype dtype, view x, view y)
{
    return add_map(g, function, dtype, (view[]){x, y}, 2);
}

bool can_cast(tch_dtype dtype)
{
    return cpu_integers_take(computed_dtype(dtype));
}

view cast(graph *g, view v, tch_dtype dtype)
{
    if (v.dtype == dtype)
        return v;
    if (is_half(v.dtype))
        return cast(g, widen(g, v), dtype);
    if (is_half(dtype))
        return round_to_halves(g, cast(g, v, TCH_FLOAT32), dtype);
    if (dtype == TCH_BOOL)
        return pair(g, INTEGER_UNEQUAL, dtype, v, integer(g, 0));
    if (dtype != TCH_FLOAT32)
        return add_map(g, INTEGER_CAST, dtype, &v, 1);
    return apply(g, (cpu_function){.kind = CPU_IDENTITY},
                 map_reads(v.dtype) ? v : cast(g, v, TCH_INT32));
}

static bool holds(tch_dtype dtype, int64_t value)
{
    int64_t most = dtype == TCH_BOOL    ? 1
                   : dtype == TCH_UINT8 ? UINT8_MAX
                                        : INT64_MAX >> (64 - 8 * tch_dtype_size(dtype));
    return value <= most && value >= (dtype == TCH_BOOL || dtype == TCH_UINT8 ? 0 : -most - 1);
}

/* A comparison or a truncation would show the bits that a half lacks, so its operands lose them. */
static view as_held_in(graph *g, view v, tch_dtype recorded)
{
    return is_half(recorded) ? widen(g, cast(g, v, recorded)) : v;
}

/* A tensor or a number, as the dtype that the call computes in would hold it. */
static bool read_operand(const lowering *l, const char *name, tch_dtype dtype, view *v)
{
    if (dtype == TCH_FLOAT32)
        return read_float_operand(l, name, v);
    tch_scalar given = arg_number_at(l, name, 0);
    bool is_number = given.kind == TCH_SCALAR_INT || given.kind == TCH_SCALAR_BOOL;
    *v = is_number ? integer(l->graph, given.integer) : arg_tensor(l, name);
    if (v->buffer == NULL || !cpu_integers_take(v->dtype) || !cpu_integers_take(dtype))
        return false;
    *v = is_number ? *v : cast(l->graph, *v, dtype);
    return !is_number || holds(dtype, given.integer);
}

/* The dtype of the call's result, or TCH_DTYPE_DEFAULT if these kernels cannot make it. */
static tch_dtype result_dtype(const lowering *l)
{
    tch_dtype dtype = recorded_result(l, 0)->dtype;
    return dtype != TCH_FLOAT32 && cpu_integers_take(dtype) ? dtype : TCH_DTYPE_DEFAULT;
}

enum {
    SWAPPED = 1 << 8, /* in a variant, beside its function */
    ON_BOOLS = 1 << 9
};

static bool lower_binary(lowering *l)
{
    graph *g = l->graph;
    integer_function function = (integer_function)(l->variant & (SWAPPED - 1));
    tch_dtype result = result_dtype(l), dtype = l->variant & ON_BOOLS ? TCH_BOOL : common_dtype(l);
    bool compares = function >= INTEGER_EQUAL && function <= INTEGER_AT_MOST;
    view v[2];
    if (result == TCH_DTYPE_DEFAULT || (dtype == TCH_FLOAT32 && !compares) ||
        !read_operand(l, "self", dtype, &v[0]) || !read_operand(l, "other", dtype, &v[1]))
        return false;
    for (int i = 0; i < 2 && dtype == TCH_FLOAT32; i++)
        v[i] = as_held_in(g, v[i], common_dtype(&(lowering){g, l->recorded, .call = l->call}));
    bool is_swapped = l->variant & SWAPPED;
    int64_t alpha = arg_int(l, "alpha", 1);
    view second = alpha != 1 ? pair(g, INTEGER_MUL, dtype, v[!is_swapped], integer(g, alpha))
                             : v[!is_swapped];
    return deliver(
        l, cast(g, pair(g, function, compares ? TCH_BOOL : dtype, v[is_swapped], second), result));
}

static bool lower_division(lowering *l)
{
    l->variant = arg_is_text(l, "rounding_mode", "floor") ? INTEGER_FLOORED_QUOTIENT
                                                          : INTEGER_TRUNCATED_QUOTIENT;
    return lower_binary(l);
}

typedef enum {
    CAST,
    NEGATE,
    ABSOLUTE,
    LOGICAL_NOT,
    BITWISE_NOT
} unary_kind;

static bool lower_unary(lowering *l)
{
    graph *g = l->graph;
    tch_dtype dtype = result_dtype(l);
    view x = arg_first(l);
    if (dtype == TCH_DTYPE_DEFAULT || !cpu_integers_take(x.dtype))
        return false;
    if (l->variant == CAST)
        return deliver(l, cast(g, as_held_in(g, x, l->recorded->views[0].dtype), dtype));
    if (l->variant == LOGICAL_NOT || (l->variant == BITWISE_NOT && dtype == TCH_BOOL))
        return deliver(l, pair(g, INTEGER_EQUAL, dtype, x, integer(g, 0)));
    view negated = pair(g, INTEGER_SUB, l->variant == ABSOLUTE ? TCH_INT64 : dtype,
                        integer(g, l->variant == BITWISE_NOT ? -1 : 0), x);
    return deliver(l,
                   l->variant == ABSOLUTE ? pair(g, INTEGER_MAXIMUM, dtype, x, negated) : negated);
}

/* isnan is x != x, isinf is |x| == infinity, and isfinite is |x| < infinity. */
static bool lower_float_test(lowering *l)
{
    graph *g = l->graph;
    const integer_function test = (integer_function)l->variant;
    view x = arg_first(l);
    if (x.dtype != TCH_FLOAT32)
        return false;
    x = apply(g, (cpu_function){.kind = CPU_ABS}, as_held_in(g, x, l->recorded->views[0].dtype));
    return deliver(l,
                   pair(g, test, TCH_BOOL, x, test == INTEGER_UNEQUAL ? x : number(g, INFINITY)));
}

/* It takes floats too if a bound is a tensor, as where a float16 network guards against overflow.
 */
static bool lower_clamp(lowering *l)
{
    static const char *const names[] = {"min", "max"};
    const bool has_floats = recorded_result(l, 0)->dtype == TCH_FLOAT32 &&
                            arg_list_length(l, "min") + arg_list_length(l, "max") > 0;
    tch_dtype dtype = has_floats ? TCH_FLOAT32 : result_dtype(l);
    view x, bound;
    if (!read_operand(l, "self", dtype, &x))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!arg_is_given(l, names[i]))
            continue;
        if (!read_operand(l, names[i], dtype, &bound))
            return false;
        x = has_floats
                ? combine(l->graph, i == 0 ? CPU_MAXIMUM : CPU_MINIMUM, x, bound)
                : pair(l->graph, i == 0 ? INTEGER_MAXIMUM : INTEGER_MINIMUM, dtype, x, bound);
    }
    return deliver(l, x);
}

static bool lower_choice(lowering *l)
{
    static const char *const names[][3] = {{"condition", "self", "other"},
                                           {"mask", "value", "self"}};
    tch_dtype dtype = result_dtype(l);
    view v[3];
    for (int i = 0; i < 3; i++) {
        if (dtype == TCH_DTYPE_DEFAULT ||
            !read_operand(l, names[l->variant][i], i == 0 ? TCH_BOOL : dtype, &v[i]))
            return false;
    }
    return deliver(l, add_map(l->graph, INTEGER_WHERE, dtype, v, 3));
}

/* ---- Along dimensions ---- */

/* The dimensions are a bit mask. Unless the sum is a running one, they keep a size of 1. */
static view scan(graph *g, scan_function function, view x, unsigned dims)
{
    dim_order order = order_with_inner(order_row_major(), x.rank, dims);
    view out = x = arrange(g, x, order);
    int64_t width = 1;
    for (int d = 0; d < x.rank; d++) {
        width *= dims >> d & 1 ? x.shape[d] : 1;
        out.shape[d] = dims >> d & 1 && function != SCAN_RUNNING_SUM ? 1 : x.shape[d];
    }
    out.dtype = TCH_INT64;
    out = graph_add_tensor(g, out, order);
    cpu_scan settings = {function, x.dtype, view_count(&x) / width, width};
    ADD_NODE(g, scan_kernel, settings, 1, x, out);
    return out;
}

static bool lower_scan(lowering *l)
{
    tch_dtype dtype = result_dtype(l);
    view x = arg_first(l);
    unsigned dims = arg_reduced_dims(l, x.rank);
    if (dtype_family_of(dtype) != DTYPE_INTEGER || dims == 0 || !cpu_integers_take(x.dtype) ||
        (x.dtype == TCH_FLOAT32 && l->variant < SCAN_ARGMAX))
        return false;
    view out = cast(l->graph, scan(l->graph, (scan_function)l->variant, x, dims), dtype);
    return deliver(l, l->variant == SCAN_RUNNING_SUM ? out : without_reduced(l, out, dims));
}

/* An empty list of dimensions means none here, and all for the other reductions. */
static bool reduces_truths(const lowering *l)
{
    return !arg_is_given(l, "dim") || arg_number_at(l, "dim", 0).kind != TCH_SCALAR_NONE;
}

/* `any` counts the elements that are not 0, and `all` those that are. */
static bool lower_truth(lowering *l)
{
    graph *g = l->graph;
    integer_function test = (integer_function)l->variant;
    view x = arg_first(l), zero = integer(g, 0);
    unsigned dims = arg_reduced_dims(l, x.rank);
    if (!reduces_truths(l) || dims == 0 || !cpu_integers_take(x.dtype))
        return false;
    view count = scan(
        g, SCAN_SUM,
        test == INTEGER_UNEQUAL ? cast(g, x, TCH_BOOL) : pair(g, test, TCH_BOOL, x, zero), dims);
    return deliver(l, without_reduced(l, pair(g, test, result_dtype(l), count, zero), dims));
}

static bool shape_truth(const lowering *l, view *result)
{
    bool fits = reduces_truths(l) && shape_reduced(l, result);
    result->dtype = result->dtype == TCH_UINT8 ? TCH_UINT8 : TCH_BOOL;
    return fits;
}

static bool shape_position(const lowering *l, view *result)
{
    bool fits = shape_reduced(l, result);
    result->dtype = TCH_INT64;
    return fits;
}

static bool shape_sum(const lowering *l, view *result)
{
    bool fits = l->variant == SCAN_SUM ? shape_reduced(l, result) : shape_of_first(l, result);
    result->dtype =
        arg_dtype(l, dtype_family_of(result->dtype) < DTYPE_REAL ? TCH_INT64 : result->dtype);
    return fits;
}

#define COMPARISON_RULE(name, other_names, relation, function, is_swapped) \
    {#name " " other_names, shape_compared, lower_binary, (function) | (is_swapped)*SWAPPED},

const lowering_rule integer_rules[] = {
    {"to type_as _to_copy", NULL, lower_unary, CAST},
    {"neg negative", NULL, lower_unary, NEGATE},
    {"abs absolute", NULL, lower_unary, ABSOLUTE},
    {"logical_not", shape_compared, lower_unary, LOGICAL_NOT},
    {"bitwise_not", shape_of_first, lower_unary, BITWISE_NOT},
    {"add", NULL, lower_binary, INTEGER_ADD},
    {"sub subtract", NULL, lower_binary, INTEGER_SUB},
    {"rsub", NULL, lower_binary, INTEGER_SUB | SWAPPED},
    {"mul multiply", NULL, lower_binary, INTEGER_MUL},
    {"minimum min", NULL, lower_binary, INTEGER_MINIMUM},
    {"maximum max", NULL, lower_binary, INTEGER_MAXIMUM},
    {"div divide", NULL, lower_division, 0},
    {"floor_divide", shape_promoted, lower_binary, INTEGER_FLOORED_QUOTIENT},
    {"remainder", shape_promoted, lower_binary, INTEGER_FLOORED_REMAINDER},
    {"fmod", shape_promoted, lower_binary, INTEGER_TRUNCATED_REMAINDER},
    {"bitwise_and __and__", shape_promoted, lower_binary, INTEGER_AND},
    {"bitwise_or __or__", shape_promoted, lower_binary, INTEGER_OR},
    {"bitwise_xor __xor__", shape_promoted, lower_binary, INTEGER_XOR},
    {"logical_and", shape_compared, lower_binary, INTEGER_AND | ON_BOOLS},
    {"logical_or", shape_compared, lower_binary, INTEGER_OR | ON_BOOLS},
    {"logical_xor", shape_compared, lower_binary, INTEGER_XOR | ON_BOOLS},
    {"isnan", shape_compared, lower_float_test, INTEGER_UNEQUAL},
    {"isinf", shape_compared, lower_float_test, INTEGER_EQUAL},
    {"isfinite", shape_compared, lower_float_test, INTEGER_LESS},
    {"clamp clip clamp_min clamp_max", NULL, lower_clamp, 0},
    {"where", NULL, lower_choice, 0},
    {"masked_fill", NULL, lower_choice, 1},
    {"sum", shape_sum, lower_scan, SCAN_SUM},
    {"cumsum", shape_sum, lower_scan, SCAN_RUNNING_SUM},
    {"argmax", shape_position, lower_scan, SCAN_ARGMAX},
    {"argmin", shape_position, lower_scan, SCAN_ARGMIN},
    {"any", shape_truth, lower_truth, INTEGER_UNEQUAL},
    {"all", shape_truth, lower_truth, INTEGER_EQUAL},
    COMPARISON_OPERATORS(COMPARISON_RULE){0},
};
