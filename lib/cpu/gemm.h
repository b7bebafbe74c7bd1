/* A matrix multiplication (GEMM) of operands that change from call to call, as in training. Each
 * block of the right operand is packed just before the tiles of product.h use it.
 *
 * Behind a ReLU, half or more of the activations and of their gradients are exactly zero. Where a
 * sample of the left operand shows enough zeros, their work is skipped. */
#ifndef CPU_GEMM_H
#define CPU_GEMM_H

#include "cpu/product.h"

/* One of the two strides is 1, and the elements have no gaps. */
typedef struct {
    const float *data;
    int64_t rows, columns, row_stride, column_stride;
} cpu_matrix;

static inline cpu_matrix cpu_matrix_of(const float *data, int64_t rows, int64_t columns)
{
    return (cpu_matrix){data, rows, columns, columns, 1};
}

static inline cpu_matrix cpu_transposed(cpu_matrix m)
{
    return (cpu_matrix){m.data, m.columns, m.rows, m.column_stride, m.row_stride};
}

/* out = activation(left right + bias). No size is 0, and `out` is row-major. */
typedef struct {
    cpu_matrix left, right;
    float *out;
    const float *bias; /* a number for each column, or NULL */
    cpu_function activation;

    /* cpu_gemm_prepare() fills in the rest. */
    bool skips_zeros;
    bool swaps_operands; /* computes the transposed result, so as to pack the smaller operand */
    size_t amx_bytes;    /* for each worker; 0 if AMX is not used */
    size_t workspace_bytes;
} cpu_gemm;

/* The simple operations that cpu_run() counts for it. */
static inline int64_t cpu_gemm_cost(const cpu_gemm *gemm)
{
    return gemm->right.rows * gemm->right.columns * (1 + gemm->left.rows / 4);
}

/* Reads a sample of the left operand. */
void cpu_gemm_prepare(cpu_gemm *gemm, int workers);
void cpu_gemm_run(const cpu_thread_pool *thread_pool, const cpu_gemm *gemm);

/* ---- Between gemm.c and its variants ---- */

/* The largest blocks. */
enum {
    GEMM_ROWS = 44 * TILE_ROWS,
    GEMM_DEPTH = 256,
    GEMM_PANEL_FLOATS = 192 * GEMM_DEPTH
};

/* Whether skipping zeros is the faster way, if this share of the left operand is not zero. */
typedef bool sparsity_judge(const cpu_gemm *gemm, double density);
CPU_DECLARE(sparsity_judge, gains_by_skipping);

/* The workspace holds AMX's slices, the panels of a block, and a block of a transposed left
 * operand. If AMX meets numbers that it cannot take, the part is done again without it. */
typedef void gemm_multiplier(const cpu_gemm *gemm, product_part part, float *workspace);
CPU_DECLARE(gemm_multiplier, multiply_blocks);

#endif
