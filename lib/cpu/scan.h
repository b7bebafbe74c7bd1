/* Reductions, running totals and sorting along each row of a row-major matrix of any plain dtype.
 */
#ifndef CPU_SCAN_H
#define CPU_SCAN_H

#include "cpu/numbers.h"

typedef enum {
    SCAN_SUM,
    SCAN_PRODUCT,
    SCAN_LARGEST, /* a NaN wins */
    SCAN_SMALLEST
} scan_function;

typedef struct {
    scan_function function;
    tch_dtype dtype, result;
    int64_t rows, width;
    bool is_running; /* there is a result for each element, and not just for the row */
} cpu_scan;

/* `positions` may be NULL. It gets the first place of an extreme, or the last of a running one. */
void cpu_scan_run(const cpu_thread_pool *thread_pool, const cpu_scan *scan, const void *in,
                  void *out, int64_t *positions);

/* Finds the positions of the first `kept` elements in a stable sort, for which NaN is largest. */
typedef struct {
    tch_dtype dtype;
    int64_t rows, width, kept;
    bool is_descending;
} cpu_sort;

size_t cpu_sort_workspace(const cpu_sort *sort, int workers);
void cpu_sort_run(const cpu_thread_pool *thread_pool, const cpu_sort *sort, const void *in,
                  int64_t *positions);

#endif
