/* Winograd's method for windows of 3 x 3 and 1 x 3: a tile of m outputs along an axis takes m + 2
 * multiplications, not 3 m, as the values of polynomials at m + 1 points and at infinity.
 *
 * Each output is then rounded in proportion to all the pixels of its tile, not only those of its
 * own window. So a tile is "uneven", and is convolved directly, if one of its windows has far less
 * energy than the whole. A pixel's energy is the mean square of its channels, each counted by its
 * share of the squared weights. */
#ifndef CPU_WINOGRAD_H
#define CPU_WINOGRAD_H

#include "cpu/conv_methods.h"

/* The points are 0, -NEAR and NEAR, and for m = 4 also -FAR and FAR. These round less than 1 and 2.
 */
#define WINOGRAD_NEAR 0.625F
#define WINOGRAD_FAR 1.5F

enum {
    MOST_POINTS = 6, /* along an axis */
    WIDEST_PANEL = 64
};

/* How a convolution is cut up. */
typedef struct {
    int outputs[2];   /* of a tile along each axis */
    int64_t tiles[2]; /* of an image along each axis */
    int64_t points;   /* of a tile */
    /* From one point of a tile to the next, before and after the products. */
    int64_t in_stride, out_stride;
} winograd_shape;

/* How the squared weights are spread over the window and over the input channels. */
typedef struct {
    float taps[CACHE_LINE / sizeof(float)]; /* [y][x], and then zeros */
    float channels[];
} winograd_shares;

/* Some consecutive tiles. Piece i is tile `first` + i. */
typedef struct {
    const conv_job *job;
    const winograd_shares *shares;
    winograd_shape shape;
    float *energies; /* of all the input's pixels */
    int64_t first;
    float *inputs, *outputs; /* [tile][point][channel] */
    bool *is_uneven;         /* for each tile, or NULL; winograd_inputs fills it in */
} winograd_block;

__attribute__((always_inline)) static inline int points_for(const int outputs)
{
    return outputs == 1 ? 1 : outputs + 2;
}

/* Lists the input or output pixels of a piece, in rows of MOST_POINTS. Those outside are negative.
 */
__attribute__((always_inline)) static inline void find_pixels(const winograd_block *b,
                                                              int64_t piece, const int outputs[2],
                                                              bool of_input, int64_t *pixels)
{
    const cpu_window *w = &b->job->conv->window;
    const int64_t *size = of_input ? w->in : w->out;
    int64_t tile = b->first + piece;
    int64_t offsets[2][MOST_POINTS] = {{0}};
    int counts[2];
#pragma GCC unroll 2
    for (int axis = 1; axis >= 0; axis--) {
        int64_t index = tile % b->shape.tiles[axis];
        int64_t phases = min_int(w->dilation[axis], w->out[axis]);
        int64_t place = index % phases + index / phases * outputs[axis] * w->dilation[axis] -
                        (of_input ? w->padding[axis] : 0);
        tile /= b->shape.tiles[axis];
        counts[axis] = of_input ? points_for(outputs[axis]) : outputs[axis];
#pragma GCC unroll 6
        for (int i = 0; i < counts[axis]; i++, place += w->dilation[axis]) {
            int64_t offset = axis == 1 ? place : (tile * size[0] + place) * size[1];
            offsets[axis][i] = place >= 0 && place < size[axis] ? offset : INT64_MIN / 2;
        }
    }
#pragma GCC unroll 6
    for (int y = 0; y < counts[0]; y++) {
#pragma GCC unroll 6
        for (int x = 0; x < counts[1]; x++)
            pixels[y * MOST_POINTS + x] = offsets[0][y] + offsets[1][x];
    }
}

CPU_DECLARE(cpu_work, winograd_energies); /* here piece i is pixel i of the input */
CPU_DECLARE(cpu_work, winograd_inputs);
CPU_DECLARE(cpu_work, winograd_outputs);

winograd_shape winograd_shape_for(const cpu_conv *c, int tile);

/* What each of an axis's taps adds to each of its points. Returns how many points it has. */
int winograd_weigh_taps(int outputs, double factors[MOST_POINTS][3]);

/* ---- winograd_uneven.c ---- */

size_t winograd_share_bytes(const cpu_conv *c);

/* From the panels of the direct method. */
void winograd_pack_shares(const cpu_conv *c, const float *panels, winograd_shares *shares);

/* The direct convolution of so many tiles, each copied out as an image of its own. */
cpu_conv winograd_patch_conv(const cpu_conv *c, const winograd_shape *shape, int64_t tiles);

/* Writes the outputs of the listed pieces. It overwrites the block's points. */
void winograd_run_directly(const cpu_thread_pool *thread_pool, const winograd_block *b,
                           const int64_t *pieces, int64_t count);

#endif
