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

/* Each filter counts equally, whatever its scale. */
static void add_shares(const cpu_conv *c, const float *filter, const int64_t strides[4],
                       winograd_shares *shares)
{
    double taps[3][3] = {{0}};
    double total = 0;
    for (int64_t y = 0; y < c->window.size[0]; y++) {
        for (int64_t i = 0; i < c->in_channels; i++) {
#pragma GCC unroll 3
            for (int x = 0; x < 3; x++)
                taps[y][x] += square_of(filter[i * strides[1] + y * strides[2] + x * strides[3]]);
        }
        total += taps[y][0] + taps[y][1] + taps[y][2];
    }
    /* Larger weights could overflow on pixels of finite energy. NaN makes every tile uneven. */
    const double most_total = 1e24;
    double scale = total < most_total ? 1 / (total * (double)c->out_channels) : NAN;
    for (int64_t y = 0; y < c->window.size[0]; y++) {
        for (int x = 0; x < 3; x++)
            shares->taps[3 * y + x] += (float)(taps[y][x] * scale);
        for (int64_t i = 0; i < c->in_channels; i++) {
            const float *row = filter + i * strides[1] + y * strides[2];
            double sum =
                square_of(row[0]) + square_of(row[strides[3]]) + square_of(row[2 * strides[3]]);
            shares->channels[i] += (float)(sum * scale);
        }
    }
}

void winograd_pack_shares(const cpu_conv *c, const float *weight, const int64_t strides[4],
                          winograd_shares *shares)
{
    memset(shares, 0, winograd_share_bytes(c));
    for (int64_t out = 0; out < c->out_channels; out++)
        add_shares(c, weight + out * strides[0], strides, shares);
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
