/* Between pixels and the points of Winograd's method. */
#include "cpu/winograd.h"

#include "cpu/streaming.h"
#include "cpu/vector/maths.h"

enum {
    MEASURED_AT_ONCE = 4,
    WIDEST_VECTOR = 16,
    /* Of a tile's mean to a window's, so rounding errors grow four times at most. The feature maps
     * of trained ResNets stay below 4. */
    MOST_ENERGY_RATIO = 16
};

#define NEAR_2 (WINOGRAD_NEAR * WINOGRAD_NEAR)
#define FAR_2 (WINOGRAD_FAR * WINOGRAD_FAR)

/* Winograd's input transform, in place and along one axis. */
VECTOR_INLINE void to_points(const int outputs, vector *d, const int stride)
{
    vector x[MOST_POINTS];
    EACH(i, points_for(outputs))
        x[i] = d[i * stride];
    if (outputs == 2) {
        d[0] = x[2] - NEAR_2 * x[0];
        d[stride] = x[2] + WINOGRAD_NEAR * x[1];
        d[2 * stride] = x[2] - WINOGRAD_NEAR * x[1];
        d[3 * stride] = x[3] - NEAR_2 * x[1];
    } else if (outputs == 4) {
        vector near[] = {x[4] - FAR_2 * x[2], x[3] - FAR_2 * x[1]};
        vector far[] = {x[4] - NEAR_2 * x[2], x[3] - NEAR_2 * x[1]};
        d[0] = x[4] - (NEAR_2 + FAR_2) * x[2] + NEAR_2 * FAR_2 * x[0];
        d[stride] = near[0] + WINOGRAD_NEAR * near[1];
        d[2 * stride] = near[0] - WINOGRAD_NEAR * near[1];
        d[3 * stride] = far[0] + WINOGRAD_FAR * far[1];
        d[4 * stride] = far[0] - WINOGRAD_FAR * far[1];
        d[5 * stride] = x[5] - (NEAR_2 + FAR_2) * x[3] + NEAR_2 * FAR_2 * x[1];
    }
}

VECTOR_INLINE void from_points(const int outputs, vector *m, const int stride)
{
    if (outputs == 1)
        return;
    vector near[] = {m[stride] + m[2 * stride], m[stride] - m[2 * stride]};
    if (outputs == 2) {
        m[0] += near[0];
        m[stride] = m[3 * stride] + WINOGRAD_NEAR * near[1];
        return;
    }
    vector far[] = {m[3 * stride] + m[4 * stride], m[3 * stride] - m[4 * stride]};
    m[0] += near[0] + far[0];
    m[stride] = WINOGRAD_NEAR * near[1] + WINOGRAD_FAR * far[1];
    m[2 * stride] = NEAR_2 * near[0] + FAR_2 * far[0];
    m[3 * stride] =
        m[5 * stride] + NEAR_2 * WINOGRAD_NEAR * near[1] + FAR_2 * WINOGRAD_FAR * far[1];
}

/* Of a constant number of pixels from `first`. */
VECTOR_INLINE void measure_pixels(const winograd_block *b, int64_t first, const int pixels)
{
    const cpu_conv *c = b->job->conv;
    const float *in = b->job->in + first * c->in_stride;
    vector sums[MEASURED_AT_ONCE] = {0};
    FOR_EACH_VECTOR(channel, count, c->in_channels, {
        vector shares = vector_load(b->shares->channels + channel, LANES);
        EACH(i, pixels) {
            vector x = vector_load(in + i * c->in_stride + channel, count);
            sums[i] += x * x * shares;
        }
    });
    EACH(i, pixels) {
        float energy = vector_sum(sums[i]);
        /* Squares underflow, but only a pixel of zeros may have no energy. */
        if (!LIKELY(energy != 0))
            FOR_EACH_VECTOR(channel, count, c->in_channels, {
                if (vector_nonzeros(vector_load(in + i * c->in_stride + channel, count)) != 0)
                    energy = FLT_MIN;
            });
        b->energies[first + i] = energy;
    }
}

void VARIANT(winograd_energies)(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    for (; begin + MEASURED_AT_ONCE <= end; begin += MEASURED_AT_ONCE)
        measure_pixels(data, begin, MEASURED_AT_ONCE);
    for (; begin < end; begin++)
        measure_pixels(data, begin, 1);
}

/* `energies` are those of the tile's pixels, laid out as find_pixels() does, and then zeros. An
 * energy that is not finite, or so small that it may have underflowed, makes the tile uneven. */
VECTOR_INLINE bool is_uneven(const winograd_block *b, const int high, const int wide, int64_t piece,
                             const float *energies)
{
    vector sum = {0};
    EACH(v, (points_for(high) * MOST_POINTS + LANES - 1) / LANES)
        sum += vector_load(energies + v * LANES, LANES);
    const float total = vector_sum(sum);
    const float share = 1.0F / (float)(MOST_ENERGY_RATIO * points_for(high) * points_for(wide));
    const float least = total == 0 ? 0 : total * share + 1e-30F;
    const int taps = high == 1 ? 3 : 9;
    uint64_t weak_windows = 0;
    EACH(v, ((high - 1) * MOST_POINTS + wide + LANES - 1) / LANES) {
        vector surplus = vector_of(-least);
        EACH(tap, taps)
            surplus += b->shares->taps[tap] *
                       vector_load(energies + v * LANES + tap / 3 * MOST_POINTS + tap % 3, LANES);
        weak_windows |= vector_nonzeros((vector) ~(surplus >= 0)) << v * LANES;
    }
    uint64_t windows = 0;
    EACH(y, high)
        windows |= (((uint64_t)1 << wide) - 1) << y * MOST_POINTS;
    weak_windows &= windows;
    if (LIKELY(weak_windows == 0))
        return false;
    /* A tile that sticks out of the image has windows that nothing uses. */
    int64_t pixels[MOST_POINTS * MOST_POINTS];
    find_pixels(b, piece, (int[]){high, wide}, false, pixels);
    for (; weak_windows != 0; weak_windows &= weak_windows - 1) {
        if (pixels[__builtin_ctzll(weak_windows)] >= 0)
            return true;
    }
    return false;
}

VECTOR_INLINE void transform_input(const int high, const int wide, const int64_t *pixels,
                                   const float *in, int64_t in_stride, int64_t count, float *points,
                                   int64_t stride)
{
    vector d[MOST_POINTS * MOST_POINTS];
    EACH(x, points_for(wide)) {
        EACH(y, points_for(high)) {
            int64_t pixel = pixels[y * MOST_POINTS + x];
            d[y * MOST_POINTS + x] =
                LIKELY(pixel >= 0) ? vector_load(in + pixel * in_stride, count) : vector_of(0);
        }
        to_points(high, d + x, MOST_POINTS);
    }
    EACH(y, points_for(high)) {
        to_points(wide, d + y * MOST_POINTS, 1);
        EACH(x, points_for(wide)) {
            vector_store(points, d[y * MOST_POINTS + x], LANES);
            points += stride;
        }
    }
}

VECTOR_INLINE void transform_inputs(const winograd_block *b, const int high, const int wide,
                                    int64_t piece)
{
    const cpu_conv *c = b->job->conv;
    int64_t pixels[MOST_POINTS * MOST_POINTS];
    find_pixels(b, piece, (int[]){high, wide}, true, pixels);
    float *points = b->inputs + piece * b->shape.points * b->shape.in_stride;
    FOR_EACH_VECTOR(channel, count, c->in_channels,
                    transform_input(high, wide, pixels, b->job->in + channel, c->in_stride, count,
                                    points + channel, b->shape.in_stride));
    if (b->is_uneven == NULL)
        return;
    float energies[MOST_POINTS * MOST_POINTS + WIDEST_VECTOR] = {0};
    EACH(y, points_for(high)) {
        EACH(x, points_for(wide)) {
            int64_t pixel = pixels[y * MOST_POINTS + x];
            energies[y * MOST_POINTS + x] = LIKELY(pixel >= 0) ? b->energies[pixel] : 0;
        }
    }
    b->is_uneven[piece] = is_uneven(b, high, wide, piece, energies);
}

typedef struct {
    conv_job job;
    int64_t point_stride, residual_stride, out_stride;
    float low, high;
    int64_t pixels[MOST_POINTS * MOST_POINTS];
} output_tile;

VECTOR_INLINE void transform_output(const int high, const int wide, const output_tile *t,
                                    const float *points, int64_t channel, int64_t count)
{
    vector m[MOST_POINTS * MOST_POINTS];
    EACH(y, points_for(high)) {
        EACH(x, points_for(wide)) {
            m[y * MOST_POINTS + x] = vector_load(points + channel, count);
            points += t->point_stride;
        }
        from_points(wide, m + y * MOST_POINTS, 1);
    }
    vector bias = vector_load(t->job.packed + channel, LANES);
    EACH(x, wide) {
        from_points(high, m + x, MOST_POINTS);
        EACH(y, high) {
            int64_t pixel = t->pixels[y * MOST_POINTS + x];
            if (!LIKELY(pixel >= 0))
                continue;
            vector sum = m[y * MOST_POINTS + x] + bias;
            if (t->job.residual != NULL)
                sum += vector_load(t->job.residual + pixel * t->residual_stride + channel, count);
            vector_store(t->job.out + pixel * t->out_stride + channel,
                         vector_clamp(sum, t->low, t->high), count);
        }
    }
}

VECTOR_INLINE void transform_outputs(const winograd_block *b, const int high, const int wide,
                                     int64_t piece)
{
    const cpu_conv *c = b->job->conv;
    output_tile t;
    t.job = *b->job;
    t.point_stride = b->shape.out_stride;
    t.residual_stride = c->residual_stride;
    t.out_stride = c->out_stride;
    bool is_clamp = cpu_function_bounds(c->activation, &t.low, &t.high);
    find_pixels(b, piece, (int[]){high, wide}, false, t.pixels);
    const float *points = b->outputs + piece * b->shape.points * b->shape.out_stride;
    FOR_EACH_VECTOR(channel, count, c->out_channels,
                    transform_output(high, wide, &t, points, channel, count));
    for (int i = 0; !is_clamp && i < high * wide; i++) {
        int64_t pixel = t.pixels[i / wide * MOST_POINTS + i % wide];
        if (pixel < 0)
            continue;
        float *out = t.job.out + pixel * c->out_stride;
        VARIANT(activate_rows)(&c->activation, out, 1, c->out_channels, 0);
    }
}

#define DEFINE_WORK(name, transform)                                              \
    void VARIANT(name)(const void *data, int64_t begin, int64_t end, int worker)  \
    {                                                                             \
        (void)worker;                                                             \
        const winograd_block *b = data;                                           \
        bool is_flat = b->job->conv->window.size[0] == 1;                         \
        bool is_large = b->job->conv->winograd_tile == 4;                         \
        for (int64_t piece = begin; piece < end; piece++) {                       \
            if (is_flat)                                                          \
                is_large ? transform(b, 1, 4, piece) : transform(b, 1, 2, piece); \
            else                                                                  \
                is_large ? transform(b, 4, 4, piece) : transform(b, 2, 2, piece); \
        }                                                                         \
    }

DEFINE_WORK(winograd_inputs, transform_inputs)
DEFINE_WORK(winograd_outputs, transform_outputs)
