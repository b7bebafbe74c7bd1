/* Elementwise operators in any dtype. Each row gives its formula after its names. */
#include <float.h>
#include <math.h>

#include "plan/lower/halves.h"

/* A variant is the text that an argument must have for the row to apply. */
typedef enum {
    ALWAYS,
    IF_UNROUNDED,
    IF_FLOORED,
    IF_TRUNCATED,
    IF_EXACT,
    IF_TANH
} condition;

static const char *const conditions[][2] = {
    [ALWAYS] = {"", ""},
    [IF_UNROUNDED] = {"rounding_mode", ""},
    [IF_FLOORED] = {"rounding_mode", "floor"},
    [IF_TRUNCATED] = {"rounding_mode", "trunc"},
    [IF_EXACT] = {"approximate", "none"},
    [IF_TANH] = {"approximate", "tanh"},
};

static const struct {
    const char *name;
    double value;
} constants[] = {{"INF", INFINITY},
                 {"PI", M_PI},
                 {"SQRT_HALF", M_SQRT1_2},
                 {"GELU_CUBE", 0.044715},
                 {"SELU_SCALE", 1.0507009873554805},
                 {"SELU_ALPHA", 1.6732632423543772}};

static bool holds(tch_dtype dtype, int64_t value)
{
    int64_t most = dtype == TCH_BOOL    ? 1
                   : dtype == TCH_UINT8 ? UINT8_MAX
                                        : INT64_MAX >> (64 - 8 * tch_dtype_size(dtype));
    return value <= most && value >= (dtype == TCH_BOOL || dtype == TCH_UINT8 ? 0 : -most - 1);
}

/* A comparison or a truncation would show the bits that a half lacks, so its operands lose them. */
static view as_held_in(const lowering *l, view v)
{
    const tch_dtype recorded = common_dtype(&(lowering){l->graph, l->recorded, .call = l->call});
    return is_half(recorded) && !is_full_float(recorded_result(l, 0)->dtype)
               ? widen(l->graph, cast(l->graph, v, recorded))
               : v;
}

/* A tensor or a number, as the dtype that the call computes in would hold it. */
static view read_operand(const formula *f, const char *name)
{
    const lowering *l = f->context;
    for (size_t i = 0; name[0] <= 'Z' && i < COUNT_OF(constants); i++) {
        if (strcmp(name, constants[i].name) == 0)
            return is_full_float(f->dtype) ? number_for(f->graph, constants[i].value, f->dtype)
                                           : (view){0};
    }
    view v = arg_tensor(l, name);
    if (v.buffer != NULL && !cpu_numbers_take(v.dtype))
        return (view){0};
    if (strcmp(name, "condition") == 0 || strcmp(name, "mask") == 0)
        return v.dtype == TCH_BOOL || v.dtype == TCH_UINT8 ? v : (view){0};
    if (v.buffer != NULL)
        return cast(f->graph, as_held_in(l, v), f->dtype);
    const tch_scalar given = arg_number_at(l, name, 0);
    if (given.kind == TCH_SCALAR_NONE || given.kind == TCH_SCALAR_COMPLEX)
        return (view){0};
    if (is_full_float(f->dtype))
        return as_held_in(l, number_for(f->graph, scalar_real(given), f->dtype));
    return given.kind != TCH_SCALAR_FLOAT && holds(f->dtype, given.integer)
               ? integer(f->graph, given.integer)
           : is_among_words("value min_val max_val", name, strlen(name))
               ? constant_number(f->graph, given, f->dtype)
               : (view){0};
}

static bool can_skip(const formula *f, const char *name)
{
    const lowering *l = f->context;
    return !arg_is_given(l, name) || (strcmp(name, "alpha") == 0 && arg_real(l, name, 0) == 1);
}

static bool lower_formula(lowering *l)
{
    const tch_dtype result = recorded_result(l, 0)->dtype;
    const tch_dtype dtype = l->rule->shape == shape_compared ? common_dtype(l) : result;
    const char *const *wanted = conditions[l->variant];
    if (!cpu_numbers_take(dtype) || !arg_is_text(l, wanted[0], wanted[1]))
        return false;
    const bool is_large = is_better_left(l, (double)view_count(recorded_result(l, 0)));
    const view made =
        formula_evaluate(&(formula){l->graph, dtype, l, read_operand, can_skip, is_large},
                         strchr(l->rule->names, '=') + 1);
    /* The operands that a formula has need not span the result. */
    view whole = *recorded_result(l, 0);
    return made.buffer != NULL && broadcast(&whole, &made) &&
           ints_equal(view_shape(&whole), view_shape(recorded_result(l, 0))) &&
           deliver(l, cast(l->graph, view_expand_as(made, &whole), result));
}

static bool shape_with_other(const lowering *l, view *result)
{
    return arg_is_given(l, "other") && shape_promoted(l, result);
}

/* Integers are finite, whatever they would be as floats. */
static bool lower_integer_test(lowering *l)
{
    const view *result = recorded_result(l, 0);
    return dtype_family_of(arg_first(l).dtype) < DTYPE_REAL &&
           deliver(
               l, view_expand_as(constant_number(l->graph, TCH_INT(l->variant), TCH_BOOL), result));
}

static bool lower_nan_to_num(lowering *l)
{
    graph *g = l->graph;
    view x = arg_first(l);
    if (!is_full_float(x.dtype))
        return dtype_family_of(x.dtype) < DTYPE_REAL && deliver(l, x);
    const tch_dtype held = l->recorded->views[0].dtype;
    const double largest = held == TCH_FLOAT64    ? DBL_MAX
                           : held == TCH_BFLOAT16 ? 0x1.FEp127
                           : held == TCH_FLOAT16  ? 65504
                                                  : FLT_MAX;
    const char *const names[] = {"posinf", "neginf"};
    view made =
        EVALUATE(g, "where(ne(x, x), y, x)", x, number_for(g, arg_real(l, "nan", 0), x.dtype));
    for (int i = 0, sign = 1; i < 2; i++, sign = -1) {
        const view is_infinite =
            EVALUATE(g, "where(eq(x, y), 1, 0)", x, number_for(g, sign * HUGE_VAL, x.dtype));
        made = EVALUATE(g, "where(y, z, x)", made, is_infinite,
                        number_for(g, arg_real(l, names[i], sign * largest), x.dtype));
    }
    return deliver(l, made);
}

#define PROMOTED(text)                              \
    {                                               \
        text, shape_promoted, lower_formula, ALWAYS \
    }
#define FLOATING(text)                              \
    {                                               \
        text, shape_floating, lower_formula, ALWAYS \
    }
#define COMPARED(text)                              \
    {                                               \
        text, shape_compared, lower_formula, ALWAYS \
    }
#define OF_REALS(text)                              \
    {                                               \
        text, shape_of_reals, lower_formula, ALWAYS \
    }
#define HELD_BY_EPS "where(lt(self, eps), eps, min(self, sub(1, eps)))"
#define SHAPED_ELSEWHERE(text)            \
    {                                     \
        text, NULL, lower_formula, ALWAYS \
    }

/* clang-format off */
const lowering_rule formula_rules[] = {
    SHAPED_ELSEWHERE("to type_as _to_copy = self"),
    SHAPED_ELSEWHERE("where = where(condition, self, other)"),
    SHAPED_ELSEWHERE("masked_fill = where(mask, value, self)"),

    PROMOTED("add = add(self, mul(other, alpha?))"),
    PROMOTED("sub subtract = sub(self, mul(other, alpha?))"),
    PROMOTED("rsub = sub(other, mul(self, alpha?))"),
    PROMOTED("mul multiply = mul(self, other)"),
    SHAPED_ELSEWHERE("square = mul(self, self)"),
    PROMOTED("neg negative = mul(self, -1)"),
    PROMOTED("abs absolute = abs(self)"),
    PROMOTED("sign sgn = sub(lt(0, self), lt(self, 0))"),
    PROMOTED("pow = pow(self, exponent)"),
    PROMOTED("addcmul = add(self, mul(mul(tensor1, value?), tensor2))"),
    FLOATING("addcdiv = add(self, div(mul(tensor1, value?), tensor2))"),
    {"div divide true_divide = div(self, other)", NULL, lower_formula, IF_UNROUNDED},
    {"div divide = floor_divide(self, other)", NULL, lower_formula, IF_FLOORED},
    {"div divide = trunc(div(self, other))", NULL, lower_formula, IF_TRUNCATED},
    PROMOTED("floor_divide = floor_divide(self, other)"),
    PROMOTED("remainder = remainder(self, other)"),
    PROMOTED("fmod = fmod(self, other)"),
    {"minimum min = min(self, other)", shape_with_other, lower_formula, ALWAYS},
    {"maximum max = max(self, other)", shape_with_other, lower_formula, ALWAYS},
    PROMOTED("clamp clip clamp_min clamp_max = min(max(self, min?), max?)"),
    PROMOTED("floor = floor(self)"),
    PROMOTED("ceil = ceil(self)"),
    PROMOTED("trunc fix = trunc(self)"),
    OF_REALS("round = div(rint(mul(self, pow(10, decimals))), pow(10, decimals))"),
    PROMOTED("round = rint(self)"),
    OF_REALS("frac = sub(self, trunc(self))"),
    FLOATING("lerp = add(self, mul(weight, sub(end, self)))"),

    PROMOTED("bitwise_and __and__ __iand__ = and(self, other)"),
    PROMOTED("bitwise_or __or__ __ior__ = or(self, other)"),
    PROMOTED("bitwise_xor __xor__ __ixor__ = xor(self, other)"),
    PROMOTED("bitwise_not = xor(self, -1)"),
    PROMOTED("bitwise_left_shift __lshift__ = shift_left(self, other)"),
    PROMOTED("bitwise_right_shift __rshift__ = shift_right(self, other)"),

    COMPARED("eq = eq(self, other)"),
    COMPARED("ne not_equal = ne(self, other)"),
    COMPARED("lt less = lt(self, other)"),
    COMPARED("le less_equal = le(self, other)"),
    COMPARED("gt greater = lt(other, self)"),
    COMPARED("ge greater_equal = le(other, self)"),
    COMPARED("logical_not = eq(self, 0)"),
    COMPARED("logical_and = and(ne(self, 0), ne(other, 0))"),
    COMPARED("logical_or = or(ne(self, 0), ne(other, 0))"),
    COMPARED("logical_xor = xor(ne(self, 0), ne(other, 0))"),
    COMPARED("isnan = ne(self, self)"),
    COMPARED("isinf = eq(abs(self), INF)"),
    COMPARED("isposinf = eq(self, INF)"),
    COMPARED("isneginf = eq(mul(self, -1), INF)"),
    COMPARED("isfinite = lt(abs(self), INF)"),
    {"isinf isposinf isneginf", NULL, lower_integer_test, false},
    {"isfinite", NULL, lower_integer_test, true},
    {"nan_to_num", shape_of_first, lower_nan_to_num, 0},

    FLOATING("reciprocal = div(1, self)"),
    FLOATING("sqrt = sqrt(self)"),
    FLOATING("rsqrt = div(1, sqrt(self))"),
    FLOATING("exp = exp(self)"),
    FLOATING("exp2 = exp2(self)"),
    FLOATING("expm1 special_expm1 = expm1(self)"),
    FLOATING("log = log(self)"),
    FLOATING("log2 = log2(self)"),
    FLOATING("log10 = log10(self)"),
    FLOATING("log1p special_log1p = log1p(self)"),
    FLOATING("logaddexp = where(eq(self, other), add(self, log(2)), "
             "add(max(self, other), log1p(exp(mul(abs(sub(self, other)), -1)))))"),
    FLOATING("xlogy = where(and(eq(self, 0), eq(other, other)), 0, mul(self, log(other)))"),
    FLOATING("sin = sin(self)"),
    FLOATING("cos = cos(self)"),
    FLOATING("tan = tan(self)"),
    FLOATING("asin arcsin = asin(self)"),
    FLOATING("acos arccos = acos(self)"),
    FLOATING("atan arctan = atan(self)"),
    FLOATING("atan2 arctan2 = atan2(self, other)"),
    FLOATING("sinh = sinh(self)"),
    FLOATING("cosh = cosh(self)"),
    FLOATING("tanh = tanh(self)"),
    FLOATING("asinh arcsinh = asinh(self)"),
    FLOATING("acosh arccosh = acosh(self)"),
    FLOATING("atanh arctanh = atanh(self)"),
    FLOATING("sinc = where(eq(self, 0), 1, div(sin(mul(self, PI)), mul(self, PI)))"),
    FLOATING("deg2rad = mul(self, div(PI, 180))"),
    FLOATING("rad2deg = mul(self, div(180, PI))"),
    FLOATING("erf special_erf = erf(self)"),
    FLOATING("erfc special_erfc = erfc(self)"),
    FLOATING("hypot = hypot(self, other)"),
    FLOATING("copysign = copysign(self, other)"),
    FLOATING("sigmoid special_expit = div(1, add(exp(mul(self, -1)), 1))"),
    FLOATING("logit = log(div(" HELD_BY_EPS ", sub(1, " HELD_BY_EPS ")))"),
    FLOATING("logit = log(div(self, sub(1, self)))"),

    PROMOTED("relu = max(self, 0)"),
    PROMOTED("relu6 = min(max(self, 0), 6)"),
    PROMOTED("hardtanh = min(max(self, min_val), max_val)"),
    PROMOTED("threshold = where(le(self, threshold), value, self)"),
    OF_REALS("leaky_relu = where(lt(0, self), self, mul(self, negative_slope))"),
    OF_REALS("elu = mul(scale, where(le(self, 0), mul(expm1(mul(self, input_scale)), alpha), self))"),
    OF_REALS("celu = where(le(self, 0), mul(expm1(div(self, alpha?)), alpha?), self)"),
    OF_REALS("silu = div(self, add(exp(mul(self, -1)), 1))"),
    OF_REALS("selu = mul(SELU_SCALE, where(le(self, 0), mul(expm1(self), SELU_ALPHA), self))"),
    OF_REALS("mish = mul(self, tanh(log1p(exp(self))))"),
    OF_REALS("softplus = where(lt(threshold, mul(self, beta)), self, "
             "div(log1p(exp(mul(self, beta))), beta))"),
    OF_REALS("log_sigmoid = sub(min(self, 0), log1p(exp(mul(abs(self), -1))))"),
    OF_REALS("hardsigmoid = div(min(max(add(self, 3), 0), 6), 6)"),
    OF_REALS("hardswish = div(mul(self, min(max(add(self, 3), 0), 6)), 6)"),
    OF_REALS("hardshrink = where(le(abs(self), lambd), 0, self)"),
    OF_REALS("softshrink = sub(self, min(max(self, mul(lambd, -1)), lambd))"),
    {"gelu = mul(div(self, 2), add(erf(mul(self, SQRT_HALF)), 1))",
     shape_of_reals, lower_formula, IF_EXACT},
    {"gelu = mul(div(self, 2), "
     "add(tanh(mul(sqrt(div(2, PI)), add(self, mul(pow(self, 3), GELU_CUBE)))), 1))",
     NULL, lower_formula, IF_TANH},

    /* These have no kernel, but with a shape they are steps of a schedule. */
    {"digamma erfinv i0 lgamma", shape_floating, NULL, 0},
    {"logcumsumexp", shape_of_reals, NULL, 0},
    {0},
};
/* clang-format on */
