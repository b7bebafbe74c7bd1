/* The general functions, scans and sorting against one element at a time. */
#include "cpu/general.h"

#include <math.h>

#include "cpu/scan.h"
#include "support.h"

/* X(dtype, type); float32 comes last. */
#define TYPES(X)          \
    X(TCH_BOOL, bool)     \
    X(TCH_UINT8, uint8_t) \
    X(TCH_INT8, int8_t)   \
    X(TCH_INT16, int16_t) X(TCH_INT32, int32_t) X(TCH_INT64, int64_t) X(TCH_FLOAT32, float)

__extension__ typedef __int128 wide;

static tch_dtype random_dtype(bool may_be_float)
{
#define LIST(dtype, type) dtype,
    static const tch_dtype dtypes[] = {TYPES(LIST)};
    return dtypes[random_between(0, (int64_t)COUNT_OF(dtypes) - 2 + may_be_float)];
}

static size_t size_of(tch_dtype wanted)
{
#define SIZE(dtype, type) wanted == (dtype) ? sizeof(type):
    return TYPES(SIZE) 0;
}

static int64_t integer_at(tch_dtype wanted, const void *data, int64_t at)
{
#define READ(dtype, type) wanted == (dtype) ? (int64_t)((const type *)data)[at]:
    return TYPES(READ) 0;
}

static void put(tch_dtype wanted, void *data, int64_t at, int64_t value)
{
#define WRITE(dtype, type) \
    if (wanted == (dtype)) \
        ((type *)data)[at] = (type)value;
    TYPES(WRITE)
}

/* Mostly small, so that ties occur, and otherwise at the ends of a range. */
static void *random_numbers(tch_dtype dtype, int64_t count, bool has_zeros, bool has_nans)
{
    static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, -128, 255, -1};
    void *data = guarded((size_t)count * size_of(dtype));
    for (int64_t i = 0; i < count; i++) {
        const bool is_extreme = random_between(0, 5) == 0;
        put(dtype, data, i, is_extreme ? extremes[random_between(0, 6)] : random_between(-9, 9));
        if (dtype == TCH_FLOAT32)
            ((float *)data)[i] = has_nans && random_between(0, 99) == 0
                                     ? NAN
                                     : (float)random_between(-20, 20) / (is_extreme ? 1e-9F : 2);
        if (!has_zeros &&
            (dtype == TCH_FLOAT32 ? ((float *)data)[i] == 0 : integer_at(dtype, data, i) == 0))
            put(dtype, data, i, 1);
    }
    return data;
}

/* ---- Elementwise functions ---- */

static wide power(wide x, wide y)
{
    if (y <= 0)
        return y == 0 || x == 1 ? 1 : x != -1 ? 0 : y % 2 == 0 ? 1 : -1;
    const uint64_t root = (uint64_t)power(x, y / 2);
    return root * root * (y % 2 == 0 ? 1 : (uint64_t)x);
}

/* Nothing overflows in 128 bits, and the caller narrows the result. */
static wide expected_of(general_function function, wide x, wide y, wide z)
{
    const wide truncated = y != 0 ? x / y : 0;
    const wide floored = truncated - (truncated * y != x && (x < 0) != (y < 0));
    const wide results[] = {[GENERAL_CAST] = x,
                            [GENERAL_SHIFT_LEFT] = y >= 0 && y < 64 ? x * ((wide)1 << y) : 0,
                            [GENERAL_SHIFT_RIGHT] = x >> (y >= 0 && y < 64 ? y : 64),
                            [GENERAL_ABS] = x < 0 ? -x : x,
                            [GENERAL_POW] = function == GENERAL_POW ? power(x, y) : 0,
                            [GENERAL_ADD] = x + y,
                            [GENERAL_SUB] = x - y,
                            [GENERAL_MUL] = x * y,
                            [GENERAL_MINIMUM] = x < y ? x : y,
                            [GENERAL_MAXIMUM] = x < y ? y : x,
                            [GENERAL_AND] = x & y,
                            [GENERAL_OR] = x | y,
                            [GENERAL_XOR] = x ^ y,
                            [GENERAL_WHERE] = x ? y : z,
                            [GENERAL_EQUAL] = x == y,
                            [GENERAL_UNEQUAL] = x != y,
                            [GENERAL_LESS] = x < y,
                            [GENERAL_AT_MOST] = x <= y,
                            [GENERAL_DIV] = truncated,
                            [GENERAL_FLOORED_QUOTIENT] = floored,
                            [GENERAL_TRUNCATED_REMAINDER] = x - truncated * y,
                            [GENERAL_FLOORED_REMAINDER] = x - floored * y};
    return results[function];
}

static bool expected_of_floats(general_function function, double x, double y)
{
    return function == GENERAL_EQUAL     ? x == y
           : function == GENERAL_UNEQUAL ? x != y
           : function == GENERAL_LESS    ? x < y
                                         : x <= y;
}

static int64_t expected_element(const cpu_general_map *map, const void *const *data, int64_t i)
{
    int64_t integers[3] = {0};
    double floats[3] = {0};
    bool compares_floats = false;
    for (int k = 0; k < map->operand_count; k++) {
        const general_operand *in = &map->operands[k];
        const int64_t at = offset_of(map->shape, in->strides, map->rank, i);
        const bool is_float = in->dtype == TCH_FLOAT32;
        /* As in PyTorch, a fraction such as 0.5 is true. */
        if (is_float && map->function == GENERAL_CAST && map->result == TCH_BOOL)
            return ((const float *)data[k])[at] != 0;
        const bool stays_float = is_float && general_compares(map->function);
        integers[k] = stays_float ? 0 : integer_at(in->dtype, data[k], at);
        floats[k] = stays_float ? ((const float *)data[k])[at] : (double)integers[k];
        compares_floats |= stays_float;
    }
    return compares_floats
               ? expected_of_floats(map->function, floats[0], floats[1])
               : (int64_t)expected_of(map->function, integers[0], integers[1], integers[2]);
}

KERNEL_TEST(integer_functions_take_any_dtypes_and_strides)
{
    for (int trial = 0; trial < 1800; trial++) {
        const general_function function = trial % (GENERAL_FLOORED_REMAINDER + 1);
        cpu_general_map map = {function, (int)random_between(1, 4),
                               function == GENERAL_CAST || function == GENERAL_ABS
                                   ? 1
                                   : 2 + (function == GENERAL_WHERE),
                               .result = random_dtype(false)};
        const int64_t count = choose_shape(map.shape, map.rank);
        const void *data[3] = {0};
        for (int k = 0; k < map.operand_count; k++) {
            general_operand *in = &map.operands[k];
            in->dtype = random_dtype(function == GENERAL_CAST || general_compares(function));
            data[k] =
                random_numbers(in->dtype, lay_out(map.shape, map.rank, in->strides, true, true),
                               k == 0 || function < GENERAL_DIV, general_compares(function));
        }
        const size_t bytes = (size_t)count * size_of(map.result);
        void *out = guarded(bytes), *expected = guarded(bytes);
        for (int64_t i = 0; i < count; i++)
            put(map.result, expected, i, expected_element(&map, data, i));
        cpu_thread_pool thread_pool = test_thread_pool(3, 0);
        EXPECT(cpu_general_map_run(&thread_pool, &map, data, out));
        EXPECT(memcmp(out, expected, bytes) == 0);
        free_guarded();
    }
}

KERNEL_TEST(a_division_by_zero_anywhere_is_reported)
{
    const int64_t rows = 300, width = 150;
    for (int trial = 0; trial < 20; trial++) {
        const general_operand operand = {random_dtype(false), {width, 1}};
        const cpu_general_map map = {GENERAL_DIV + trial % 4, 2,       2, {rows, width},
                                     {operand, operand},      TCH_INT8};
        void *numbers = random_numbers(operand.dtype, rows * width, false, false);
        put(operand.dtype, numbers, random_between(0, rows * width - 1), 0);
        cpu_thread_pool thread_pool = test_thread_pool(3, 0);
        EXPECT(!cpu_general_map_run(&thread_pool, &map, (const void *[]){numbers, numbers},
                                    guarded((size_t)(rows * width))));
        free_guarded();
    }
}

KERNEL_TEST(a_float_that_no_integer_holds_is_cast_as_on_x86)
{
    const float floats[] = {NAN, INFINITY, -INFINITY, 0x1p63F, -1e30F, 0x1p62F, -2.9F};
    const int64_t none = INT64_MIN, expected[] = {none, none, none, none, none, 1LL << 62, -2};
    const cpu_general_map map = {GENERAL_CAST, 1, 1, {7}, {{TCH_FLOAT32, {1}}}, TCH_INT64};
    int64_t out[7];
    cpu_thread_pool thread_pool = test_thread_pool(1, 0);
    ck_assert(cpu_general_map_run(&thread_pool, &map, (const void *[]){floats}, out));
    ck_assert_mem_eq(out, expected, sizeof out);
}

/* ---- Scans ---- */

/* Whether element `i` displaces `best` as the first of the largest, or of the smallest. */
static bool displaces(const cpu_scan *scan, const void *in, int64_t i, int64_t best)
{
    const int64_t greater = scan->function == SCAN_LARGEST ? i : best, lesser = i + best - greater;
    if (scan->dtype != TCH_FLOAT32)
        return integer_at(scan->dtype, in, greater) > integer_at(scan->dtype, in, lesser);
    const float *floats = in;
    return !isnan(floats[best]) && (isnan(floats[i]) || floats[greater] > floats[lesser]);
}

KERNEL_TEST(scans_total_or_find_the_first_extreme_of_each_row)
{
    for (int trial = 0; trial < 400; trial++) {
        const scan_function function = trial % 4;
        const bool totals = function < SCAN_LARGEST;
        const cpu_scan scan = {function,
                               random_dtype(!totals),
                               TCH_INT64,
                               random_between(1, trial % 5 > 0 ? 9 : 200),
                               random_between(1, 200),
                               .is_running = totals && trial % 8 < 4};
        const void *in =
            random_numbers(scan.dtype, scan.rows * scan.width, totals && trial % 3, true);
        const size_t bytes =
            (size_t)(scan.rows * (scan.is_running ? scan.width : 1)) * sizeof(int64_t);
        int64_t *out = guarded(bytes), *positions = totals ? NULL : guarded(bytes);
        cpu_thread_pool thread_pool = test_thread_pool(3, 0);
        cpu_scan_run(&thread_pool, &scan, in, out, positions);
        for (int64_t row = 0; row < scan.rows; row++) {
            int64_t start = row * scan.width, best = start;
            uint64_t total = function == SCAN_PRODUCT;
            for (int64_t i = start; i < start + scan.width; i++) {
                const uint64_t x = totals ? (uint64_t)integer_at(scan.dtype, in, i) : 0;
                best = displaces(&scan, in, i, best) ? i : best;
                total = function == SCAN_SUM ? total + x : total * x;
                EXPECT(!scan.is_running || out[i] == (int64_t)total);
            }
            EXPECT(totals ? scan.is_running || out[row] == (int64_t)total
                          : positions[row] == best - start);
        }
        free_guarded();
    }
}

/* An element's place in the order is the number of those that come before it. */
static int64_t rank_in_row(const cpu_sort *sort, const void *in, int64_t start, int64_t at)
{
    const cpu_scan largest = {SCAN_LARGEST, .dtype = sort->dtype};
    int64_t rank = 0;
    for (int64_t i = start; i < start + sort->width; i++) {
        const bool is_greater = displaces(&largest, in, i, at);
        rank += is_greater == displaces(&largest, in, at, i) ? i < at
                                                             : is_greater == sort->is_descending;
    }
    return rank;
}

KERNEL_TEST(sorting_is_stable_and_takes_nans_for_largest)
{
    for (int trial = 0; trial < 100; trial++) {
        cpu_sort sort = {random_dtype(true), random_between(1, trial % 10 > 0 ? 3 : 40),
                         random_between(1, 150), .is_descending = trial % 2};
        sort.kept = trial % 3 > 0 ? random_between(1, sort.width) : sort.width;
        const void *in = random_numbers(sort.dtype, sort.rows * sort.width, true, true);
        int64_t *positions = guarded((size_t)(sort.rows * sort.kept) * sizeof *positions);
        cpu_thread_pool thread_pool = test_thread_pool(3, cpu_sort_workspace(&sort, 3));
        cpu_sort_run(&thread_pool, &sort, in, positions);
        for (int64_t i = 0; i < sort.rows * sort.kept; i++) {
            const int64_t start = i / sort.kept * sort.width;
            EXPECT(rank_in_row(&sort, in, start, start + positions[i]) == i % sort.kept);
        }
        free_guarded();
    }
}
