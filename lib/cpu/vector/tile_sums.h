/* What the tiles of tile.c and fast_product.c share. */
#ifndef CPU_VECTOR_TILE_SUMS_H
#define CPU_VECTOR_TILE_SUMS_H

#include "cpu/vector/maths.h"
#include "cpu/vector/tile.h"

typedef vector tile_sums[TILE_ROWS][MOST_TILE_VECTORS];

VECTOR_INLINE void fetch_ahead(const float *ahead)
{
    EACH(line, (int)(FETCHED_WORDS * PANEL_WIDTH * sizeof(float) / CACHE_LINE))
        prefetch((const char *)ahead + line * CACHE_LINE, 1);
}

VECTOR_INLINE void add_rows(const int rows, const int vectors, tile_sums sums, const float *from,
                            int64_t stride, int64_t last_count)
{
    EACH(r, rows) {
        EACH(v, vectors)
            sums[r][v] += vector_load(from + v * LANES, v + 1 < vectors ? LANES : last_count);
        from += stride;
    }
}

VECTOR_INLINE void store_sums(const tile *t, const int rows, const int vectors, tile_sums sums,
                              int64_t column, int64_t last_count)
{
    if (t->start != NULL)
        add_rows(rows, vectors, sums, t->start + column, t->start_stride, last_count);
    if (t->residual != NULL)
        add_rows(rows, vectors, sums, t->residual + column, t->residual_stride, last_count);
    if (t->clamps) {
        EACH(r, rows) {
            EACH(v, vectors)
                sums[r][v] = vector_clamp(sums[r][v], t->low, t->high);
        }
    }
    float *out = t->out + column;
    const int64_t stride = t->out_stride;
    EACH(r, rows) {
        EACH(v, vectors)
            vector_store(out + v * LANES, sums[r][v], v + 1 < vectors ? LANES : last_count);
        out += stride;
    }
}

#endif
