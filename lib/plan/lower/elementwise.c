/* Elementwise operators. Each function is a node of its own until pass_fuse. */
#include <math.h>

#include "cpu/operators.h"
#include "plan/kernels/map.h"
#include "plan/lower/lower.h"

static view add_map(graph *g, cpu_function function, const view *operands, int count)
{
    view result = {.dtype = TCH_FLOAT32};
    for (int i = 0; i < count; i++)
        broadcast(&result, &operands[i]);
    view views[4];
    const view *leader = NULL; /* whose layout the result takes */
    for (int i = count - 1; i >= 0; i--) {
        views[i] = view_expand_as(operands[i], &result);
        if (!view_is_constant(&views[i]) && view_count(&operands[i]) == view_count(&result))
            leader = &views[i];
    }
    views[count] =
        graph_add_tensor(g, result, leader != NULL ? order_of(leader) : order_row_major());
    map_settings map = {1, {{function, count, {0, 1, 2}}}, NULL};
    graph_add_node(g, &map_kernel, views, (size_t)count, (size_t)count + 1, &map, sizeof map);
    return views[count];
}

view apply(graph *g, cpu_function function, view x)
{
    return add_map(g, function, &x, 1);
}

view combine(graph *g, cpu_function_kind kind, view x, view y)
{
    return add_map(g, (cpu_function){kind, 0, 0}, (view[]){x, y}, 2);
}

view choose(graph *g, view condition, view if_true, view if_false)
{
    return add_map(g, (cpu_function){CPU_WHERE, 0, 0}, (view[]){condition, if_true, if_false}, 3);
}

static view apply_plain(graph *g, cpu_function_kind kind, view x)
{
    return apply(g, (cpu_function){kind, 0, 0}, x);
}

bool read_float_operand(const lowering *l, const char *name, view *v)
{
    graph *g = l->graph;
    *v = arg_tensor(l, name);
    if (v->buffer == NULL && arg_is_given(l, name))
        *v = number(g, arg_real(l, name, 0));
    if (view_is_constant(v) && v->dtype != TCH_FLOAT32 && dtype_family_of(v->dtype) <= DTYPE_REAL)
        *v = graph_constant(g, tch_tensor_to_dtype(g->scope, graph_tensor(g, v), TCH_FLOAT32));
    if (v->buffer != NULL && !map_reads(v->dtype) && cpu_numbers_take(v->dtype))
        *v = cast(g, *v, TCH_FLOAT32);
    return v->buffer != NULL && map_reads(v->dtype);
}

static bool read_first(const lowering *l, view *v)
{
    return read_float_operand(l, l->call->arguments[0].name, v);
}

view scaled(graph *g, view x, double factor)
{
    return factor != 1 ? combine(g, CPU_MUL, x, number(g, factor)) : x;
}

/* ---- The operators of cpu/operators.h, whose position there is the variant ---- */

static bool read_call(const lowering *l, const elementwise_operator *op, elementwise_call *call)
{
    *call = (elementwise_call){op->function, .factor = 1};
    for (size_t i = 0; i < COUNT_OF(op->parameters) && op->parameters[i].name != NULL; i++) {
        const char *name = op->parameters[i].name;
        const elementwise_role role = op->parameters[i].role;
        const tch_scalar given = arg_number_at(l, name, 0);
        bool is_taken = true;
        if (given.kind != TCH_SCALAR_NONE)
            is_taken = elementwise_take_number(call, role, (float)scalar_real(given));
        else if (arg_is_given(l, name))
            is_taken =
                elementwise_take_text(call, role, arg_text(l, name), strlen(arg_text(l, name)));
        if (!is_taken)
            return false;
    }
    return elementwise_is_valid(call);
}

static bool lower_listed(lowering *l)
{
    const elementwise_operator *op = &elementwise_operators[l->variant];
    const bool is_reversed = op->operands == OF_OTHER_AND_SELF;
    elementwise_call call;
    view operands[2];
    if (!read_call(l, op, &call) || !read_first(l, &operands[is_reversed]))
        return false;
    if (op->operands == OF_SELF)
        return deliver(l, apply(l->graph, call.function, operands[0]));
    if (op->operands == OF_SELF_TWICE)
        operands[1] = operands[0];
    else if (!read_float_operand(l, "other", &operands[!is_reversed]))
        return false;
    operands[1] = scaled(l->graph, operands[1], call.factor);
    return deliver(l, add_map(l->graph, call.function, operands, 2));
}

/* Without "other", max and min are reductions. A quotient that is rounded keeps its dtype. */
static bool shape_listed(const lowering *l, view *result)
{
    const elementwise_operator *op = &elementwise_operators[l->variant];
    if (elementwise_takes_other(op) && !arg_is_given(l, "other"))
        return false;
    if (op->dtypes == TAKES_FLOATS)
        return shape_of_floats(l, result);
    const bool fits = op->dtypes == GIVES_FLOATS && !arg_is_given(l, "rounding_mode")
                          ? shape_floating(l, result)
                          : shape_promoted(l, result);
    /* A square is a power of the integer 2. */
    if (op->operands == OF_SELF_TWICE && result->dtype == TCH_BOOL)
        result->dtype = TCH_INT64;
    return fits;
}

/* ---- Operators that only plans have kernels for ---- */

static bool lower_converted(lowering *l)
{
    view x;
    return read_first(l, &x) && deliver(l, apply_plain(l->graph, CPU_IDENTITY, x));
}

static bool lower_log_sigmoid(lowering *l)
{
    graph *g = l->graph;
    const cpu_function softplus = {CPU_SOFTPLUS, 1, 20};
    view x;
    return read_first(l, &x) &&
           deliver(l, apply_plain(g, CPU_NEG, apply(g, softplus, apply_plain(g, CPU_NEG, x))));
}

static bool lower_glu(lowering *l)
{
    view x;
    if (!read_first(l, &x))
        return false;
    int dim = wrap_dim(arg_int(l, "dim", -1), x.rank);
    int64_t half = x.shape[dim] / 2;
    view gate = apply_plain(l->graph, CPU_SIGMOID, view_narrow(x, dim, half, half));
    return deliver(l, combine(l->graph, CPU_MUL, view_narrow(x, dim, 0, half), gate));
}

static bool lower_prelu(lowering *l)
{
    view x;
    view slopes;
    if (!read_first(l, &x) || !read_float_operand(l, "weight", &slopes) || slopes.rank > x.rank)
        return false;
    return deliver(l, combine(l->graph, CPU_PRELU, x, per_channel(slopes, x.rank)));
}

static bool lower_addcmul(lowering *l)
{
    graph *g = l->graph;
    view x;
    view y;
    view z;
    if (!read_first(l, &x) || !read_float_operand(l, "tensor1", &y) ||
        !read_float_operand(l, "tensor2", &z))
        return false;
    return deliver(l, combine(g, CPU_ADD, x,
                              combine(g, l->variant, scaled(g, y, arg_real(l, "value", 1)), z)));
}

/* The exponents for which libtorch takes the same short cuts. */
static bool lower_power(lowering *l)
{
    graph *g = l->graph;
    double exponent = arg_real(l, "exponent", l->variant);
    view x;
    if (arg_list_length(l, "exponent") > 0 || !read_first(l, &x))
        return false;
    if (fabs(exponent) == 0.5)
        return deliver(l, apply_plain(g, exponent > 0 ? CPU_SQRT : CPU_RSQRT, x));
    if (exponent == -1)
        return deliver(l, combine(g, CPU_DIV, number(g, 1), x));
    if (exponent != 2 && exponent != 3 && exponent != -2)
        return false;
    view square = combine(g, CPU_MUL, x, x);
    if (exponent == -2)
        return deliver(l, combine(g, CPU_DIV, number(g, 1), square));
    return deliver(l, exponent == 2 ? square : combine(g, CPU_MUL, square, x));
}

static bool lower_where(lowering *l)
{
    view condition;
    view x;
    view y;
    return read_first(l, &condition) && read_float_operand(l, "self", &x) &&
           read_float_operand(l, "other", &y) && deliver(l, choose(l->graph, condition, x, y));
}

static bool lower_masked_fill(lowering *l)
{
    view x;
    view mask;
    view value;
    return read_first(l, &x) && read_float_operand(l, "mask", &mask) &&
           read_float_operand(l, "value", &value) && deliver(l, choose(l->graph, mask, value, x));
}

/* Without "other", `where` finds indices. */
static bool shape_where(const lowering *l, view *result)
{
    return arg_is_given(l, "other") && shape_promoted(l, result);
}

static bool shape_filled(const lowering *l, view *result)
{
    return shape_promoted(l, result) && arg_tensor(l, "mask").dtype == TCH_BOOL &&
           arg_tensor(l, "value").rank == 0;
}

static bool shape_prelu(const lowering *l, view *result)
{
    view slopes = arg_tensor(l, "weight");
    return shape_of_floats(l, result) && slopes.rank <= 1 &&
           (view_count(&slopes) == 1 || (result->rank > 1 && slopes.shape[0] == result->shape[1]));
}

static bool shape_glu(const lowering *l, view *result)
{
    int dim = shape_of_floats(l, result) ? arg_dim(l, "dim", -1, result->rank) : -1;
    if (dim < 0 || result->shape[dim] % 2 != 0)
        return false;
    result->shape[dim] /= 2;
    return true;
}

#define LISTED_RULE(name, other_names, ...) \
    {#name " " other_names, shape_listed, lower_listed, ELEMENTWISE_##name},

const lowering_rule elementwise_rules[] = {
    {"to type_as _to_copy", shape_converted, lower_converted, 0},
    {"log_sigmoid", shape_of_floats, lower_log_sigmoid, 0},
    {"glu", shape_glu, lower_glu, 0},
    {"prelu", shape_prelu, lower_prelu, 0},
    {"addcmul", shape_promoted, lower_addcmul, CPU_MUL},
    {"addcdiv", shape_floating, lower_addcmul, CPU_DIV},
    {"pow", shape_promoted, lower_power, 0},
    {"reciprocal", shape_floating, lower_power, -1},
    {"where", shape_where, lower_where, 0},
    {"masked_fill", shape_filled, lower_masked_fill, 0},
    ELEMENTWISE_OPERATORS(LISTED_RULE){0},
};
