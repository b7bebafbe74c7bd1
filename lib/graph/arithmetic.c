#include "graph/arithmetic.h"

#include <math.h>

typedef enum {
    STRICT,      /* needs all of its operands */
    ASSOCIATIVE, /* the same, and takes any number */
    LAZY         /* may do without an operand but the first */
} evaluation;

struct arithmetic_function {
    const char *names;
    size_t operand_count;
    tch_scalar (*apply)(const tch_scalar *x);
    evaluation evaluation;
};

static double real(tch_scalar x)
{
    return x.kind == TCH_SCALAR_FLOAT ? x.real : (double)x.integer;
}

static bool are_whole(const tch_scalar *x)
{
    return x[0].kind != TCH_SCALAR_FLOAT && x[1].kind != TCH_SCALAR_FLOAT;
}

static tch_scalar rounded(tch_scalar x, double (*round_real)(double))
{
    if (x.kind != TCH_SCALAR_FLOAT)
        return TCH_INT(x.integer);
    double whole = round_real(x.real);
    return fabs(whole) < 0x1p63 ? TCH_INT((int64_t)whole)
           : isfinite(whole)    ? TCH_FLOAT(whole)
                                : TCH_NONE;
}

#define DEFINE(name, result)                    \
    static tch_scalar name(const tch_scalar *x) \
    {                                           \
        return result;                          \
    }

#define DEFINE_CHECKED(name, builtin, sign)                                 \
    static tch_scalar name(const tch_scalar *x)                             \
    {                                                                       \
        int64_t whole = 0;                                                  \
        return are_whole(x) && !builtin(x[0].integer, x[1].integer, &whole) \
                   ? TCH_INT(whole)                                         \
                   : TCH_FLOAT(real(x[0]) sign real(x[1]));                 \
    }

#define DEFINE_COMPARISON(name, sign) \
    DEFINE(name,                      \
           TCH_BOOL(are_whole(x) ? x[0].integer sign x[1].integer : real(x[0]) sign real(x[1])))

#define DEFINE_BITWISE(name, sign)                                                  \
    static tch_scalar name(const tch_scalar *x)                                     \
    {                                                                               \
        int64_t bits = x[0].integer sign x[1].integer;                              \
        bool is_truth = x[0].kind == TCH_SCALAR_BOOL && x[1].kind == x[0].kind;     \
        return is_truth ? TCH_BOOL(bits) : are_whole(x) ? TCH_INT(bits) : TCH_NONE; \
    }

DEFINE_CHECKED(add, __builtin_add_overflow, +)
DEFINE_CHECKED(subtract, __builtin_sub_overflow, -)
DEFINE_CHECKED(multiply, __builtin_mul_overflow, *)
DEFINE_COMPARISON(equal, ==)
DEFINE_COMPARISON(unequal, !=)
DEFINE_COMPARISON(less, <)
DEFINE_COMPARISON(at_most, <=)
DEFINE_COMPARISON(greater, >)
DEFINE_COMPARISON(at_least, >=)
DEFINE_BITWISE(bit_and, &)
DEFINE_BITWISE(bit_or, |)
DEFINE_BITWISE(bit_xor, ^)
DEFINE(same, x[0])
DEFINE(negate, multiply((tch_scalar[]){x[0], TCH_INT(-1)}))
DEFINE(absolute, signbit(real(x[0])) ? negate(x) : x[0])
DEFINE(divide, real(x[1]) != 0 ? TCH_FLOAT(real(x[0]) / real(x[1])) : TCH_NONE)
DEFINE(maximum, less(x).integer ? x[1] : x[0])
DEFINE(minimum, greater(x).integer ? x[1] : x[0])
DEFINE(to_float, TCH_FLOAT(real(x[0])))
DEFINE(round_to_zero, rounded(x[0], trunc))
DEFINE(round_down, rounded(x[0], floor))
DEFINE(round_up, rounded(x[0], ceil))
DEFINE(round_to_even, rounded(x[0], nearbyint))
DEFINE(square_root, real(x[0]) < 0 ? TCH_NONE : TCH_FLOAT(sqrt(real(x[0]))))
DEFINE(binary_logarithm, real(x[0]) <= 0 ? TCH_NONE : TCH_FLOAT(log2(real(x[0]))))
DEFINE(is_nan, TCH_BOOL(isnan(real(x[0]))))
DEFINE(logical_not, TCH_BOOL(!arithmetic_is_true(x[0])))
DEFINE(logical_and, arithmetic_is_true(x[0]) ? x[1] : x[0])
DEFINE(logical_or, arithmetic_is_true(x[0]) ? x[0] : x[1])
DEFINE(choose, arithmetic_is_true(x[0]) ? x[1] : x[2])

/* Unlike C's, the remainder has the sign of the divisor. */
static tch_scalar modulo(const tch_scalar *x)
{
    if (real(x[1]) == 0)
        return TCH_NONE;
    tch_scalar rest = !are_whole(x)        ? TCH_FLOAT(fmod(real(x[0]), real(x[1])))
                      : x[1].integer == -1 ? TCH_INT(0)
                                           : TCH_INT(x[0].integer % x[1].integer);
    bool has_wrong_sign = real(rest) != 0 && (real(rest) < 0) != (real(x[1]) < 0);
    return has_wrong_sign ? add((tch_scalar[]){rest, x[1]}) : rest;
}

static tch_scalar floor_divide(const tch_scalar *x)
{
    tch_scalar rest = modulo(x);
    if (rest.kind == TCH_SCALAR_NONE)
        return rest;
    if (!are_whole(x))
        return TCH_FLOAT(round((real(x[0]) - rest.real) / real(x[1])));
    if (x[1].integer == -1)
        return negate(x);
    return TCH_INT(x[0].integer / x[1].integer - (rest.integer != x[0].integer % x[1].integer));
}

static tch_scalar power(const tch_scalar *x)
{
    double estimate = pow(real(x[0]), real(x[1]));
    if (!isfinite(estimate))
        return TCH_NONE;
    if (!are_whole(x) || x[1].integer < 0 || fabs(estimate) >= 0x1p63)
        return TCH_FLOAT(estimate);
    /* The result fits, so it does not matter that a last, unused square may wrap. */
    uint64_t result = 1;
    uint64_t square = (uint64_t)x[0].integer;
    for (int64_t left = x[1].integer; left > 0; left /= 2, square *= square)
        result *= left % 2 != 0 ? square : 1;
    return TCH_INT(result);
}

static tch_scalar shift(const tch_scalar *x, tch_scalar (*scale)(const tch_scalar *))
{
    tch_scalar factor = power((tch_scalar[]){TCH_INT(2), x[1]});
    return are_whole(x) && factor.kind == TCH_SCALAR_INT ? scale((tch_scalar[]){x[0], factor})
                                                         : TCH_NONE;
}

DEFINE(shift_left, shift(x, multiply))
DEFINE(shift_right, shift(x, floor_divide))

/* The spellings are Python's operators, the targets of a graph's nodes, the functions that guards
 * call, and SymPy's classes. */
static const arithmetic_function functions[] = {
    {"+ _operator.add Add", 2, add, ASSOCIATIVE},
    {"- _operator.sub", 2, subtract, STRICT},
    {"* _operator.mul Mul", 2, multiply, ASSOCIATIVE},
    {"/ _operator.truediv IntTrueDiv FloatTrueDiv Rational", 2, divide, STRICT},
    {"// _operator.floordiv FloorDiv CleanDiv", 2, floor_divide, STRICT},
    {"% _operator.mod Mod PythonMod", 2, modulo, STRICT},
    {"** _operator.pow math.pow pow Pow PowByNatural FloatPow", 2, power, STRICT},
    {"<< _operator.lshift", 2, shift_left, STRICT},
    {">> _operator.rshift", 2, shift_right, STRICT},
    {"& _operator.and_ And", 2, bit_and, ASSOCIATIVE},
    {"| _operator.or_ Or", 2, bit_or, ASSOCIATIVE},
    {"^ _operator.xor", 2, bit_xor, STRICT},
    {"== _operator.eq Equality Eq", 2, equal, STRICT},
    {"!= _operator.ne Unequality Ne", 2, unequal, STRICT},
    {"< _operator.lt StrictLessThan", 2, less, STRICT},
    {"<= _operator.le LessThan", 2, at_most, STRICT},
    {"> _operator.gt StrictGreaterThan", 2, greater, STRICT},
    {">= _operator.ge GreaterThan", 2, at_least, STRICT},
    {"max torch.sym_max Max", 2, maximum, ASSOCIATIVE},
    {"min torch.sym_min Min", 2, minimum, ASSOCIATIVE},
    {"_operator.pos Integer Identity", 1, same, STRICT},
    {"_operator.neg", 1, negate, STRICT},
    {"abs _operator.abs Abs", 1, absolute, STRICT},
    {"float torch.sym_float ToFloat", 1, to_float, STRICT},
    {"int math.trunc torch.sym_int TruncToInt cast_symbool_to_symint_guardless", 1, round_to_zero,
     STRICT},
    {"math.floor floor FloorToInt", 1, round_down, STRICT},
    {"math.ceil ceiling CeilToInt", 1, round_up, STRICT},
    {"round RoundToInt", 1, round_to_even, STRICT},
    {"math.sqrt torch._sym_sqrt torch.sym_sqrt OpaqueUnaryFn_sqrt", 1, square_root, STRICT},
    {"math.log2 torch._sym_log2 OpaqueUnaryFn_log2", 1, binary_logarithm, STRICT},
    {"math.isnan", 1, is_nan, STRICT},
    {"not torch.sym_not Not", 1, logical_not, STRICT},
    {"and", 2, logical_and, LAZY},
    {"or", 2, logical_or, LAZY},
    {"if torch.sym_ite Where", 3, choose, LAZY},
};

const arithmetic_function *arithmetic_find(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (is_among_words(functions[i].names, name, length))
            return &functions[i];
    }
    return NULL;
}

const char *arithmetic_spellings(const arithmetic_function *function)
{
    return function->names;
}

size_t arithmetic_operand_count(const arithmetic_function *function)
{
    return function->operand_count;
}

bool arithmetic_is_associative(const arithmetic_function *function)
{
    return function->evaluation == ASSOCIATIVE;
}

tch_scalar arithmetic_apply(const arithmetic_function *function, const tch_scalar *operands)
{
    size_t needed = function->evaluation == LAZY ? 1 : function->operand_count;
    for (size_t i = 0; i < needed; i++) {
        if (operands[i].kind == TCH_SCALAR_NONE || operands[i].kind == TCH_SCALAR_COMPLEX)
            return TCH_NONE;
    }
    return function->apply(operands);
}
