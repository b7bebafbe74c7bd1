/* A few pixels of a line at a time. Pointers to their inputs are listed once for all channels, so
 * that the loop over those knows nothing of the image or its edges. */
#include "cpu/conv_methods.h"
#include "cpu/streaming.h"
#include "cpu/vector/maths.h"

enum {
    PIXELS = DEPTHWISE_PIXELS,
    MOST_TAPS = 7
};

/* A span is the inputs that some taps side by side take, for all of the pixels. */
typedef struct {
    const float **inputs;
    int64_t shift;     /* from each of those */
    int64_t first_tap; /* of the first span, since the rows outside the image have none */
    int64_t spans, pixels, channels;
    const float *weights, *residual;
    float *out;
    int64_t weight_stride, residual_stride, out_stride;
    float low, high;
} pixel_group;

static inline int span_length(int taps, int stride)
{
    return (PIXELS - 1) * stride + taps;
}

/* Loads each input once. */
VECTOR_INLINE void add_span(const int taps, const int stride, vector sums[PIXELS],
                            const float *weight, const float *const *inputs, int64_t channel,
                            int64_t count)
{
    vector weights[MOST_TAPS];
    EACH(tap, taps)
        weights[tap] = vector_load(weight + tap * DEPTHWISE_BLOCK, LANES);
    _Pragma("GCC unroll 32") for (int j = 0; j < (PIXELS - 1) * stride + taps; j++)
    {
        vector in = vector_load(inputs[j] + channel, count);
        EACH(tap, taps) {
            if (j >= tap && (j - tap) % stride == 0 && (j - tap) / stride < PIXELS)
                sums[(j - tap) / stride] += in * weights[tap];
        }
    }
}

VECTOR_INLINE void convolve_channels(const pixel_group *g, const int taps, const int stride,
                                     const int64_t pixels, int64_t channel, int64_t count)
{
    const int64_t lane = channel & (DEPTHWISE_BLOCK - 1);
    const float *bias = g->weights + (channel - lane) * g->weight_stride + lane;
    const float *weight = bias + (1 + g->first_tap) * DEPTHWISE_BLOCK;
    vector sums[PIXELS];
    EACH(i, PIXELS)
        sums[i] = vector_load(bias, LANES);
    const float *const *inputs = g->inputs;
    for (int64_t spans = g->spans; spans > 0; spans--) {
        add_span(taps, stride, sums, weight, inputs, g->shift + channel, count);
        weight += taps * DEPTHWISE_BLOCK;
        inputs += span_length(taps, stride);
    }
    if (g->residual != NULL) {
        EACH(i, PIXELS) {
            if (i < pixels)
                sums[i] += vector_load(g->residual + i * g->residual_stride + channel, count);
        }
    }
    EACH(i, PIXELS) {
        if (i < pixels)
            vector_store(g->out + i * g->out_stride + channel,
                         vector_clamp(sums[i], g->low, g->high), count);
    }
}

typedef struct {
    int taps, stride; /* a lone tap has a stride of 1, and suits any kernel size */
    void (*convolve)(const pixel_group *restrict g);
} convolver;

#define CONVOLVERS(X) X(3, 1) X(3, 2) X(5, 1) X(5, 2) X(7, 1) X(1, 1)

#define DEFINE_CONVOLVER(taps, stride)                                                    \
    static void convolve_##taps##_by_##stride(const pixel_group *restrict g)              \
    {                                                                                     \
        int64_t first = 0;                                                                \
        for (; g->pixels == PIXELS && first + LANES <= g->channels; first += LANES)       \
            convolve_channels(g, taps, stride, PIXELS, first, LANES);                     \
        FOR_EACH_VECTOR(i, count, g->channels - first,                                    \
                        convolve_channels(g, taps, stride, g->pixels, first + i, count)); \
    }
CONVOLVERS(DEFINE_CONVOLVER)

static const convolver *convolver_for(const cpu_window *w)
{
#define CONVOLVER_ROW(taps, stride) {taps, stride, convolve_##taps##_by_##stride},
    static const convolver convolvers[] = {CONVOLVERS(CONVOLVER_ROW)};
    const convolver *c = convolvers;
    while (c->taps > 1 &&
           (w->dilation[1] != 1 || c->taps != w->size[1] || c->stride != w->stride[1]))
        c++;
    return c;
}

/* `row` is where the first span's row of the image starts, and `left` its first column. */
static void list_inputs(const depthwise_job *d, const convolver *how, const float *row,
                        int64_t left, pixel_group *g)
{
    const cpu_conv *c = d->job.conv;
    const cpu_window *w = &c->window;
    const int64_t spacing = how->taps > 1 ? 1 : w->stride[1], stride = c->in_stride;
    const int length = span_length(how->taps, how->stride);
    const float **inputs = g->inputs;
    for (int64_t span = 0, tap = 0, top = 0; span < g->spans; span++) {
        int64_t column = left + tap * w->dilation[1];
        for (int j = 0; j < length; j++, column += spacing)
            *inputs++ = column >= 0 && column < w->in[1] ? row + (top + column) * stride : d->zeros;
        if ((tap += how->taps) == w->size[1]) {
            tap = 0;
            top += w->dilation[0] * w->in[1];
        }
    }
    g->shift = 0;
}

static void convolve_line(const depthwise_job *d, const convolver *how, int64_t line,
                          pixel_group *g)
{
    const conv_job *job = &d->job;
    const cpu_conv *c = job->conv;
    const cpu_window *w = &c->window;
    const int64_t y = line % w->out[0] * w->stride[0] - w->padding[0];
    const int64_t first = min_int(divide_up(max_int(-y, 0), w->dilation[0]), w->size[0]);
    const int64_t end = min_int(w->size[0], divide_up(max_int(w->in[0] - y, 0), w->dilation[0]));
    g->first_tap = first * w->size[1];
    g->spans = max_int(end - first, 0) * (w->size[1] / how->taps);
    const int64_t top = g->spans > 0 ? line / w->out[0] * w->in[0] + y + first * w->dilation[0] : 0;
    const int64_t reach = (PIXELS - 1) * w->stride[1] + (w->size[1] - 1) * w->dilation[1];
    const bool is_clamp = cpu_function_bounds(c->activation, &g->low, &g->high);
    bool was_inside = false;
    for (int64_t x = 0; x < w->out[1]; x += PIXELS) {
        const int64_t left = x * w->stride[1] - w->padding[1], pixel = line * w->out[1] + x;
        const bool is_inside = left >= 0 && left + reach < w->in[1];
        if (is_inside && was_inside)
            g->shift += PIXELS * w->stride[1] * c->in_stride;
        else
            list_inputs(d, how, job->in + top * w->in[1] * c->in_stride, left, g);
        was_inside = is_inside;
        g->pixels = min_int(PIXELS, w->out[1] - x);
        g->residual = job->residual != NULL ? job->residual + pixel * c->residual_stride : NULL;
        g->out = job->out + pixel * c->out_stride;
        how->convolve(g);
        if (!is_clamp)
            VARIANT(activate_rows)(&c->activation, g->out, g->pixels, c->groups, c->out_stride);
    }
}

void VARIANT(convolve_depthwise)(const void *data, int64_t begin, int64_t end, int worker)
{
    const depthwise_job *d = data;
    const cpu_conv *c = d->job.conv;
    const cpu_window *w = &c->window;
    pixel_group g = {.inputs = d->pixels + worker * depthwise_pointers(w),
                     .channels = c->groups,
                     .weights = d->job.packed,
                     .weight_stride = 1 + w->size[0] * w->size[1],
                     .residual_stride = c->residual_stride,
                     .out_stride = c->out_stride};
    for (int64_t line = begin; line < end; line++)
        convolve_line(d, convolver_for(w), line, &g);
}
