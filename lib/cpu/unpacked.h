/* A product whose right operand is not known in advance, for matmul.c and attention.c. */
#ifndef CPU_UNPACKED_H
#define CPU_UNPACKED_H

#include "cpu/matmul.h"
#include "cpu/product.h"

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
