/* Products of small matrices that are already in the cache. Unlike BLAS, this packs nothing, and
 * can read rows from anywhere. */
#ifndef NN_KERNELS_TILE_H
#define NN_KERNELS_TILE_H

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
    int64_t row_step, panel_step;
    const int64_t *row_starts; /* instead of `row_step`, unless NULL */
} tile_panels;

/* Whether this CPU has AVX2 and nothing wider. None of the rest may be called otherwise. */
bool tile_is_fastest(void);

/* Copies `m` into `room`, which holds m.rows * tile_round_up(m.columns) floats. */
tile_panels tile_pack(matrix m, float *room);

/* result = a b, or result += a b. The rows of `a` start at `a_starts` unless that is NULL. */
void tile_multiply(matrix a, const int64_t *a_starts, tile_panels b, bool adds, float *result,
                   int64_t result_step);

#endif
