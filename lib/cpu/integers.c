#include "cpu/integers.h"

#include <math.h>
#include <stdatomic.h>

enum {
    PIECE = 64
};

#define INTEGER_TYPES(X) \
    X(BOOL, bool)        \
    X(UINT8, uint8_t) X(INT8, int8_t) X(INT16, int16_t) X(INT32, int32_t) X(INT64, int64_t)

bool cpu_integers_take(tch_dtype dtype)
{
#define IS(DTYPE, type) dtype == TCH_##DTYPE ||
    return INTEGER_TYPES(IS) dtype == TCH_FLOAT32;
}

/* C leaves a float that no int64_t holds undefined. This is what x86 gives. */
static int64_t truncated(float x)
{
    return fabsf(x) < 0x1p63F ? (int64_t)x : INT64_MIN;
}

static void load(tch_dtype dtype, const void *data, int64_t offset, int64_t stride, int64_t *out,
                 int64_t count)
{
#define LOAD(DTYPE, type)                                       \
    for (int64_t i = 0; dtype == TCH_##DTYPE && i < count; i++) \
        out[i] = (int64_t)((const type *)data)[offset + i * stride];
    INTEGER_TYPES(LOAD)
    for (int64_t i = 0; dtype == TCH_FLOAT32 && i < count; i++)
        out[i] = truncated(((const float *)data)[offset + i * stride]);
}

static void store(tch_dtype dtype, const int64_t *in, void *data, int64_t offset, int64_t count)
{
#define STORE(DTYPE, type)                                      \
    for (int64_t i = 0; dtype == TCH_##DTYPE && i < count; i++) \
        ((type *)data)[offset + i] = (type)in[i];
    INTEGER_TYPES(STORE)
}

/* INT64_MIN / -1 would trap. */
static int64_t divide(integer_function function, int64_t x, int64_t y)
{
    int64_t quotient = y == -1 ? (int64_t) - (uint64_t)x : x / y, remainder = y == -1 ? 0 : x % y;
    bool was_rounded_up = remainder != 0 && (remainder < 0) != (y < 0);
    return function == INTEGER_TRUNCATED_QUOTIENT    ? quotient
           : function == INTEGER_FLOORED_QUOTIENT    ? quotient - was_rounded_up
           : function == INTEGER_TRUNCATED_REMAINDER ? remainder
                                                     : remainder + (was_rounded_up ? y : 0);
}

#define WHEN(FUNCTION, result)                                            \
    for (int64_t i = 0; function == INTEGER_##FUNCTION && i < count; i++) \
    out[i] = (int64_t)(result)

#define COMPARISONS              \
    WHEN(EQUAL, x[i] == y[i]);   \
    WHEN(UNEQUAL, x[i] != y[i]); \
    WHEN(LESS, x[i] < y[i]);     \
    WHEN(AT_MOST, x[i] <= y[i])

/* The result replaces the first operand. */
static bool apply(integer_function function, int64_t (*operands)[PIECE], int64_t count)
{
    const int64_t *x = operands[0], *y = operands[1], *z = operands[2];
    int64_t *out = operands[0];
    WHEN(ADD, (uint64_t)x[i] + (uint64_t)y[i]);
    WHEN(SUB, (uint64_t)x[i] - (uint64_t)y[i]);
    WHEN(MUL, (uint64_t)x[i] * (uint64_t)y[i]);
    WHEN(MINIMUM, min_int(x[i], y[i]));
    WHEN(MAXIMUM, max_int(x[i], y[i]));
    WHEN(AND, x[i] & y[i]);
    WHEN(OR, x[i] | y[i]);
    WHEN(XOR, x[i] ^ y[i]);
    WHEN(WHERE, x[i] != 0 ? y[i] : z[i]);
    COMPARISONS;
    for (int64_t i = 0; function >= INTEGER_TRUNCATED_QUOTIENT && i < count; i++) {
        if (y[i] == 0)
            return false;
        out[i] = divide(function, x[i], y[i]);
    }
    return true;
}

static void compare_floats(integer_function function, const float *x, const float *y, int64_t *out,
                           int64_t count)
{
    COMPARISONS;
}

typedef struct {
    const cpu_integer_map *map;
    const void *const *operands;
    void *out;
    atomic_bool *has_failed;
} map_job;

static void do_piece(const map_job *job, int64_t row, int64_t column, int64_t count)
{
    const cpu_integer_map *map = job->map;
    const int last = map->rank - 1;
    const bool has_floats =
        map->function != INTEGER_CAST &&
        (map->operands[0].dtype == TCH_FLOAT32 || map->operands[1].dtype == TCH_FLOAT32);
    int64_t integers[3][PIECE] = {0};
    float floats[3][PIECE] = {0};
    for (int k = 0; k < map->operand_count; k++) {
        const integer_operand *in = &map->operands[k];
        const int64_t stride = in->strides[last];
        const int64_t offset =
            cpu_row_offset(map->shape, in->strides, map->rank, row) + column * stride;
        const bool stays_float = has_floats && in->dtype == TCH_FLOAT32;
        if (!stays_float)
            load(in->dtype, job->operands[k], offset, stride, integers[k], count);
        for (int64_t i = 0; has_floats && i < count; i++)
            floats[k][i] = stays_float ? ((const float *)job->operands[k])[offset + i * stride]
                                       : (float)integers[k][i];
    }
    if (has_floats)
        compare_floats(map->function, floats[0], floats[1], integers[0], count);
    else if (!apply(map->function, integers, count))
        *job->has_failed = true;
    store(map->result, integers[0], job->out, row * map->shape[last] + column, count);
}

static void map_rows(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const map_job *job = data;
    const int64_t width = job->map->shape[job->map->rank - 1];
    for (int64_t row = begin; row < end; row++) {
        for (int64_t column = 0; column < width; column += PIECE)
            do_piece(job, row, column, min_int(PIECE, width - column));
    }
}

bool cpu_integer_map_run(const cpu_thread_pool *thread_pool, const cpu_integer_map *map,
                         const void *const *operands, void *out)
{
    const int64_t cost_of_an_element = 16;
    atomic_bool has_failed = false;
    cpu_run(thread_pool, cpu_row_count(map->shape, map->rank),
            cost_of_an_element * map->shape[map->rank - 1], map_rows,
            &(map_job){map, operands, out, &has_failed});
    return !has_failed;
}

typedef struct {
    const cpu_scan *scan;
    const void *in;
    int64_t *out;
} scan_job;

static int64_t find_extreme_float(const float *row, int64_t width, bool is_largest)
{
    int64_t best = 0;
    for (int64_t i = 1; i < width && !isnan(row[best]); i++) {
        if (isnan(row[i]) || (is_largest ? row[i] > row[best] : row[i] < row[best]))
            best = i;
    }
    return best;
}

static void scan_integers(const scan_job *job, int64_t row)
{
    const cpu_scan *scan = job->scan;
    int64_t piece[PIECE] = {0}, best = 0, extreme = 0;
    uint64_t sum = 0;
    for (int64_t i = 0; i < scan->width; i++) {
        if (i % PIECE == 0)
            load(scan->dtype, job->in, row * scan->width + i, 1, piece,
                 min_int(PIECE, scan->width - i));
        const int64_t x = piece[i % PIECE];
        sum += (uint64_t)x;
        if (scan->function == SCAN_RUNNING_SUM)
            job->out[row * scan->width + i] = (int64_t)sum;
        if (i == 0 || (scan->function == SCAN_ARGMAX ? x > extreme : x < extreme)) {
            extreme = x;
            best = i;
        }
    }
    if (scan->function != SCAN_RUNNING_SUM)
        job->out[row] = scan->function == SCAN_SUM ? (int64_t)sum : best;
}

static void scan_rows(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const scan_job *job = data;
    const cpu_scan *scan = job->scan;
    for (int64_t row = begin; row < end; row++) {
        if (scan->dtype == TCH_FLOAT32)
            job->out[row] = find_extreme_float((const float *)job->in + row * scan->width,
                                               scan->width, scan->function == SCAN_ARGMAX);
        else
            scan_integers(job, row);
    }
}

void cpu_scan_run(const cpu_thread_pool *thread_pool, const cpu_scan *scan, const void *in,
                  int64_t *out)
{
    const int64_t cost_of_an_element = 16;
    cpu_run(thread_pool, scan->rows, cost_of_an_element * scan->width, scan_rows,
            &(scan_job){scan, in, out});
}
