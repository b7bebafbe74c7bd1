/* Turning both operands of a product into tiles of bfloat16 slices. */
#ifndef CPU_VECTOR_AMX_SLICES_H
#define CPU_VECTOR_AMX_SLICES_H

#include "cpu/vector/amx_tile.h"
#include "cpu/vector/maths.h"

/* Some rows by one panel, over some steps. */
typedef struct {
    const product_job *job;
    product_part part;
    int64_t first_step, steps;
    /* For each AMX_ROWS rows, or each vector of the panel, and each step, these have its slices. */
    amx_tile *left, *right;
} amx_block;

/* As integers, the sizes of floats keep their order, and NaN comes last. */
VECTOR_INLINE vector greater_sizes(vector sizes, vector x)
{
#if defined(VECTOR_AVX512)
    return (vector)_mm512_max_epi32((__m512i)sizes, (__m512i)vector_abs(x));
#else
    return vector_choose((vector_bits)vector_abs(x) > (vector_bits)sizes, vector_abs(x), sizes);
#endif
}

/* The rows past the last become zeros. Returns the greatest size. */
float amx_slice_rows(const amx_block *block);

void amx_slice_weights(const amx_block *block);

/* Where a step starts in the block's panel. */
const float *amx_weights_at(const amx_block *block, int64_t step);

#endif
