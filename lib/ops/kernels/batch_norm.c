/* Batch normalisation in training, where libtorch sums the elements one by one. */
#include "cpu/batch_norm.h"
#include "bridge/tensor.h"

#include <torchc/ops/nn.h>

#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

enum {
    INPUT,
    WEIGHT,
    BIAS,
    RUNNING_MEAN,
    RUNNING_VAR,
    TENSOR_COUNT
};

enum {
    LEAST_AREA = 16
};

static int64_t cost_of(const cpu_batch_norm *n)
{
    return 4 * n->batch * n->channels * n->area;
}

/* The note holds the statistics. */
static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    cpu_batch_norm n = *(const cpu_batch_norm *)settings;
    n.in = pass->inputs[INPUT];
    n.weight = pass->inputs[WEIGHT];
    n.statistics = pass->notes[0];
    float *const *grads = pass->input_grads;
    KERNEL_THREADS(threads, local, cost_of(&n));
    return cpu_batch_norm_backward(
        &threads.thread_pool, &n,
        &(cpu_batch_norm_grads){pass->output_grads[0], grads[INPUT], grads[WEIGHT], grads[BIAS]});
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    outputs[0] = tch_batch_norm(local, inputs[INPUT], inputs[WEIGHT], inputs[BIAS],
                                tch_tensor_none(), tch_tensor_none(), true, 0,
                                ((const cpu_batch_norm *)settings)->epsilon, false);
}

/* False unless each has one number for each channel, and libtorch would take the statistics. */
static bool read_parameters(tch_scope *local, tch_tensor *const *parameters, int64_t channels,
                            float **elements)
{
    for (size_t i = WEIGHT; i < TENSOR_COUNT; i++) {
        if (!kernel_optional(local, parameters[i - WEIGHT], TCH_INTS(channels), &elements[i]) ||
            (i >= RUNNING_MEAN && kernel_needs_grad(local, parameters[i - WEIGHT])))
            return false;
    }
    return (elements[RUNNING_MEAN] == NULL) == (elements[RUNNING_VAR] == NULL);
}

tch_tensor *kernel_batch_norm(tch_scope *local, tch_tensor *input, tch_tensor *const *parameters,
                              double momentum, double eps)
{
    static const kernel_class kernel = {"BatchNorm", backward, reference, false};
    tch_ints shape;
    float *elements[TENSOR_COUNT] = {kernel_elements(local, input, &shape)};
    if (elements[INPUT] == NULL || shape.count < 3 || eps <= 0)
        return NULL;
    cpu_batch_norm sizes = {shape.data[0], shape.data[1], 1, .epsilon = eps};
    for (size_t i = 2; i < shape.count; i++)
        sizes.area *= shape.data[i];
    if (sizes.area < LEAST_AREA || !read_parameters(local, parameters, sizes.channels, elements))
        return NULL;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL, "aten::batch_norm");
    float *statistics = NULL;
    float *out = NULL;
    tch_tensor *note = kernel_allocate(
        local, TCH_INTS(sizes.channels, sizeof(cpu_channel_statistics) / sizeof(float)),
        &statistics);
    tch_tensor *output = kernel_allocate(local, shape, &out);
    if (output == NULL)
        return NULL;
    cpu_batch_norm n = sizes;
    n.in = elements[INPUT];
    n.weight = elements[WEIGHT];
    n.bias = elements[BIAS];
    n.statistics = (cpu_channel_statistics *)statistics;
    KERNEL_THREADS(threads, local, cost_of(&n));
    if (!cpu_batch_norm_run(&threads.thread_pool, &n, out) || !scope_ok(local))
        return NULL;
    cpu_batch_norm_track(&n, momentum, elements[RUNNING_MEAN], elements[RUNNING_VAR]);
    for (size_t i = RUNNING_MEAN; i < TENSOR_COUNT; i++) {
        if (elements[i] != NULL)
            bridge_tensor_note_write(parameters[i - WEIGHT]->impl);
    }
    kernel_record(local,
                  &(kernel_call){&kernel, &sizes, sizeof sizes,
                                 TCH_TENSORS(input, parameters[0], parameters[1]),
                                 TCH_TENSORS(note), 1U << BIAS},
                  &output, 1);
    return scope_ok(local) ? output : NULL;
}
