/* What the kernels share whose right operand is not known in advance. */
#ifndef CPU_UNPACKED_H
#define CPU_UNPACKED_H

#include "cpu/matmul.h"
#include "cpu/product.h"
#include "cpu/streaming.h"

static inline int64_t batch_offset(const cpu_strides *strides, const int64_t sizes[2],
                                   int64_t index)
{
    return index / sizes[1] * strides->batch[0] + index % sizes[1] * strides->batch[1];
}

/* Floats, in whole cache lines. */
static inline int64_t workspace_for(int64_t floats)
{
    const int64_t line = CACHE_LINE / sizeof(float);
    return divide_up(floats, line) * line;
}

/* Floats in an odd count of cache lines, which as a stride puts rows in different sets. */
static inline int64_t odd_stride_for(int64_t floats)
{
    return workspace_for(floats) | workspace_for(1);
}

/* to[row][column] = from[column][row], on the calling thread. */
static inline void transpose_block(const float *from, int64_t from_stride, float *to,
                                   int64_t to_stride, int64_t rows, int64_t columns)
{
    const copy_tile t = {{rows, 1, to_stride}, {columns, from_stride, 1}, sizeof(float)};
    CPU_PICK(transpose_tile)(&t, from, to);
}

typedef struct {
    product_matrix matrix;
    const float *panels; /* NULL if it is read where it lies */
} right_operand;

/* Whether a matrix is packed, for so many rows on the left in all. */
bool right_is_packed(product_matrix matrix, int64_t rows);

/* The floats that right_prepare() needs. */
int64_t right_workspace(product_matrix matrix, int64_t rows);
right_operand right_prepare(const cpu_thread_pool *thread_pool, product_matrix matrix, int64_t rows,
                            float *workspace);

/* Some rows, times the first rows and columns of the right operand. */
typedef struct {
    const float *left;
    float *out;
    int64_t rows, depth, columns, left_stride, out_stride;
} left_operand;

/* The thread pool's workspace is for cpu_matvec_run(). */
void right_multiply(const cpu_thread_pool *thread_pool, const right_operand *right,
                    left_operand left);

#endif
