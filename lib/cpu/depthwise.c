/* A convolution in which each channel keeps to itself. */
#include "cpu/conv_methods.h"

static int64_t taps_of(const cpu_conv *c)
{
    return c->window.size[0] * c->window.size[1];
}

static int64_t padded_channels(const cpu_conv *c)
{
    return divide_up(c->groups, DEPTHWISE_BLOCK) * DEPTHWISE_BLOCK;
}

/* A pixel of zeros is packed after the weights. */
static int64_t weight_floats(const cpu_conv *c)
{
    return (1 + taps_of(c)) * padded_channels(c);
}

static bool prepare(cpu_conv *c, int workers)
{
    if (c->groups == 1 || c->groups != c->in_channels || c->groups != c->out_channels)
        return false;
    c->method = "depthwise";
    c->packed_bytes = (size_t)(weight_floats(c) + padded_channels(c)) * sizeof(float);
    c->workspace_bytes = (size_t)(workers * depthwise_pointers(&c->window)) * sizeof(void *);
    return true;
}

static void pack(const cpu_conv *c, const void *floats, const int64_t strides[4], const float *bias,
                 float *packed)
{
    const float *weight = floats;
    memset(packed, 0, c->packed_bytes);
    for (int64_t i = 0; i < c->groups; i++, weight += strides[0]) {
        float *to = packed + (i - i % DEPTHWISE_BLOCK) * (1 + taps_of(c)) + i % DEPTHWISE_BLOCK;
        *to = bias != NULL ? bias[i] : 0;
        for (int64_t y = 0; y < c->window.size[0]; y++) {
            for (int64_t x = 0; x < c->window.size[1]; x++)
                *(to += DEPTHWISE_BLOCK) = weight[y * strides[2] + x * strides[3]];
        }
    }
}

static void run(const cpu_thread_pool *thread_pool, const conv_job *job)
{
    const cpu_conv *c = job->conv;
    const cpu_window *w = &c->window;
    cpu_run(thread_pool, w->batch * w->out[0], w->out[1] * c->groups * taps_of(c),
            CPU_PICK(convolve_depthwise),
            &(depthwise_job){*job, job->packed + weight_floats(c), thread_pool->workspace});
}

const conv_method depthwise_method = {prepare, pack, run, NULL};
