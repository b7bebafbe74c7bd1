/* The tiles that Winograd's method would round too coarsely: what finds them, and what they get. */
#include "cpu/winograd.h"

size_t winograd_share_bytes(const cpu_conv *c)
{
    return sizeof(winograd_shares) + (size_t)product_padded(c->in_channels) * sizeof(float);
}

/* The floor spreads the share of a filter of zeros evenly. */
static double square_of(float weight)
{
    return (double)weight * weight + 1e-100;
}

/* Of the first `count` filters of a panel. Each counts equally, whatever its scale. */
FOR_EACH_CPU
static void add_shares(const cpu_conv *c, const float *panel, int64_t count,
                       winograd_shares *shares)
{
    const int64_t width = product_panel_width(), taps = 3 * c->window.size[0];
    double by_tap[9][WIDEST_PANEL] = {{0}}, scales[WIDEST_PANEL];
    for (int64_t tap = 0; tap < taps; tap++) {
        for (int64_t row = tap * c->in_channels; row < (tap + 1) * c->in_channels; row++) {
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                by_tap[tap][i] += square_of(panel[row * width + i]);
        }
    }
    for (int64_t i = 0; i < count; i++) {
        double total = 0;
        for (int64_t tap = 0; tap < taps; tap++)
            total += by_tap[tap][i];
        /* Larger weights could overflow on pixels of finite energy. NaN makes every tile uneven. */
        const double most_total = 1e24;
        scales[i] = total < most_total ? 1 / (total * (double)c->out_channels) : NAN;
        for (int64_t tap = 0; tap < taps; tap++)
            shares->taps[tap] += (float)(by_tap[tap][i] * scales[i]);
    }
    for (int64_t channel = 0; channel < c->in_channels; channel++) {
        double by_filter[WIDEST_PANEL] = {0}, sum = 0;
        for (int64_t row = channel; row < taps * c->in_channels; row += c->in_channels) {
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                by_filter[i] += square_of(panel[row * width + i]);
        }
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < count; i++)
            sum += by_filter[i] * scales[i];
        shares->channels[channel] += (float)sum;
    }
}

void winograd_pack_shares(const cpu_conv *c, const float *panels, winograd_shares *shares)
{
    const int64_t width = product_panel_width();
    memset(shares, 0, winograd_share_bytes(c));
    for (int64_t out = 0; out < c->out_channels; out += width, panels += c->product.panel_stride)
        add_shares(c, panels, min_int(width, c->out_channels - out), shares);
}

cpu_conv winograd_patch_conv(const cpu_conv *c, const winograd_shape *shape, int64_t tiles)
{
    const int *outputs = shape->outputs;
    cpu_conv patches = {.window = {tiles,
                                   {points_for(outputs[0]), points_for(outputs[1])},
                                   {outputs[0], outputs[1]},
                                   {c->window.size[0], c->window.size[1]},
                                   .stride = {1, 1},
                                   .dilation = {1, 1}},
                        .in_channels = c->in_channels,
                        .out_channels = c->out_channels,
                        .groups = 1,
                        .in_stride = c->in_channels,
                        .out_stride = c->out_channels};
    direct_method.prepare(&patches, 1);
    return patches;
}

/* Returns where the next patch goes. */
static float *gather_patch(const winograd_block *b, int64_t piece, float *to)
{
    const cpu_conv *c = b->job->conv;
    const size_t bytes = (size_t)c->in_channels * sizeof *to;
    const int wide = points_for(b->shape.outputs[1]);
    int64_t pixels[MOST_POINTS * MOST_POINTS] = {0};
    find_pixels(b, piece, b->shape.outputs, true, pixels);
    for (int i = 0; i < b->shape.points; i++, to += c->in_channels) {
        int64_t pixel = pixels[i / wide * MOST_POINTS + i % wide];
        if (pixel >= 0)
            memcpy(to, b->job->in + pixel * c->in_stride, bytes);
        else
            memset(to, 0, bytes);
    }
    return to;
}

/* Returns the sums of the next patch. */
static float *finish_patch(const winograd_block *b, int64_t piece, float *sums)
{
    const conv_job *job = b->job;
    const cpu_conv *c = job->conv;
    const int wide = b->shape.outputs[1];
    int64_t pixels[MOST_POINTS * MOST_POINTS] = {0};
    find_pixels(b, piece, b->shape.outputs, false, pixels);
    for (int i = 0; i < b->shape.outputs[0] * wide; i++, sums += c->out_channels) {
        int64_t pixel = pixels[i / wide * MOST_POINTS + i % wide];
        if (pixel < 0)
            continue;
        if (job->residual != NULL)
            cpu_apply((cpu_function){CPU_ADD, 0, 0},
                      (cpu_operand[]){{sums, 1}, {job->residual + pixel * c->residual_stride, 1}},
                      sums, c->out_channels);
        cpu_apply(c->activation, &(cpu_operand){sums, 1}, job->out + pixel * c->out_stride,
                  c->out_channels);
    }
    return sums;
}

void winograd_run_directly(const cpu_thread_pool *thread_pool, const winograd_block *b,
                           const int64_t *pieces, int64_t count)
{
    float *patch = b->inputs;
    for (int64_t i = 0; i < count; i++)
        patch = gather_patch(b, pieces[i], patch);
    cpu_conv patches = winograd_patch_conv(b->job->conv, &b->shape, count);
    direct_method.run(thread_pool,
                      &(conv_job){&patches, b->job->packed, b->inputs, NULL, b->outputs});
    float *sums = b->outputs;
    for (int64_t i = 0; i < count; i++)
        sums = finish_patch(b, pieces[i], sums);
}
