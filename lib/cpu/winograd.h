/* Winograd's method for windows of 3 x 3 and 1 x 3: a tile of m outputs along an axis takes m + 2
 * multiplications, not 3 m, as the values of polynomials at m + 1 points and at infinity. */
#ifndef CPU_WINOGRAD_H
#define CPU_WINOGRAD_H

#include <stdatomic.h>

#include "cpu/conv_methods.h"

/* The points are 0, -NEAR and NEAR, and for m = 4 also -FAR and FAR. These round less than 1 and 2.
 */
#define WINOGRAD_NEAR 0.625F
#define WINOGRAD_FAR 1.5F

/* How a convolution is cut up. */
typedef struct {
    int64_t tiles[2]; /* of an image along each axis */
    int64_t points;   /* of a tile */
    /* From one point of a tile to the next, before and after the products. */
    int64_t in_step, out_step;
} winograd_shape;

/* Some consecutive tiles. Piece i is tile `first` + i. */
typedef struct {
    const conv_job *job;
    winograd_shape shape;
    int64_t first;
    float *inputs, *outputs; /* [tile][point][channel] */
    atomic_bool *is_spoilt;  /* set by a result that is not finite */
} winograd_block;

CPU_DECLARE(cpu_work, winograd_inputs);
CPU_DECLARE(cpu_work, winograd_outputs);

#endif
