/* Functions of single elements, with PyTorch's results for NaN and infinities. */
#ifndef CPU_ELEMENTWISE_H
#define CPU_ELEMENTWISE_H

#include "cpu/thread_pool.h"

/* x is the first operand, y the second and z the third. a and b are the function's constants. */
typedef enum {
    CPU_IDENTITY,
    CPU_RELU,
    CPU_CLAMP,      /* between a and b, which may be infinite */
    CPU_LEAKY_RELU, /* with the slope a */
    CPU_ELU,        /* x > 0 ? b x : a b (e^x - 1) */
    CPU_SIGMOID,
    CPU_TANH,
    CPU_SILU,
    CPU_GELU,
    CPU_GELU_TANH,
    CPU_MISH,
    CPU_SOFTPLUS, /* with beta a and threshold b */
    CPU_HARDSIGMOID,
    CPU_HARDSWISH,
    CPU_NEG,
    CPU_ABS,
    CPU_EXP,
    CPU_EXPM1,
    CPU_LOG,
    CPU_LOG1P,
    CPU_ERF,
    CPU_SIN,
    CPU_COS,
    CPU_SQRT,
    CPU_RSQRT,
    CPU_ROUND, /* ties go to the even neighbour */
    CPU_FLOOR,
    CPU_CEIL,
    CPU_TRUNC,
    CPU_ADD, /* the first of two operands */
    CPU_SUB,
    CPU_MUL,
    CPU_DIV,
    CPU_MAXIMUM,
    CPU_MINIMUM,
    CPU_EQUAL, /* a comparison gives 1 or 0 */
    CPU_UNEQUAL,
    CPU_LESS,
    CPU_AT_MOST,
    CPU_PRELU, /* x > 0 ? x : x y */
    CPU_WHERE, /* x != 0 ? y : z; the first of three operands */
    CPU_FUNCTION_COUNT
} cpu_function_kind;

typedef struct {
    cpu_function_kind kind;
    float a, b;
} cpu_function;

/* `stride` is 1, or 0 to repeat one number. */
typedef struct {
    const float *data;
    int64_t stride;
} cpu_operand;

/* `out` may be the same as an operand whose stride is 1. */
void cpu_apply(cpu_function function, const cpu_operand *operands, float *out, int64_t count);

const char *cpu_function_name(cpu_function_kind kind); /* "leaky_relu" */

#endif
