/* Elementwise operators. Each function is a node of its own until pass_fuse. */
#include <math.h>

#include "cpu/integers.h"
#include "plan/kernels/map.h"
#include "plan/lower/lower.h"

view number(graph *g, double x)
{
    float rounded = (float)x;
    return graph_constant(g, tch_tensor_from_data(g->scope, &rounded, sizeof rounded, TCH_FLOAT32,
                                                  (tch_ints){(int64_t[1]){0}, 0}));
}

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
    if (v->buffer != NULL && !map_reads(v->dtype) && cpu_integers_take(v->dtype))
        *v = cast(g, *v, TCH_INT32);
    return v->buffer != NULL && map_reads(v->dtype);
}

static bool read_first(const lowering *l, view *v)
{
    return read_float_operand(l, l->call->arguments[0].name, v);
}

static bool deliver_applied(const lowering *l, cpu_function_kind kind, double a, double b)
{
    view x;
    return read_first(l, &x) &&
           deliver(l, apply(l->graph, (cpu_function){kind, (float)a, (float)b}, x));
}

static bool lower_unary(lowering *l)
{
    return deliver_applied(l, l->variant, 0, 0);
}

static bool lower_gelu(lowering *l)
{
    return deliver_applied(l, arg_is_text(l, "approximate", "tanh") ? CPU_GELU_TANH : CPU_GELU, 0,
                           0);
}

static bool lower_leaky_relu(lowering *l)
{
    return deliver_applied(l, CPU_LEAKY_RELU, arg_real(l, "negative_slope", 0), 0);
}

static bool lower_softplus(lowering *l)
{
    return deliver_applied(l, CPU_SOFTPLUS, arg_real(l, "beta", 1), arg_real(l, "threshold", 0));
}

static bool lower_elu(lowering *l)
{
    return arg_real(l, "input_scale", 1) == 1 &&
           deliver_applied(l, CPU_ELU, arg_real(l, "alpha", 1), arg_real(l, "scale", 1));
}

static bool lower_celu(lowering *l)
{
    return arg_real(l, "alpha", 1) == 1 && lower_elu(l);
}

static bool lower_selu(lowering *l)
{
    return deliver_applied(l, CPU_ELU, 1.6732632423543772, 1.0507009873554805);
}

static bool lower_relu6(lowering *l)
{
    return deliver_applied(l, CPU_CLAMP, 0, 6);
}

static bool lower_clamp(lowering *l)
{
    double low = arg_real(l, "min", arg_real(l, "min_val", -INFINITY));
    double high = arg_real(l, "max", arg_real(l, "max_val", INFINITY));
    bool has_tensor_bound = arg_list_length(l, "min") + arg_list_length(l, "max") > 0;
    return !has_tensor_bound && low <= high && deliver_applied(l, CPU_CLAMP, low, high);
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

view scaled(graph *g, view x, double factor)
{
    return factor != 1 ? combine(g, CPU_MUL, x, number(g, factor)) : x;
}

static bool lower_binary(lowering *l)
{
    view x;
    view y;
    return !arg_is_given(l, "rounding_mode") && read_first(l, &x) &&
           read_float_operand(l, "other", &y) &&
           deliver(l,
                   combine(l->graph, l->variant, x, scaled(l->graph, y, arg_real(l, "alpha", 1))));
}

static bool lower_rsub(lowering *l)
{
    view x;
    view y;
    return read_first(l, &x) && read_float_operand(l, "other", &y) &&
           deliver(l, combine(l->graph, CPU_SUB, y, scaled(l->graph, x, arg_real(l, "alpha", 1))));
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
    if (!read_first(l, &x) || arg_list_length(l, "exponent") > 0)
        return false;
    if (fabs(exponent) == 0.5)
        return deliver(l, apply_plain(g, exponent > 0 ? CPU_SQRT : CPU_RSQRT, x));
    if (exponent == -1)
        return deliver(l, combine(g, CPU_DIV, number(g, 1), x));
    if (exponent != 2 && exponent != 3)
        return false;
    view square = combine(g, CPU_MUL, x, x);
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

static bool shape_quotient(const lowering *l, view *result)
{
    return arg_is_given(l, "rounding_mode") ? shape_promoted(l, result) : shape_floating(l, result);
}

/* Without "other", max and min are reductions, and `where` finds indices. */
static bool shape_of_pair(const lowering *l, view *result)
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

const lowering_rule elementwise_rules[] = {
    {"relu", shape_promoted, lower_unary, CPU_RELU},
    {"sigmoid", shape_floating, lower_unary, CPU_SIGMOID},
    {"tanh", shape_floating, lower_unary, CPU_TANH},
    {"silu", shape_of_floats, lower_unary, CPU_SILU},
    {"mish", shape_of_floats, lower_unary, CPU_MISH},
    {"hardsigmoid", shape_of_floats, lower_unary, CPU_HARDSIGMOID},
    {"hardswish", shape_of_floats, lower_unary, CPU_HARDSWISH},
    {"neg negative", shape_promoted, lower_unary, CPU_NEG},
    {"abs absolute", shape_promoted, lower_unary, CPU_ABS},
    {"exp", shape_floating, lower_unary, CPU_EXP},
    {"log", shape_floating, lower_unary, CPU_LOG},
    {"erf", shape_floating, lower_unary, CPU_ERF},
    {"sin", shape_floating, lower_unary, CPU_SIN},
    {"cos", shape_floating, lower_unary, CPU_COS},
    {"sqrt", shape_floating, lower_unary, CPU_SQRT},
    {"rsqrt", shape_floating, lower_unary, CPU_RSQRT},
    {"to type_as _to_copy", shape_converted, lower_unary, CPU_IDENTITY},
    {"gelu", shape_of_floats, lower_gelu, 0},
    {"leaky_relu", shape_of_floats, lower_leaky_relu, 0},
    {"softplus", shape_of_floats, lower_softplus, 0},
    {"elu", shape_of_floats, lower_elu, 0},
    {"celu", shape_of_floats, lower_celu, 0},
    {"selu", shape_of_floats, lower_selu, 0},
    {"relu6", shape_of_floats, lower_relu6, 0},
    {"clamp clip clamp_min clamp_max hardtanh", shape_promoted, lower_clamp, 0},
    {"log_sigmoid", shape_of_floats, lower_log_sigmoid, 0},
    {"glu", shape_glu, lower_glu, 0},
    {"prelu", shape_prelu, lower_prelu, 0},
    {"add", shape_promoted, lower_binary, CPU_ADD},
    {"sub subtract", shape_promoted, lower_binary, CPU_SUB},
    {"mul multiply", shape_promoted, lower_binary, CPU_MUL},
    {"div divide true_divide", shape_quotient, lower_binary, CPU_DIV},
    {"maximum max", shape_of_pair, lower_binary, CPU_MAXIMUM},
    {"minimum min", shape_of_pair, lower_binary, CPU_MINIMUM},
    {"rsub", shape_promoted, lower_rsub, 0},
    {"addcmul", shape_promoted, lower_addcmul, CPU_MUL},
    {"addcdiv", shape_floating, lower_addcmul, CPU_DIV},
    {"pow", shape_promoted, lower_power, 0},
    {"square", shape_promoted, lower_power, 2},
    {"reciprocal", shape_floating, lower_power, -1},
    {"where", shape_of_pair, lower_where, 0},
    {"masked_fill", shape_filled, lower_masked_fill, 0},
    {"tan asin acos atan atan2 sinh cosh exp2 expm1 log2 log10 log1p erfc", shape_floating, NULL,
     0},
    {"floor ceil round trunc sign", shape_promoted, NULL, 0},
    {"threshold hardshrink softshrink", shape_of_floats, NULL, 0},
    {"isnan isinf isfinite", shape_compared, NULL, 0},
    {0},
};
