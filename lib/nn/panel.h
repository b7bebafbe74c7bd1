/* Moves blocks of matrices into the shapes that the skip-zeros kernel reads. Needs AVX2. */
#ifndef NN_PANEL_H
#define NN_PANEL_H

#include "nn/product.h"

enum {
    PANEL_TILE = 8,
    PANEL_MAX_DEPTH = 64
};

/* Copies a block into row-major order, padding each row with zeros to `width`, a multiple of
 * PANEL_TILE. Returns whether all of it is finite. */
bool panel_pack(matrix block, int64_t width, float *panel);

/* A bit for each of PANEL_MAX_DEPTH numbers, set unless it is zero. */
uint64_t panel_find_nonzeros(const float *numbers);

#endif
