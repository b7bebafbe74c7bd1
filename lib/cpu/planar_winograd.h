/* Winograd's method for training: a 3 x 3 convolution of feature maps whose channels come first.
 *
 * A few examples at a time are turned channels-last. conv.h then gives the output, and with the
 * kernel turned round, the input's gradient. The weight's gradient runs each step of the method
 * backwards, and so saves as many multiplications. */
#ifndef CPU_PLANAR_WINOGRAD_H
#define CPU_PLANAR_WINOGRAD_H

#include "cpu/planar_conv.h"
#include "cpu/winograd.h"

/* Whether there are enough channels and tiles to pay for the transforms. */
bool cpu_planar_winograd_suits(const cpu_planar_conv *conv);

/* Enough for each of the three below, whose arguments are those of planar_conv.h. */
size_t cpu_planar_winograd_workspace(const cpu_planar_conv *conv, int workers);

void cpu_planar_winograd_run(const cpu_thread_pool *thread_pool, const cpu_planar_conv *conv,
                             const float *in, const float *weight, const float *bias, float *out);

void cpu_planar_winograd_backward_input(const cpu_thread_pool *thread_pool,
                                        const cpu_planar_conv *conv, const float *weight,
                                        const float *out_grad, float *in_grad);

/* False if a sum is not finite, since that spreads to all taps. */
bool cpu_planar_winograd_backward_weights(const cpu_thread_pool *thread_pool,
                                          const cpu_planar_conv *conv, const float *in,
                                          const float *out_grad, float *weight_grad);

/* ---- Between planar_winograd.c and its variants ---- */

enum {
    GRADIENT_TILE = 4,
    GRADIENT_POINTS = MOST_POINTS * MOST_POINTS
};

/* The weight's gradient over some tiles, whose inputs `block` has transformed. */
typedef struct {
    winograd_block block;
    int64_t tiles;
    const float *out_grad; /* channels-last */
    float *panels;         /* its points, as [panel][point][tile][channel of the panel] */
    int64_t point_stride;  /* in those */
    int64_t piece_rows;    /* input channels in one piece of the sums */
    float *sums;           /* [tap][input channel][output channel, padded to whole panels] */
    float *workspace;
    double factors[MOST_POINTS][3]; /* see winograd_weigh_taps */
} gradient_block;

/* Piece i is tile i of the block. */
CPU_DECLARE(cpu_work, winograd_gradients);

/* Adds to the nine taps, `tap_stride` apart, from one row of a panel for each point. */
typedef void tap_adder(const gradient_block *g, const float *points, int64_t point_stride,
                       float *taps, int64_t tap_stride);
CPU_DECLARE(tap_adder, winograd_add_to_taps);

#endif
