/* Products of small matrices that are already in the cache. Unlike BLAS, this packs nothing, and
 * can read rows from anywhere. */
#ifndef NN_KERNELS_TILE_H
#define NN_KERNELS_TILE_H

/* On other CPUs the tile compiles, but tile_is_fastest() keeps it from running. */
#define LANES 8
#if defined(__x86_64__)
#define VECTOR_CODE __attribute__((target("avx2,fma")))
#endif

#include "cpu/vector/maths.h"
#include "nn/product.h"

enum {
    TILE_WIDTH = 16
};

static inline int64_t tile_round_up(int64_t columns)
{
    return divide_up(columns, TILE_WIDTH) * TILE_WIDTH;
}

/* The right operand, as panels of TILE_WIDTH columns. */
typedef struct {
    const float *data;
    int64_t columns; /* rounded up; all of them can be read */
    int64_t row_stride, panel_stride;
    const int64_t *row_starts; /* instead of `row_stride`, unless NULL */
} tile_panels;

/* Whether AVX2 is the chosen variant. None of the rest may be called otherwise. */
bool tile_is_fastest(void);

/* Copies `m` into `workspace`, which holds m.rows * tile_round_up(m.columns) floats. */
tile_panels tile_pack(matrix m, float *workspace);

/* result = a b, or result += a b. The rows of `a` start at `a_starts` unless that is NULL. */
void tile_multiply(matrix a, const int64_t *a_starts, tile_panels b, bool adds, float *result,
                   int64_t result_step);

#endif
