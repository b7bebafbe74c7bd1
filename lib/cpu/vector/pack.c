/* Puts a matrix of floats into the panels that a product reads. */
#include "cpu/unpacked.h"
#include "cpu/vector/tile.h"

static void pack_rows(product_matrix m, float *panels, int64_t panel_stride)
{
    for (int64_t k = 0; k < m.depth; k++) {
        const float *from = m.data + k * m.depth_stride;
        float *to = panels + k * PANEL_WIDTH;
        int64_t left = m.columns;
        for (; left >= PANEL_WIDTH; left -= PANEL_WIDTH, from += PANEL_WIDTH, to += panel_stride) {
            EACH(v, PANEL_VECTORS)
                vector_store(to + v * LANES, vector_load(from + v * LANES, LANES), LANES);
        }
        for (int64_t i = 0; left > 0 && i < PANEL_WIDTH; i += LANES)
            vector_store(to + i, i < left ? vector_load(from + i, left - i) : vector_of(0), LANES);
    }
}

void VARIANT(pack_panels)(product_matrix m, float *panels, int64_t panel_stride)
{
    if (m.column_stride == 1) {
        pack_rows(m, panels, panel_stride);
        return;
    }
    if (m.columns % PANEL_WIDTH != 0)
        memset(panels + m.columns / PANEL_WIDTH * panel_stride, 0,
               (size_t)m.depth * PANEL_WIDTH * sizeof *panels);
    for (int64_t column = 0; column < m.columns; column += PANEL_WIDTH) {
        const int64_t count = min_int(PANEL_WIDTH, m.columns - column);
        const float *from = m.data + column * m.column_stride;
        float *to = panels + column / PANEL_WIDTH * panel_stride;
        if (m.depth_stride == 1) {
            transpose_block(from, m.column_stride, to, PANEL_WIDTH, m.depth, count);
            continue;
        }
        for (int64_t i = 0; i < count; i++) {
            for (int64_t k = 0; k < m.depth; k++)
                to[k * PANEL_WIDTH + i] = from[k * m.depth_stride + i * m.column_stride];
        }
    }
}

bool VARIANT(all_finite)(const float *numbers, int64_t count)
{
    /* 0 times a number is NaN only if the number is not finite. */
    enum {
        CHAINS = 8
    };
    vector sums[CHAINS] = {0};
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES) {
        EACH(k, CHAINS)
            sums[k] += 0 * vector_load(numbers + i + k * LANES, LANES);
    }
    for (; i < count; i += LANES)
        sums[0] += 0 * vector_load(numbers + i, count - i);
    EACH(k, CHAINS - 1)
        sums[0] += sums[k + 1];
    return vector_nonzeros(sums[0]) == 0;
}
