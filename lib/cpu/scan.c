#include "cpu/scan.h"

#include <math.h>

/* ---- Reductions ---- */

typedef struct {
    const cpu_scan *scan;
    const void *in;
    void *out;
    int64_t *positions;
} scan_job;

/* What a row has come to so far. */
typedef struct {
    int64_t integer;
    double real;
    int64_t position;
} total;

/* Both replace each number with the total so far, and note where that was found. */
static void scan_integers(const cpu_scan *scan, total *so_far, int64_t *x, int64_t first,
                          int64_t count, int64_t *positions)
{
    int64_t value = so_far->integer, position = so_far->position;
    for (int64_t i = 0; scan->function == SCAN_SUM && i < count; i++)
        x[i] = value = (int64_t)((uint64_t)value + (uint64_t)x[i]);
    for (int64_t i = 0; scan->function == SCAN_PRODUCT && i < count; i++)
        x[i] = value = (int64_t)((uint64_t)value * (uint64_t)x[i]);
    for (int64_t i = 0; scan->function >= SCAN_LARGEST && i < count; i++) {
        if (first + i == 0 ||
            (x[i] == value ? scan->is_running
                           : (x[i] > value) == (scan->function == SCAN_LARGEST))) {
            value = x[i];
            position = first + i;
        }
        x[i] = value;
        positions[i] = position;
    }
    *so_far = (total){.integer = value, .position = position};
}

static void scan_reals(const cpu_scan *scan, total *so_far, double *x, int64_t first, int64_t count,
                       int64_t *positions)
{
    const double sign = scan->function == SCAN_LARGEST ? 1 : -1;
    double value = so_far->real;
    int64_t position = so_far->position;
    for (int64_t i = 0; scan->function == SCAN_SUM && i < count; i++)
        x[i] = value += x[i];
    for (int64_t i = 0; scan->function == SCAN_PRODUCT && i < count; i++)
        x[i] = value *= x[i];
    for (int64_t i = 0; scan->function >= SCAN_LARGEST && i < count; i++) {
        const bool is_beaten = LIKELY(sign * x[i] < sign * value);
        if (first + i == 0 || (!is_beaten && (scan->is_running ? isnan(x[i]) || !isnan(value)
                                                               : x[i] != value && !isnan(value)))) {
            value = x[i];
            position = first + i;
        }
        x[i] = value;
        positions[i] = position;
    }
    *so_far = (total){.real = value, .position = position};
}

/* The quick way for an extreme that is not a running one. False if there is a NaN. */
FOR_EACH_CPU
static bool find_extreme(double sign, total *so_far, const double *x, int64_t first, int64_t count)
{
    double best = -INFINITY;
    int64_t nans = isnan(so_far->real) != 0;
#pragma omp simd reduction(max : best) reduction(| : nans)
    for (int64_t i = 0; i < count; i++) {
        best = sign * x[i] > best ? sign * x[i] : best;
        nans |= isnan(x[i]) != 0;
    }
    if (nans == 0 && (first == 0 || best > sign * so_far->real)) {
        int64_t at = 0;
        while (sign * x[at] != best)
            at++;
        *so_far = (total){.real = x[at], .position = first + at};
    }
    return nans == 0;
}

static void scan_rows(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const scan_job *job = data;
    const cpu_scan *scan = job->scan;
    const bool are_reals = is_full_float(scan->dtype), multiplies = scan->function == SCAN_PRODUCT;
    numbers_piece piece = {0};
    int64_t positions[NUMBERS_PIECE] = {0};
    for (int64_t row = begin; row < end; row++) {
        total so_far = {multiplies, multiplies, 0};
        for (int64_t first = 0; first < scan->width; first += NUMBERS_PIECE) {
            const int64_t at = row * scan->width + first;
            const int64_t count = min_int(NUMBERS_PIECE, scan->width - first);
            cpu_numbers_load(scan->dtype, job->in, at, 1, are_reals, &piece, count);
            if (are_reals && scan->function >= SCAN_LARGEST && !scan->is_running &&
                find_extreme(scan->function == SCAN_LARGEST ? 1 : -1, &so_far, piece.reals, first,
                             count))
                continue;
            if (are_reals)
                scan_reals(scan, &so_far, piece.reals, first, count, positions);
            else
                scan_integers(scan, &so_far, piece.integers, first, count, positions);
            if (scan->is_running)
                cpu_numbers_store(scan->result, &piece, are_reals, job->out, at, count);
            if (scan->is_running && job->positions != NULL)
                memcpy(job->positions + at, positions, (size_t)count * sizeof *positions);
        }
        if (scan->is_running)
            continue;
        if (are_reals)
            piece.reals[0] = so_far.real;
        else
            piece.integers[0] = so_far.integer;
        cpu_numbers_store(scan->result, &piece, are_reals, job->out, row, 1);
        if (job->positions != NULL)
            job->positions[row] = so_far.position;
    }
}

void cpu_scan_run(const cpu_thread_pool *thread_pool, const cpu_scan *scan, const void *in,
                  void *out, int64_t *positions)
{
    const int64_t cost_of_an_element = 16;
    cpu_run(thread_pool, scan->rows, cost_of_an_element * scan->width, scan_rows,
            &(scan_job){scan, in, out, positions});
}

/* ---- Sorting: a heap holds the elements that come first of those seen, with the last on top ----
 */

typedef struct {
    int64_t key, position;
} sort_item;

typedef struct {
    const cpu_sort *sort;
    const void *in;
    int64_t *positions;
    sort_item *heaps;
} sort_job;

static bool precedes(sort_item a, sort_item b)
{
    return (a.key < b.key) | ((a.key == b.key) & (a.position < b.position));
}

/* An integer that is in the same order as the reals. Adding 0 turns -0 into 0. */
static int64_t key_of_real(double x)
{
    int64_t bits = 0;
    memcpy(&bits, &(double){x + 0.0}, sizeof bits);
    return isnan(x) ? INT64_MAX : bits < 0 ? bits ^ INT64_MAX : bits;
}

static void sift_down(sort_item *heap, int64_t count, int64_t hole, sort_item item)
{
    for (int64_t child = 2 * hole + 1; child < count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < count && precedes(heap[child], heap[child + 1]);
        if (precedes(heap[child], item))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = item;
}

static void sort_rows(const void *data, int64_t begin, int64_t end, int worker)
{
    const sort_job *job = data;
    const cpu_sort *sort = job->sort;
    const bool are_reals = is_full_float(sort->dtype);
    const int64_t kept = sort->kept;
    sort_item *heap = job->heaps + worker * kept;
    numbers_piece piece = {0};
    for (int64_t row = begin; row < end; row++) {
        for (int64_t i = 0; i < sort->width; i++) {
            const int64_t k = i % NUMBERS_PIECE;
            if (k == 0)
                cpu_numbers_load(sort->dtype, job->in, row * sort->width + i, 1, are_reals, &piece,
                                 min_int(NUMBERS_PIECE, sort->width - i));
            const int64_t key = are_reals ? key_of_real(piece.reals[k]) : piece.integers[k];
            const sort_item item = {sort->is_descending ? ~key : key, i};
            if (i < kept)
                sift_down(heap, kept, kept - 1 - i, item);
            else if (precedes(item, heap[0]))
                sift_down(heap, kept, 0, item);
        }
        for (int64_t left = kept - 1; left >= 0; left--) {
            job->positions[row * kept + left] = heap[0].position;
            sift_down(heap, left, 0, heap[left]);
        }
    }
}

size_t cpu_sort_workspace(const cpu_sort *sort, int workers)
{
    return (size_t)(workers * sort->kept) * sizeof(sort_item);
}

void cpu_sort_run(const cpu_thread_pool *thread_pool, const cpu_sort *sort, const void *in,
                  int64_t *positions)
{
    const int64_t cost_of_an_element = 16, cost_of_a_kept_one = 256;
    cpu_run(thread_pool, sort->rows,
            cost_of_an_element * sort->width + cost_of_a_kept_one * sort->kept, sort_rows,
            &(sort_job){sort, in, positions, thread_pool->workspace});
}
