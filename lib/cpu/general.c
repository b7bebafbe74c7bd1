#include "cpu/general.h"

#include <math.h>
#include <stdatomic.h>

#define CASE(FUNCTION, result)                                                            \
    case GENERAL_##FUNCTION:                                                              \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) x[i] = (element)(result); \
        break

#define CASES_FOR_BOTH_KINDS              \
    CASE(WHERE, x[i] != 0 ? y[i] : z[i]); \
    CASE(EQUAL, x[i] == y[i]);            \
    CASE(UNEQUAL, x[i] != y[i]);          \
    CASE(LESS, x[i] < y[i]);              \
    CASE(AT_MOST, x[i] <= y[i])

/* ---- Integers, which wrap around ---- */

/* INT64_MIN / -1 would trap. */
static int64_t divide(general_function function, int64_t x, int64_t y)
{
    int64_t quotient = y == -1 ? (int64_t) - (uint64_t)x : x / y, remainder = y == -1 ? 0 : x % y;
    bool was_rounded_up = remainder != 0 && (remainder < 0) != (y < 0);
    return function == GENERAL_DIV                   ? quotient
           : function == GENERAL_FLOORED_QUOTIENT    ? quotient - was_rounded_up
           : function == GENERAL_TRUNCATED_REMAINDER ? remainder
                                                     : remainder + (was_rounded_up ? y : 0);
}

static uint64_t power(int64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits != 0; bits >>= 1, square *= square)
        result *= bits & 1 ? square : 1;
    return result;
}

FOR_EACH_CPU
static bool apply_to_integers(general_function function, int64_t *x, const int64_t *y,
                              const int64_t *z, int64_t count)
{
    typedef int64_t element;
    switch (function) {
        CASE(AND, x[i] & y[i]);
        CASE(OR, x[i] | y[i]);
        CASE(XOR, x[i] ^ y[i]);
        CASE(SHIFT_LEFT, (uint64_t)y[i] < 64 ? (uint64_t)x[i] << y[i] : 0);
        CASE(SHIFT_RIGHT, x[i] >> ((uint64_t)y[i] < 64 ? y[i] : 63));
        CASE(ABS, x[i] < 0 ? -(uint64_t)x[i] : (uint64_t)x[i]);
        CASE(ADD, (uint64_t)x[i] + (uint64_t)y[i]);
        CASE(SUB, (uint64_t)x[i] - (uint64_t)y[i]);
        CASE(MUL, (uint64_t)x[i] * (uint64_t)y[i]);
        CASE(POW, power(x[i], y[i]));
        CASE(MINIMUM, min_int(x[i], y[i]));
        CASE(MAXIMUM, max_int(x[i], y[i]));
        CASES_FOR_BOTH_KINDS;
    default:
        for (int64_t i = 0; function >= GENERAL_DIV && function < GENERAL_ATAN2 && i < count; i++) {
            if (y[i] == 0)
                return false;
            x[i] = divide(function, x[i], y[i]);
        }
    }
    return true;
}

/* ---- Reals ---- */

static double floored_remainder(double x, double y)
{
    const double remainder = fmod(x, y);
    return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

/* It starts from the exact remainder, since x / y may be rounded up to a whole number. */
static double floored_quotient(double x, double y)
{
    const double remainder = fmod(x, y);
    const double whole = rint((x - remainder) / y) - (remainder != 0 && (remainder < 0) != (y < 0));
    return y == 0 ? x / y : whole == 0 ? copysign(0, x / y) : whole;
}

FOR_EACH_CPU
static void apply_to_reals(general_function function, double *x, const double *y, const double *z,
                           int64_t count)
{
    typedef double element;
#define LIBRARY_CASE(NAME, name) CASE(NAME, name(x[i]));
    switch (function) {
        CASE(ABS, fabs(x[i]));
        CASE(ADD, x[i] + y[i]);
        CASE(SUB, x[i] - y[i]);
        CASE(MUL, x[i] * y[i]);
        CASE(POW, pow(x[i], y[i]));
        CASE(MINIMUM, (y[i] < x[i]) | isunordered(y[i], y[i]) ? y[i] : x[i]);
        CASE(MAXIMUM, (y[i] > x[i]) | isunordered(y[i], y[i]) ? y[i] : x[i]);
        CASES_FOR_BOTH_KINDS;
        CASE(DIV, x[i] / y[i]);
        CASE(FLOORED_QUOTIENT, floored_quotient(x[i], y[i]));
        CASE(TRUNCATED_REMAINDER, fmod(x[i], y[i]));
        CASE(FLOORED_REMAINDER, floored_remainder(x[i], y[i]));
        CASE(ATAN2, atan2(x[i], y[i]));
        CASE(HYPOT, hypot(x[i], y[i]));
        CASE(COPYSIGN, copysign(x[i], y[i]));
        LIBRARY_FUNCTIONS(LIBRARY_CASE)
    default:
        break;
    }
}

bool cpu_general_apply(general_function function, bool are_reals, numbers_piece *operands,
                       int64_t count)
{
    if (!are_reals)
        return apply_to_integers(function, operands[0].integers, operands[1].integers,
                                 operands[2].integers, count);
    apply_to_reals(function, operands[0].reals, operands[1].reals, operands[2].reals, count);
    return true;
}

/* ---- Strided arrays ---- */

typedef struct {
    const cpu_general_map *map;
    const void *const *operands;
    void *out;
    int64_t pieces_per_row;
    atomic_bool *has_failed;
} map_job;

static void map_pieces(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const map_job *job = data;
    const cpu_general_map *map = job->map;
    const int last = map->rank - 1;
    bool are_reals = false;
    for (int k = 0; k < map->operand_count; k++)
        are_reals |= is_full_float(map->operands[k].dtype);
    numbers_piece pieces[3] = {0};
    for (int64_t piece = begin; piece < end; piece++) {
        const int64_t row = piece / job->pieces_per_row;
        const int64_t column = piece % job->pieces_per_row * NUMBERS_PIECE;
        const int64_t count = min_int(NUMBERS_PIECE, map->shape[last] - column);
        for (int k = 0; k < map->operand_count; k++) {
            const general_operand *in = &map->operands[k];
            const int64_t start = cpu_row_offset(map->shape, in->strides, map->rank, row);
            cpu_numbers_load(in->dtype, job->operands[k], start + column * in->strides[last],
                             in->strides[last], are_reals, &pieces[k], count);
        }
        if (!cpu_general_apply(map->function, are_reals, pieces, count))
            *job->has_failed = true;
        cpu_numbers_store(map->result, pieces, are_reals, job->out, row * map->shape[last] + column,
                          count);
    }
}

bool cpu_general_map_run(const cpu_thread_pool *thread_pool, const cpu_general_map *map,
                         const void *const *operands, void *out)
{
    const int64_t cost_of_an_element = map->function >= GENERAL_DIV ? 64 : 16;
    const int64_t width = map->shape[map->rank - 1], pieces = divide_up(width, NUMBERS_PIECE);
    atomic_bool has_failed = false;
    cpu_run(thread_pool, cpu_row_count(map->shape, map->rank) * pieces,
            cost_of_an_element * min_int(width, NUMBERS_PIECE), map_pieces,
            &(map_job){map, operands, out, pieces, &has_failed});
    return !has_failed;
}
