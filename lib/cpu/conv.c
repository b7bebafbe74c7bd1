#include "cpu/conv_methods.h"

void cpu_conv_prepare(cpu_conv *conv, int workers)
{
    static const conv_method *const methods[] = {
        &depthwise_method, &few_outputs_method, &winograd_method, &quantized_method,
        &fast_method,      &amx_method,         &direct_method};
    const size_t first_with_narrow_weights = 3;
    const cpu_weight_type wanted = conv->weight_type;
    conv->workspace_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        conv->weight_type = i >= first_with_narrow_weights ? wanted : CPU_FLOAT32;
        conv->how = methods[i];
        if (conv->how->prepare(conv, workers))
            break;
    }
}

void cpu_conv_pack(const cpu_conv *conv, const void *weight, const int64_t strides[4],
                   const float *bias, void *packed)
{
    conv->how->pack(conv, weight, strides, bias, packed);
}

void cpu_conv_run(const cpu_thread_pool *thread_pool, const cpu_conv *conv, const void *packed,
                  const float *in, const float *residual, float *out)
{
    conv->how->run(thread_pool, &(conv_job){conv, packed, in, residual, out});
}

void cpu_conv_read_row(const cpu_conv *conv, const void *packed, int64_t row, float *to)
{
    conv->how->read_row(conv, packed, row, to);
}
