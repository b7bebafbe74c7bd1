/* The transposes of Winograd's transforms of outputs and of weights. */
#include "cpu/planar_winograd.h"

#include "cpu/vector/tile.h"

/* From the gradients of four outputs to those of six points, in place. */
VECTOR_INLINE void spread(vector *m, const int stride)
{
    const vector y[] = {m[0], m[stride], m[2 * stride], m[3 * stride]};
    EACH(k, 2) {
        const float point = k == 0 ? WINOGRAD_NEAR : WINOGRAD_FAR;
        const vector even = y[0] + point * point * y[2], odd = y[1] + point * point * y[3];
        m[(2 * k + 1) * stride] = even + point * odd;
        m[(2 * k + 2) * stride] = even - point * odd;
    }
    m[5 * stride] = y[3];
}

VECTOR_INLINE void transform_gradient(const gradient_block *g, const int64_t *pixels,
                                      int64_t channel, float *points)
{
    const int64_t channels = g->block.job->conv->out_channels, count = channels - channel;
    vector m[GRADIENT_POINTS];
    EACH(x, GRADIENT_TILE) {
        EACH(y, GRADIENT_TILE) {
            const int64_t pixel = pixels[y * MOST_POINTS + x];
            m[y * MOST_POINTS + x] =
                LIKELY(pixel >= 0 && count > 0)
                    ? vector_load(g->out_grad + pixel * channels + channel, count)
                    : vector_of(0);
        }
        spread(m + x, MOST_POINTS);
    }
    EACH(y, MOST_POINTS) {
        spread(m + y * MOST_POINTS, 1);
        EACH(x, MOST_POINTS)
            vector_store(points + (y * MOST_POINTS + x) * g->point_stride, m[y * MOST_POINTS + x],
                         LANES);
    }
}

void VARIANT(winograd_gradients)(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const gradient_block *g = data;
    const int64_t channels = product_padded(g->block.job->conv->out_channels);
    for (int64_t piece = begin; piece < end; piece++) {
        int64_t pixels[GRADIENT_POINTS];
        find_pixels(&g->block, piece, (int[]){GRADIENT_TILE, GRADIENT_TILE}, false, pixels);
        for (int64_t channel = 0; channel < channels; channel += LANES)
            transform_gradient(g, pixels, channel,
                               g->panels +
                                   channel / PANEL_WIDTH * GRADIENT_POINTS * g->point_stride +
                                   piece * PANEL_WIDTH + channel % PANEL_WIDTH);
    }
}

void VARIANT(winograd_add_to_taps)(const gradient_block *g, const float *points,
                                   int64_t point_stride, float *taps, int64_t tap_stride)
{
    float factors[MOST_POINTS][3];
    EACH(i, MOST_POINTS) {
        EACH(tap, 3)
            factors[i][tap] = (float)g->factors[i][tap];
    }
    for (int64_t i = 0; i < PANEL_WIDTH; i += LANES) {
        vector sums[9] = {0};
        for (int y = 0; y < MOST_POINTS; y++) {
            vector row[3] = {0};
            EACH(x, MOST_POINTS) {
                EACH(tap, 3)
                    row[tap] +=
                        factors[x][tap] *
                        vector_load(points + (y * MOST_POINTS + x) * point_stride + i, LANES);
            }
            EACH(tap, 9)
                sums[tap] += factors[y][tap / 3] * row[tap % 3];
        }
        EACH(tap, 9)
            *(vector *)(taps + tap * tap_stride + i) += sums[tap];
    }
}
