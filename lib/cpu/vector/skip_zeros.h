/* The innermost loop of a product that does no work for the zeros on the left. Each row of the
 * result is a sum of rows of the panels, one for each number that is not 0. That takes a load for
 * each multiplication, so it pays only with those rows in the first-level cache, or where it saves
 * fetching them. The panels must be finite, since 0 times infinity is not 0. */
#ifndef CPU_VECTOR_SKIP_ZEROS_H
#define CPU_VECTOR_SKIP_ZEROS_H

#include "cpu/vector/tile.h"

/* A block of panels this wide and this deep fills most of the first-level cache, or as many
 * registers as a row of sums may have. */
enum {
    STRIP_PANELS = LANES == 16 ? 2 : 14 / PANEL_VECTORS,
    STRIP_WIDTH = STRIP_PANELS * PANEL_WIDTH,
    STRIP_DEPTH = LANES == 16 ? 48 : 64,
    STRIP_PANEL_FLOATS = STRIP_DEPTH * PANEL_WIDTH,
    /* Between the panels of a lone block. The extra line puts their rows in different sets. */
    STRIP_PANEL_STRIDE = STRIP_PANEL_FLOATS + CACHE_LINE / sizeof(float)
};

/* Memory that is to be fetched meanwhile: `count` runs of `length` floats. */
typedef struct {
    const float *data;
    int64_t count, length, stride;
} upcoming_runs;

/* out = start + some rows times `blocks` blocks of STRIP_DEPTH rows of some panels. */
typedef struct {
    int64_t rows, blocks, columns;
    const float *left, *right;
    const float *start;    /* may be NULL */
    const uint64_t *masks; /* for each row, from find_nonzeros() of each block */
    float *out;
    int64_t left_stride, panel_stride, start_stride, out_stride, mask_stride;
    upcoming_runs ahead;
} strip;

void VARIANT(multiply_strip_skipping_zeros)(const strip *s);

/* A bit for each of the first STRIP_DEPTH of `depth` numbers, set unless the number is 0. */
VECTOR_INLINE uint64_t find_nonzeros(const float *numbers, int64_t depth)
{
    uint64_t bits = 0;
    if (LIKELY(depth >= STRIP_DEPTH)) {
        EACH(i, STRIP_DEPTH / LANES)
            bits |= vector_nonzeros(vector_load(numbers + i * LANES, LANES)) << i * LANES;
        return bits;
    }
    FOR_EACH_VECTOR(i, count, depth, bits |= vector_nonzeros(vector_load(numbers + i, count)) << i);
    return bits;
}

#endif
