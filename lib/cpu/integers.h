/* Exact functions whose operands or results are integers or bools. */
#ifndef CPU_INTEGERS_H
#define CPU_INTEGERS_H

#include <torchc/dtype.h>

#include "cpu/copy.h"

/* Whether these kernels take it: bool, float32, or one of the signed integers or uint8. */
bool cpu_integers_take(tch_dtype dtype);

/* x, y and z are the operands. Results wrap around as they are narrowed. */
typedef enum {
    INTEGER_CAST, /* a float is rounded towards 0 */
    INTEGER_ADD,
    INTEGER_SUB,
    INTEGER_MUL,
    INTEGER_MINIMUM,
    INTEGER_MAXIMUM,
    INTEGER_AND,
    INTEGER_OR,
    INTEGER_XOR,
    INTEGER_WHERE, /* x != 0 ? y : z */
    INTEGER_EQUAL, /* the first comparison */
    INTEGER_UNEQUAL,
    INTEGER_LESS,
    INTEGER_AT_MOST,
    INTEGER_TRUNCATED_QUOTIENT, /* the first division */
    INTEGER_FLOORED_QUOTIENT,
    INTEGER_TRUNCATED_REMAINDER,
    INTEGER_FLOORED_REMAINDER
} integer_function;

typedef struct {
    tch_dtype dtype;
    int64_t strides[CPU_MAX_RANK];
} integer_operand;

/* The result is row-major, and no float. A comparison with a float in it compares floats. */
typedef struct {
    integer_function function;
    int rank, operand_count; /* each at least 1 */
    int64_t shape[CPU_MAX_RANK];
    integer_operand operands[3];
    tch_dtype result;
} cpu_integer_map;

/* False if it met a division by 0. */
bool cpu_integer_map_run(const cpu_thread_pool *thread_pool, const cpu_integer_map *map,
                         const void *const *operands, void *out);

typedef enum {
    SCAN_RUNNING_SUM,
    SCAN_SUM,
    SCAN_ARGMAX, /* the first of the largest, or the first NaN */
    SCAN_ARGMIN
} scan_function;

/* Along each row of a row-major matrix, to int64. Only the last two functions take floats. */
typedef struct {
    scan_function function;
    tch_dtype dtype;
    int64_t rows, width;
} cpu_scan;

void cpu_scan_run(const cpu_thread_pool *thread_pool, const cpu_scan *scan, const void *in,
                  int64_t *out);

#endif
