/* The table of PyTorch's operators that are one elementwise function. Small eager calls and plans
 * both read it, so a new row serves both. */
#ifndef CPU_OPERATORS_H
#define CPU_OPERATORS_H

#include <math.h>

#include "cpu/elementwise.h"

/* The operands of the function, by the names of the operator's parameters. */
typedef enum {
    OF_SELF,
    OF_SELF_TWICE,
    OF_SELF_AND_OTHER,
    OF_OTHER_AND_SELF
} elementwise_operands;

typedef enum {
    GIVES_COMMON_DTYPE,
    GIVES_FLOATS, /* for integers too */
    TAKES_FLOATS  /* and nothing else */
} elementwise_dtypes;

/* What a parameter that follows the operands does. */
typedef enum {
    SETS_A, /* the function's constant */
    SETS_B,
    SCALES_SECOND_OPERAND,
    APPROXIMATES_GELU,
    MUST_BE_ONE, /* no kernel is for any other value */
    MUST_BE_NONE
} elementwise_role;

enum {
    ELEMENTWISE_MAX_PARAMETERS = 3
};

typedef struct {
    const char *names; /* apart by spaces; each also stands for its in-place and `out` forms */
    elementwise_operands operands;
    elementwise_dtypes dtypes;
    cpu_function function;  /* with the constants that hold if no argument sets them */
    bool is_only_for_plans; /* an eager call goes to libtorch, and gets its very bits */
    struct {
        const char *name; /* NULL after the last */
        elementwise_role role;
    } parameters[ELEMENTWISE_MAX_PARAMETERS]; /* in the order of the schema */
} elementwise_operator;

#define WITH_CONSTANTS(first, second) .function.a = (first), .function.b = (second)
#define WITH_PARAMETERS(...) .parameters = {__VA_ARGS__}
#define WITH_ALPHA WITH_PARAMETERS({"alpha", SCALES_SECOND_OPERAND})
#define WITHOUT_BOUNDS WITH_CONSTANTS(-INFINITY, INFINITY)

/* X(name, its other names, operands, dtypes, the kind of function, any further members) */
#define ELEMENTWISE_OPERATORS(X)                                                           \
    X(add, "", OF_SELF_AND_OTHER, GIVES_COMMON_DTYPE, CPU_ADD, WITH_ALPHA)                 \
    X(sub, "subtract", OF_SELF_AND_OTHER, GIVES_COMMON_DTYPE, CPU_SUB, WITH_ALPHA)         \
    X(rsub, "", OF_OTHER_AND_SELF, GIVES_COMMON_DTYPE, CPU_SUB, WITH_ALPHA)                \
    X(mul, "multiply", OF_SELF_AND_OTHER, GIVES_COMMON_DTYPE, CPU_MUL)                     \
    X(div, "divide true_divide", OF_SELF_AND_OTHER, GIVES_FLOATS, CPU_DIV,                 \
      WITH_PARAMETERS({"rounding_mode", MUST_BE_NONE}))                                    \
    X(maximum, "max", OF_SELF_AND_OTHER, GIVES_COMMON_DTYPE, CPU_MAXIMUM)                  \
    X(minimum, "min", OF_SELF_AND_OTHER, GIVES_COMMON_DTYPE, CPU_MINIMUM)                  \
    X(square, "", OF_SELF_TWICE, GIVES_COMMON_DTYPE, CPU_MUL)                              \
    X(clone, "", OF_SELF, GIVES_COMMON_DTYPE, CPU_IDENTITY,                                \
      WITH_PARAMETERS({"memory_format", MUST_BE_NONE}))                                    \
    X(neg, "negative", OF_SELF, GIVES_COMMON_DTYPE, CPU_NEG)                               \
    X(abs, "absolute", OF_SELF, GIVES_COMMON_DTYPE, CPU_ABS)                               \
    X(exp, "", OF_SELF, GIVES_FLOATS, CPU_EXP)                                             \
    X(log, "", OF_SELF, GIVES_FLOATS, CPU_LOG)                                             \
    X(erf, "", OF_SELF, GIVES_FLOATS, CPU_ERF)                                             \
    X(sin, "", OF_SELF, GIVES_FLOATS, CPU_SIN, .is_only_for_plans = true)                  \
    X(cos, "", OF_SELF, GIVES_FLOATS, CPU_COS, .is_only_for_plans = true)                  \
    X(sqrt, "", OF_SELF, GIVES_FLOATS, CPU_SQRT)                                           \
    X(rsqrt, "", OF_SELF, GIVES_FLOATS, CPU_RSQRT)                                         \
    X(clamp, "clip", OF_SELF, GIVES_COMMON_DTYPE, CPU_CLAMP, WITHOUT_BOUNDS,               \
      WITH_PARAMETERS({"min", SETS_A}, {"max", SETS_B}))                                   \
    X(clamp_min, "", OF_SELF, GIVES_COMMON_DTYPE, CPU_CLAMP, WITHOUT_BOUNDS,               \
      WITH_PARAMETERS({"min", SETS_A}))                                                    \
    X(clamp_max, "", OF_SELF, GIVES_COMMON_DTYPE, CPU_CLAMP, WITHOUT_BOUNDS,               \
      WITH_PARAMETERS({"max", SETS_B}))                                                    \
    X(hardtanh, "", OF_SELF, GIVES_COMMON_DTYPE, CPU_CLAMP, WITH_CONSTANTS(-1, 1),         \
      WITH_PARAMETERS({"min_val", SETS_A}, {"max_val", SETS_B}))                           \
    X(relu, "", OF_SELF, GIVES_COMMON_DTYPE, CPU_RELU)                                     \
    X(relu6, "", OF_SELF, TAKES_FLOATS, CPU_CLAMP, WITH_CONSTANTS(0, 6))                   \
    X(leaky_relu, "", OF_SELF, TAKES_FLOATS, CPU_LEAKY_RELU, WITH_CONSTANTS(0.01F, 0),     \
      WITH_PARAMETERS({"negative_slope", SETS_A}))                                         \
    X(elu, "", OF_SELF, TAKES_FLOATS, CPU_ELU, WITH_CONSTANTS(1, 1),                       \
      WITH_PARAMETERS({"alpha", SETS_A}, {"scale", SETS_B}, {"input_scale", MUST_BE_ONE})) \
    X(celu, "", OF_SELF, TAKES_FLOATS, CPU_ELU, WITH_CONSTANTS(1, 1),                      \
      WITH_PARAMETERS({"alpha", MUST_BE_ONE}), .is_only_for_plans = true)                  \
    X(selu, "", OF_SELF, TAKES_FLOATS, CPU_ELU, WITH_CONSTANTS(1.67326324F, 1.05070099F))  \
    X(sigmoid, "", OF_SELF, GIVES_FLOATS, CPU_SIGMOID)                                     \
    X(tanh, "", OF_SELF, GIVES_FLOATS, CPU_TANH)                                           \
    X(silu, "", OF_SELF, TAKES_FLOATS, CPU_SILU)                                           \
    X(gelu, "", OF_SELF, TAKES_FLOATS, CPU_GELU,                                           \
      WITH_PARAMETERS({"approximate", APPROXIMATES_GELU}))                                 \
    X(mish, "", OF_SELF, TAKES_FLOATS, CPU_MISH)                                           \
    X(softplus, "", OF_SELF, TAKES_FLOATS, CPU_SOFTPLUS, WITH_CONSTANTS(1, 20),            \
      WITH_PARAMETERS({"beta", SETS_A}, {"threshold", SETS_B}))                            \
    X(hardsigmoid, "", OF_SELF, TAKES_FLOATS, CPU_HARDSIGMOID)                             \
    X(hardswish, "", OF_SELF, TAKES_FLOATS, CPU_HARDSWISH)

/* X(name, its other names, C's relation) */
#define COMPARISON_OPERATORS(X) \
    X(eq, "", ==)               \
    X(ne, "not_equal", !=)      \
    X(lt, "less", <)            \
    X(le, "less_equal", <=)     \
    X(gt, "greater", >)         \
    X(ge, "greater_equal", >=)

#define ELEMENTWISE_POSITION(name, ...) ELEMENTWISE_##name,
enum {
    ELEMENTWISE_OPERATORS(ELEMENTWISE_POSITION) ELEMENTWISE_OPERATOR_COUNT
};

extern const elementwise_operator elementwise_operators[ELEMENTWISE_OPERATOR_COUNT];

static inline bool elementwise_takes_other(const elementwise_operator *op)
{
    return op->operands >= OF_SELF_AND_OTHER;
}

/* ---- Reading a call's arguments. Each is false if libtorch must deal with the call. ---- */

/* It starts as the row's function, with a factor of 1. An argument that is None changes nothing. */
typedef struct {
    cpu_function function;
    float factor; /* for the second operand */
    bool has_number;
} elementwise_call;

static inline bool elementwise_take_number(elementwise_call *call, elementwise_role role,
                                           float number)
{
    call->has_number = true;
    if (role == SCALES_SECOND_OPERAND)
        call->factor = number;
    else if (role == SETS_A)
        call->function.a = number;
    else if (role == SETS_B)
        call->function.b = number;
    else
        return role == MUST_BE_ONE && number == 1;
    return true;
}

static inline bool elementwise_take_text(elementwise_call *call, elementwise_role role,
                                         const char *text, size_t length)
{
    if (role != APPROXIMATES_GELU || length != strlen("tanh"))
        return false;
    call->function.kind = memcmp(text, "tanh", length) == 0 ? CPU_GELU_TANH : CPU_GELU;
    return call->function.kind == CPU_GELU_TANH || memcmp(text, "none", length) == 0;
}

/* After the last argument. libtorch refuses a clamp that is given no bound. */
static inline bool elementwise_is_valid(const elementwise_call *call)
{
    const cpu_function *f = &call->function;
    return f->kind != CPU_CLAMP || (f->a <= f->b && (call->has_number || isfinite(f->a)));
}

#endif
