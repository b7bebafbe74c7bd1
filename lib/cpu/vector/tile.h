/* The innermost loop of the product: a tile of its result, which stays in registers. */
#ifndef CPU_VECTOR_TILE_H
#define CPU_VECTOR_TILE_H

#include "cpu/fast_product.h"
#include "cpu/vector/vector.h"

/* A panel has as many vectors as leave registers for one of its rows, beside TILE_ROWS rows of
 * sums. AVX-512 and NEON have 32 registers. */
#if LANES == 16 || defined(VECTOR_NEON)
#define PANEL_VECTORS 4
#else
#define PANEL_VECTORS 2
#endif

enum {
    PANEL_WIDTH = PANEL_VECTORS * LANES,
    MOST_TILE_VECTORS = 8,
    /* For each UNROLLED_WORDS rows of its own panel, a tile prefetches up to FETCHED_WORDS of a
     * later one. */
    UNROLLED_WORDS = 4,
    FETCHED_WORDS = 2
};

/* Some tiles side by side. */
typedef struct {
    int64_t count;
    const float *left[TILE_ROWS];
    const int64_t *runs; /* where each starts in a row */
    int64_t run_count, run_length;
    const float *right;
    const int64_t *right_rows; /* only for PRODUCT_LISTED */
    int64_t panel_stride;
    int64_t ahead, ahead_stride;   /* from `right`, and for each UNROLLED_WORDS */
    const float *start, *residual; /* are added, unless NULL */
    float *out;
    int64_t start_stride, residual_stride, out_stride;
    int64_t last_count; /* of the last vector's lanes, in each tile */
    bool clamps;
    float low, high;
} tile;

typedef void tile_function(const tile *t);

/* A tile with few rows goes across several panels. */
static inline int tile_most_vectors(int64_t rows)
{
    return rows == 1 ? MOST_TILE_VECTORS : rows <= 3 ? 4 : PANEL_VECTORS; /* NOLINT(*-clone) */
}

extern tile_function *const VARIANT(tiles)[PRODUCT_PAIRS + 1][TILE_ROWS][MOST_TILE_VECTORS];

/* For fast_product.h. The second multiplies a fit strip by `count` whole, fit panels. */
void VARIANT(stage_strip)(const tile *t, int64_t rows, float weight_size, staged_strip *strip);
void VARIANT(fast_tile)(const tile *t, int64_t rows, const staged_strip *strip,
                        const float *corrections);

#endif
