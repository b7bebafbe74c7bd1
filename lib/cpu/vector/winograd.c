/* Between pixels and the points of Winograd's method. */
#include "cpu/winograd.h"

#include "cpu/streaming.h"
#include "cpu/vector/maths.h"

enum {
    MOST = 6 /* points along an axis */
};

#define NEAR_2 (WINOGRAD_NEAR * WINOGRAD_NEAR)
#define FAR_2 (WINOGRAD_FAR * WINOGRAD_FAR)

VECTOR_INLINE int points_for(const int outputs)
{
    return outputs == 1 ? 1 : outputs + 2;
}

/* In place, along one axis. */
VECTOR_INLINE void to_points(const int outputs, vector *d, const int step)
{
    vector x[MOST];
    EACH(i, points_for(outputs))
        x[i] = d[i * step];
    if (outputs == 2) {
        d[0] = x[2] - NEAR_2 * x[0];
        d[step] = x[2] + WINOGRAD_NEAR * x[1];
        d[2 * step] = x[2] - WINOGRAD_NEAR * x[1];
        d[3 * step] = x[3] - NEAR_2 * x[1];
    } else if (outputs == 4) {
        vector near[] = {x[4] - FAR_2 * x[2], x[3] - FAR_2 * x[1]};
        vector far[] = {x[4] - NEAR_2 * x[2], x[3] - NEAR_2 * x[1]};
        d[0] = x[4] - (NEAR_2 + FAR_2) * x[2] + NEAR_2 * FAR_2 * x[0];
        d[step] = near[0] + WINOGRAD_NEAR * near[1];
        d[2 * step] = near[0] - WINOGRAD_NEAR * near[1];
        d[3 * step] = far[0] + WINOGRAD_FAR * far[1];
        d[4 * step] = far[0] - WINOGRAD_FAR * far[1];
        d[5 * step] = x[5] - (NEAR_2 + FAR_2) * x[3] + NEAR_2 * FAR_2 * x[1];
    }
}

VECTOR_INLINE void from_points(const int outputs, vector *m, const int step)
{
    if (outputs == 1)
        return;
    vector near[] = {m[step] + m[2 * step], m[step] - m[2 * step]};
    if (outputs == 2) {
        m[0] += near[0];
        m[step] = m[3 * step] + WINOGRAD_NEAR * near[1];
        return;
    }
    vector far[] = {m[3 * step] + m[4 * step], m[3 * step] - m[4 * step]};
    m[0] += near[0] + far[0];
    m[step] = WINOGRAD_NEAR * near[1] + WINOGRAD_FAR * far[1];
    m[2 * step] = NEAR_2 * near[0] + FAR_2 * far[0];
    m[3 * step] = m[5 * step] + NEAR_2 * WINOGRAD_NEAR * near[1] + FAR_2 * WINOGRAD_FAR * far[1];
}

/* The pixels of a tile, in an image of some size. Those outside are -1. */
VECTOR_INLINE void find_pixels(const winograd_block *b, int64_t tile, const int outputs[2],
                               bool of_input, int64_t *pixels)
{
    const cpu_window *w = &b->job->conv->window;
    const int64_t *size = of_input ? w->in : w->out;
    int64_t start[2];
    for (int axis = 1; axis >= 0; axis--) {
        int64_t index = tile % b->shape.tiles[axis];
        int64_t phases = min_int(w->dilation[axis], w->out[axis]);
        start[axis] = index % phases + index / phases * outputs[axis] * w->dilation[axis] -
                      (of_input ? w->padding[axis] : 0);
        tile /= b->shape.tiles[axis];
    }
    for (int i = 0; i < (of_input ? points_for(outputs[0]) : outputs[0]); i++) {
        for (int k = 0; k < (of_input ? points_for(outputs[1]) : outputs[1]); k++) {
            int64_t y = start[0] + i * w->dilation[0];
            int64_t x = start[1] + k * w->dilation[1];
            bool is_inside = y >= 0 && y < size[0] && x >= 0 && x < size[1];
            pixels[i * MOST + k] = is_inside ? (tile * size[0] + y) * size[1] + x : -1;
        }
    }
}

VECTOR_INLINE void transform_input(const int high, const int wide, const int64_t *pixels,
                                   const float *in, int64_t in_step, int64_t count, float *points,
                                   int64_t step)
{
    vector d[MOST * MOST];
    EACH(x, points_for(wide)) {
        EACH(y, points_for(high)) {
            int64_t pixel = pixels[y * MOST + x];
            d[y * MOST + x] =
                LIKELY(pixel >= 0) ? vector_load(in + pixel * in_step, count) : vector_of(0);
        }
        to_points(high, d + x, MOST);
    }
    EACH(y, points_for(high)) {
        to_points(wide, d + y * MOST, 1);
        EACH(x, points_for(wide)) {
            vector_store(points, d[y * MOST + x], LANES);
            points += step;
        }
    }
}

VECTOR_INLINE void transform_inputs(const winograd_block *b, const int high, const int wide,
                                    int64_t piece)
{
    const cpu_conv *c = b->job->conv;
    int64_t pixels[MOST * MOST];
    find_pixels(b, b->first + piece, (int[]){high, wide}, true, pixels);
    float *points = b->inputs + piece * b->shape.points * b->shape.in_step;
    FOR_EACH_VECTOR(channel, count, c->in_channels,
                    transform_input(high, wide, pixels, b->job->in + channel, c->in_step, count,
                                    points + channel, b->shape.in_step));
}

typedef struct {
    conv_job job;
    int64_t point_step, residual_step, out_step;
    float low, high;
    int64_t pixels[MOST * MOST];
} output_tile;

/* Returns NaN in each lane that has a result which is not finite, and 0 in the others. */
VECTOR_INLINE vector transform_output(const int high, const int wide, const output_tile *t,
                                      const float *points, int64_t channel, int64_t count)
{
    vector m[MOST * MOST];
    EACH(y, points_for(high)) {
        EACH(x, points_for(wide)) {
            m[y * MOST + x] = vector_load(points + channel, count);
            points += t->point_step;
        }
        from_points(wide, m + y * MOST, 1);
    }
    vector bias = vector_load(t->job.packed + channel, LANES);
    vector total = {0};
    EACH(x, wide) {
        from_points(high, m + x, MOST);
        EACH(y, high) {
            int64_t pixel = t->pixels[y * MOST + x];
            if (!LIKELY(pixel >= 0))
                continue;
            total += m[y * MOST + x];
            vector sum = m[y * MOST + x] + bias;
            if (t->job.residual != NULL)
                sum += vector_load(t->job.residual + pixel * t->residual_step + channel, count);
            vector_store(t->job.out + pixel * t->out_step + channel,
                         vector_clamp(sum, t->low, t->high), count);
        }
    }
    return total * 0;
}

VECTOR_INLINE void transform_outputs(const winograd_block *b, const int high, const int wide,
                                     int64_t piece)
{
    const cpu_conv *c = b->job->conv;
    output_tile t;
    t.job = *b->job;
    t.point_step = b->shape.out_step;
    t.residual_step = c->residual_step;
    t.out_step = c->out_step;
    bool is_clamp = cpu_function_bounds(c->activation, &t.low, &t.high);
    find_pixels(b, b->first + piece, (int[]){high, wide}, false, t.pixels);
    const float *points = b->outputs + piece * b->shape.points * b->shape.out_step;
    vector marks = {0};
    FOR_EACH_VECTOR(channel, count, c->out_channels,
                    marks += transform_output(high, wide, &t, points, channel, count));
    if (isnan(vector_sum(marks)))
        atomic_store_explicit(b->is_spoilt, true, memory_order_relaxed);
    for (int i = 0; !is_clamp && i < high * wide; i++) {
        int64_t pixel = t.pixels[i / wide * MOST + i % wide];
        if (pixel < 0)
            continue;
        float *out = t.job.out + pixel * c->out_step;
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
