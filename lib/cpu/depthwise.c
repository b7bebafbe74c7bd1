/* A convolution in which each channel keeps to itself. */
#include "cpu/conv_methods.h"

static int64_t taps_of(const cpu_conv *c)
{
    return c->window.size[0] * c->window.size[1];
}

static bool prepare(cpu_conv *c, int workers)
{
    (void)workers;
    if (c->groups == 1 || c->groups != c->in_channels || c->groups != c->out_channels)
        return false;
    c->method = "depthwise";
    c->packed_bytes = (size_t)((1 + taps_of(c)) * product_padded(c->groups)) * sizeof(float);
    return true;
}

static void pack(const cpu_conv *c, const float *weight, const int64_t strides[4],
                 const float *bias, float *packed)
{
    int64_t padded = product_padded(c->groups);
    product_pack_bias(bias, c->groups, packed);
    for (int64_t tap = 0; tap < taps_of(c); tap++) {
        const float *first =
            weight + tap / c->window.size[1] * strides[2] + tap % c->window.size[1] * strides[3];
        for (int64_t i = 0; i < padded; i++)
            packed[(1 + tap) * padded + i] = i < c->groups ? first[i * strides[0]] : 0;
    }
}

static void run(const cpu_thread_pool *thread_pool, const conv_job *job)
{
    const cpu_window *w = &job->conv->window;
    cpu_run(thread_pool, w->batch * w->out[0], w->out[1] * job->conv->groups * taps_of(job->conv),
            CPU_PICK(convolve_depthwise), job);
}

const conv_method depthwise_method = {prepare, pack, run};
