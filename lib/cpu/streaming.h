/* Each variant's part of the kernels that need no packing: elementwise.h, rows.h, pool.h,
 * resample.h and copy.h. */
#ifndef CPU_STREAMING_H
#define CPU_STREAMING_H

#include "cpu/elementwise.h"
#include "cpu/variant.h"

#define CPU_FUNCTIONS(X)        \
    X(IDENTITY, identity)       \
    X(RELU, relu)               \
    X(CLAMP, clamp)             \
    X(LEAKY_RELU, leaky_relu)   \
    X(ELU, elu)                 \
    X(SIGMOID, sigmoid)         \
    X(TANH, tanh)               \
    X(SILU, silu)               \
    X(GELU, gelu)               \
    X(GELU_TANH, gelu_tanh)     \
    X(MISH, mish)               \
    X(SOFTPLUS, softplus)       \
    X(HARDSIGMOID, hardsigmoid) \
    X(HARDSWISH, hardswish)     \
    X(NEG, neg)                 \
    X(ABS, abs)                 \
    X(EXP, exp)                 \
    X(EXPM1, expm1)             \
    X(LOG1P, log1p)             \
    X(LOG, log)                 \
    X(ERF, erf)                 \
    X(SIN, sin)                 \
    X(COS, cos)                 \
    X(SQRT, sqrt)               \
    X(RSQRT, rsqrt)             \
    X(ROUND, round)             \
    X(FLOOR, floor)             \
    X(CEIL, ceil)               \
    X(TRUNC, trunc)             \
    X(ADD, add)                 \
    X(SUB, sub)                 \
    X(MUL, mul)                 \
    X(DIV, div)                 \
    X(MAXIMUM, maximum)         \
    X(MINIMUM, minimum)         \
    X(EQUAL, equal)             \
    X(UNEQUAL, unequal)         \
    X(LESS, less)               \
    X(AT_MOST, at_most)         \
    X(PRELU, prelu)             \
    X(WHERE, where)

typedef void function_applier(const cpu_function *f, const cpu_operand *operands, float *out,
                              int64_t count);
CPU_DECLARE(function_applier, apply_function);

/* A function of one operand, in place, on rows that are `stride` apart. */
typedef void row_activator(const cpu_function *f, float *data, int64_t rows, int64_t width,
                           int64_t stride);
CPU_DECLARE(row_activator, activate_rows);

typedef struct {
    const void *kernel; /* a cpu_norm, cpu_softmax, cpu_sum, cpu_pool or cpu_resample */
    const float *in, *scale, *shift;
    float *out;
} row_job;

enum {
    SUM_STRIPE = 256 /* the columns in one piece of sum_columns */
};

CPU_DECLARE(cpu_work, normalize_rows);
CPU_DECLARE(cpu_work, softmax_rows);
CPU_DECLARE(cpu_work, sum_rows);
CPU_DECLARE(cpu_work, sum_columns);
CPU_DECLARE(cpu_work, extreme_rows);
CPU_DECLARE(cpu_work, extreme_columns);
CPU_DECLARE(cpu_work, pool_rows);
CPU_DECLARE(cpu_work, resample_lines);

typedef struct {
    int64_t size, from, to; /* the last two are strides */
} copy_axis;

typedef struct {
    copy_axis rows, columns;
    int element_size;
} copy_tile;

/* A tile copier takes elements of four bytes, and writes columns without gaps. */
typedef void tile_copier(const copy_tile *t, const void *from, void *to);
CPU_DECLARE(tile_copier, copy_short_runs); /* from columns with a stride of 0 or 1 */
CPU_DECLARE(tile_copier, transpose_tile);  /* from rows with a stride of 1 */

#endif
