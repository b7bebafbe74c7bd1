/* Elementwise functions for every plain dtype. They compute in double if an operand is a float, and
 * otherwise in int64. elementwise.h has quicker forms of some, for float32. */
#ifndef CPU_GENERAL_H
#define CPU_GENERAL_H

#include "cpu/copy.h"
#include "cpu/numbers.h"

/* X(NAME, its name in formulas and in C's library) */
/* clang-format off */
#define LIBRARY_FUNCTIONS(X)                                                                \
    X(FLOOR, floor) X(CEIL, ceil) X(TRUNC, trunc) X(ROUND, rint) X(SQRT, sqrt) X(EXP, exp)  \
    X(EXP2, exp2) X(EXPM1, expm1) X(LOG, log) X(LOG2, log2) X(LOG10, log10) X(LOG1P, log1p) \
    X(SIN, sin) X(COS, cos) X(TAN, tan) X(ASIN, asin) X(ACOS, acos) X(ATAN, atan)           \
    X(SINH, sinh) X(COSH, cosh) X(TANH, tanh) X(ASINH, asinh) X(ACOSH, acosh)               \
    X(ATANH, atanh) X(ERF, erf) X(ERFC, erfc)
/* clang-format on */

#define LIBRARY_FUNCTION_KIND(NAME, name) GENERAL_##NAME,

/* x, y and z are the operands. */
typedef enum {
    GENERAL_AND, /* the first that is only for integers */
    GENERAL_OR,
    GENERAL_XOR,
    GENERAL_SHIFT_LEFT,
    GENERAL_SHIFT_RIGHT,
    GENERAL_CAST, /* the first that is for both kinds of number */
    GENERAL_ABS,
    GENERAL_ADD,
    GENERAL_SUB,
    GENERAL_MUL,
    GENERAL_POW,
    GENERAL_MINIMUM, /* a NaN wins */
    GENERAL_MAXIMUM,
    GENERAL_WHERE, /* x != 0 ? y : z */
    GENERAL_EQUAL, /* the first comparison */
    GENERAL_UNEQUAL,
    GENERAL_LESS,
    GENERAL_AT_MOST,
    GENERAL_DIV, /* the first division; it rounds integers towards 0 */
    GENERAL_FLOORED_QUOTIENT,
    GENERAL_TRUNCATED_REMAINDER,
    GENERAL_FLOORED_REMAINDER,
    GENERAL_ATAN2, /* the first that is only for floats, and leaves an integer x as it is */
    GENERAL_HYPOT,
    GENERAL_COPYSIGN,
    LIBRARY_FUNCTIONS(LIBRARY_FUNCTION_KIND) GENERAL_FUNCTION_COUNT
} general_function;

static inline bool general_compares(general_function function)
{
    return function >= GENERAL_EQUAL && function <= GENERAL_AT_MOST;
}

/* The result replaces the first operand. False if it met a division of integers by 0. */
bool cpu_general_apply(general_function function, bool are_reals, numbers_piece *operands,
                       int64_t count);

typedef struct {
    tch_dtype dtype;
    int64_t strides[CPU_MAX_RANK];
} general_operand;

/* The result is row-major. */
typedef struct {
    general_function function;
    int rank, operand_count; /* each at least 1 */
    int64_t shape[CPU_MAX_RANK];
    general_operand operands[3];
    tch_dtype result;
} cpu_general_map;

/* False if it met a division of integers by 0. */
bool cpu_general_map_run(const cpu_thread_pool *thread_pool, const cpu_general_map *map,
                         const void *const *operands, void *out);

#endif
