#include "cpu/conv_methods.h"
#include "cpu/streaming.h"
#include "cpu/vector/maths.h"

enum {
    MOST_PIXELS = 8 /* that share the loads of the weights */
};

typedef struct {
    int64_t first, end;
} tap_range;

/* The taps that lie in the image, for one output along an axis. */
static tap_range taps_inside(const cpu_window *w, int axis, int64_t out)
{
    int64_t start = out * w->stride[axis] - w->padding[axis];
    tap_range taps = {0, w->size[axis]};
    while (taps.first < taps.end && start + taps.first * w->dilation[axis] < 0)
        taps.first++;
    while (taps.first < taps.end && start + (taps.end - 1) * w->dilation[axis] >= w->in[axis])
        taps.end--;
    return taps;
}

typedef struct {
    const conv_job *job;
    int64_t padded_channels;
    int64_t line;
    int64_t top; /* the pixel at the start of the first tap's line, which may be outside */
    tap_range rows;
    float low, high;
} line_job;

VECTOR_INLINE void convolve_pixels(const line_job *l, const int pixels, int64_t x,
                                   tap_range columns, int64_t channel, int64_t count)
{
    const cpu_conv *c = l->job->conv;
    const cpu_window *w = &c->window;
    const float *packed = l->job->packed + channel;
    const int64_t pixel_step = w->stride[1] * c->in_step;
    const int64_t tap_step = w->dilation[1] * c->in_step;
    int64_t left = l->top + x * w->stride[1] - w->padding[1] + columns.first * w->dilation[1];
    vector sums[MOST_PIXELS];
    EACH(i, pixels)
        sums[i] = vector_load(packed, LANES);
    for (int64_t y = l->rows.first; y < l->rows.end; y++) {
        const float *in =
            l->job->in + (left + y * w->dilation[0] * w->in[1]) * c->in_step + channel;
        const float *weight = packed + (1 + y * w->size[1] + columns.first) * l->padded_channels;
        for (int64_t tap = columns.first; tap < columns.end;
             tap++, in += tap_step, weight += l->padded_channels) {
            EACH(i, pixels)
                sums[i] += vector_load(in + i * pixel_step, count) * vector_load(weight, LANES);
        }
    }
    int64_t pixel = l->line * w->out[1] + x;
    if (l->job->residual != NULL) {
        EACH(i, pixels)
            sums[i] +=
                vector_load(l->job->residual + (pixel + i) * c->residual_step + channel, count);
    }
    float *out = l->job->out + pixel * c->out_step + channel;
    const int64_t out_step = c->out_step;
    EACH(i, pixels)
        sums[i] = vector_clamp(sums[i], l->low, l->high);
    EACH(i, pixels)
        vector_store(out + i * out_step, sums[i], count);
}

VECTOR_INLINE int convolve_channels(const line_job *l, const int pixels, int64_t x,
                                    tap_range columns)
{
    FOR_EACH_VECTOR(channel, count, l->job->conv->groups,
                    convolve_pixels(l, pixels, x, columns, channel, count));
    return pixels;
}

static void convolve_line(const line_job *l)
{
    const cpu_window *w = &l->job->conv->window;
    int64_t whole_end = w->out[1];
    while (whole_end > 0 && taps_inside(w, 1, whole_end - 1).end < w->size[1])
        whole_end--;
    for (int64_t x = 0; x < w->out[1];) {
        tap_range columns = taps_inside(w, 1, x);
        int64_t alike = columns.first == 0 ? whole_end - x : 1;
        x += alike >= MOST_PIXELS ? convolve_channels(l, MOST_PIXELS, x, columns)
             : alike >= 4         ? convolve_channels(l, 4, x, columns)
             : alike >= 2         ? convolve_channels(l, 2, x, columns)
                                  : convolve_channels(l, 1, x, columns);
    }
}

void VARIANT(convolve_depthwise)(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const conv_job *job = data;
    const cpu_conv *c = job->conv;
    const cpu_window *w = &c->window;
    line_job l = {.job = job, .padded_channels = product_padded(c->groups)};
    bool is_clamp = cpu_function_bounds(c->activation, &l.low, &l.high);
    for (l.line = begin; l.line < end; l.line++) {
        int64_t y = l.line % w->out[0];
        l.rows = taps_inside(w, 0, y);
        l.top = (l.line / w->out[0] * w->in[0] + y * w->stride[0] - w->padding[0]) * w->in[1];
        convolve_line(&l);
        if (!is_clamp)
            VARIANT(activate_rows)
        (&c->activation, job->out + l.line * w->out[1] * c->out_step, w->out[1], c->groups,
         c->out_step);
    }
}
