#include "cpu/conv_methods.h"

void cpu_conv_prepare(cpu_conv *conv, int workers)
{
    static const conv_method *const methods[] = {&depthwise_method, &narrow_method,
                                                 &winograd_method, &fast_method, &direct_method};
    conv->workspace_bytes = 0;
    const conv_method *const *method = methods;
    while (!(*method)->prepare(conv, workers))
        method++;
    conv->how = *method;
}

void cpu_conv_pack(const cpu_conv *conv, const float *weight, const int64_t strides[4],
                   const float *bias, void *packed)
{
    conv->how->pack(conv, weight, strides, bias, packed);
}

void cpu_conv_run(const cpu_thread_pool *thread_pool, const cpu_conv *conv, const void *packed,
                  const float *in, const float *residual, float *out)
{
    conv->how->run(thread_pool, &(conv_job){conv, packed, in, residual, out});
}
