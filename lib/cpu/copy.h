/* Copies between any two strided arrays of one shape. */
#ifndef CPU_COPY_H
#define CPU_COPY_H

#include "cpu/thread_pool.h"

enum {
    CPU_MAX_RANK = 8
};

/* The rows of an array are along its last dimension, and are numbered in row-major order. */
static inline int64_t cpu_row_count(const int64_t *shape, int rank)
{
    int64_t count = 1;
    for (int d = 0; d < rank - 1; d++)
        count *= shape[d];
    return count;
}

static inline int64_t cpu_row_offset(const int64_t *shape, const int64_t *strides, int rank,
                                     int64_t row)
{
    int64_t offset = 0;
    for (int d = rank - 2; d > 0; d--) {
        offset += row % shape[d] * strides[d];
        row /= shape[d];
    }
    return offset + row * strides[0];
}

/* Elements have 1, 2, 4, 8 or 16 bytes. A stride of `from` may be 0. */
typedef struct {
    int rank, element_size;
    int64_t shape[CPU_MAX_RANK], from_strides[CPU_MAX_RANK], to_strides[CPU_MAX_RANK];
} cpu_copy;

/* Sorts and merges dimensions. Call it once, before any run. */
void cpu_copy_prepare(cpu_copy *copy);
void cpu_copy_run(const cpu_thread_pool *thread_pool, const cpu_copy *copy, const void *from,
                  void *to);

#endif
