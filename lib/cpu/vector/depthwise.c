#include "cpu/conv_methods.h"
#include "cpu/streaming.h"
#include "cpu/vector/maths.h"

enum {
    PIXELS = 7, /* side by side; they leave registers for the weights of a line of 7 taps */
    MOST_TAPS = 7
};

typedef struct {
    conv_job job;
    cpu_conv conv;
    int64_t padded_channels;
    int64_t line;
    int64_t top; /* the pixel at the start of the first tap's line, which may be outside */
    int64_t first_row, end_row; /* of the taps that lie in the image */
    float low, high;
} line_job;

/* Adds `taps` taps of one line, loading each pixel once. Input j is at `x` + j `spacing`. */
VECTOR_INLINE void add_taps(const line_job *l, const int taps, const int stride,
                            vector sums[PIXELS], const float *weight, const float *line, int64_t x,
                            int64_t spacing, int64_t count)
{
    vector weights[MOST_TAPS];
    EACH(tap, taps)
        weights[tap] = vector_load(weight + tap * l->padded_channels, LANES);
    const int64_t distance = spacing * l->conv.in_stride;
    int64_t offset = x * l->conv.in_stride;
    const uint64_t end = (uint64_t)(l->conv.window.in[1] * l->conv.in_stride);
    _Pragma("GCC unroll 32") for (int j = 0; j < (PIXELS - 1) * stride + taps;
                                  j++, offset += distance)
    {
        if (!LIKELY((uint64_t)offset < end))
            continue;
        vector in = vector_load(line + offset, count);
        EACH(tap, taps) {
            if (j >= tap && (j - tap) % stride == 0 && (j - tap) / stride < PIXELS)
                sums[(j - tap) / stride] += in * weights[tap];
        }
    }
}

/* Takes one tap at a time, and so suits any kernel size. */
VECTOR_INLINE void convolve_pixels(const line_job *l, const int taps, const int stride, int64_t x,
                                   int64_t channel, int64_t count)
{
    const cpu_conv *c = &l->conv;
    const cpu_window *w = &c->window;
    const float *packed = l->job.packed + channel;
    vector sums[PIXELS];
    EACH(i, PIXELS)
        sums[i] = vector_load(packed, LANES);
    for (int64_t y = l->first_row; y < l->end_row; y++) {
        const float *line =
            l->job.in + (l->top + y * w->dilation[0] * w->in[1]) * c->in_stride + channel;
        for (int64_t tap = 0; tap < (taps > 1 ? 1 : w->size[1]); tap++)
            add_taps(l, taps, stride, sums,
                     packed + (1 + y * w->size[1] + tap) * l->padded_channels, line,
                     x * w->stride[1] - w->padding[1] + tap * w->dilation[1],
                     taps > 1 ? 1 : w->stride[1], count);
    }
    int64_t pixel = l->line * w->out[1] + x;
    float *out = l->job.out + pixel * c->out_stride + channel;
    EACH(i, PIXELS) {
        if (!LIKELY(x + i < w->out[1]))
            break;
        if (l->job.residual != NULL)
            sums[i] +=
                vector_load(l->job.residual + (pixel + i) * c->residual_stride + channel, count);
        vector_store(out, vector_clamp(sums[i], l->low, l->high), count);
        out += c->out_stride;
    }
}

typedef void line_convolver(const line_job *restrict l);

#define DEFINE_LINE(taps, stride)                                                 \
    static void convolve_##taps##_by_##stride(const line_job *restrict l)         \
    {                                                                             \
        for (int64_t x = 0; x < l->conv.window.out[1]; x += PIXELS)               \
            FOR_EACH_VECTOR(channel, count, l->conv.groups,                       \
                            convolve_pixels(l, taps, stride, x, channel, count)); \
    }
DEFINE_LINE(1, 1)
DEFINE_LINE(3, 1)
DEFINE_LINE(3, 2)
DEFINE_LINE(5, 1)
DEFINE_LINE(5, 2)
DEFINE_LINE(7, 1)

static line_convolver *convolver_for(const cpu_window *w)
{
    static line_convolver *const special[MOST_TAPS + 1][2] = {
        [3] = {convolve_3_by_1, convolve_3_by_2},
        [5] = {convolve_5_by_1, convolve_5_by_2},
        [7] = {convolve_7_by_1}};
    bool is_listed = w->dilation[1] == 1 && w->size[1] <= MOST_TAPS && w->stride[1] <= 2;
    line_convolver *found = is_listed ? special[w->size[1]][w->stride[1] - 1] : NULL;
    return found != NULL ? found : convolve_1_by_1;
}

void VARIANT(convolve_depthwise)(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const conv_job *job = data;
    const cpu_conv *c = job->conv;
    const cpu_window *w = &c->window;
    line_job l = {*job, *c, .padded_channels = product_padded(c->groups)};
    bool is_clamp = cpu_function_bounds(c->activation, &l.low, &l.high);
    for (l.line = begin; l.line < end; l.line++) {
        int64_t y = l.line % w->out[0] * w->stride[0] - w->padding[0];
        l.first_row = divide_up(max_int(-y, 0), w->dilation[0]);
        l.end_row = min_int(w->size[0], divide_up(max_int(w->in[0] - y, 0), w->dilation[0]));
        l.top = (l.line / w->out[0] * w->in[0] + y) * w->in[1];
        convolver_for(w)(&l);
        float *out = job->out + l.line * w->out[1] * c->out_stride;
        if (!is_clamp)
            VARIANT(activate_rows)(&c->activation, out, w->out[1], c->groups, c->out_stride);
    }
}
