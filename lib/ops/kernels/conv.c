/* Convolution of small feature maps with few channels, where libtorch spends as long on changing
 * layouts as on arithmetic. */
#include <torchc/ops/nn.h>

#include "cpu/planar_conv.h"
#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

enum {
    INPUT,
    WEIGHT,
    BIAS
};

enum {
    MOST_WEIGHTS = 5000 /* with more, libtorch is as fast */
};

static int64_t count_weights(const cpu_planar_conv *c)
{
    return c->out_channels * c->in_channels * c->kernel[0] * c->kernel[1];
}

static int64_t cost_of(const cpu_planar_conv *c)
{
    return c->batch * c->in[0] * c->in[1] * count_weights(c);
}

static bool take_workspace(scope_thread_pool *threads, const cpu_planar_conv *c)
{
    return thread_pool_take_workspace(threads,
                                      cpu_planar_conv_workspace(c, threads->thread_pool.workers));
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    const cpu_planar_conv *c = settings;
    float *const *grads = pass->input_grads;
    KERNEL_THREADS(threads, local, cost_of(c));
    if (!take_workspace(&threads, c))
        return true;
    if ((grads[WEIGHT] != NULL || grads[BIAS] != NULL) &&
        !cpu_planar_conv_backward_weights(&threads.thread_pool, c, pass->inputs[INPUT],
                                          pass->output_grads[0], grads[WEIGHT], grads[BIAS]))
        return false;
    if (grads[INPUT] != NULL)
        cpu_planar_conv_backward_input(&threads.thread_pool, c, pass->inputs[WEIGHT],
                                       pass->output_grads[0], grads[INPUT]);
    return true;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    const cpu_planar_conv *c = settings;
    outputs[0] = tch_conv2d_with(local, inputs[INPUT], inputs[WEIGHT], inputs[BIAS], TCH_INTS(1, 1),
                                 (tch_ints){c->padding, 2}, TCH_INTS(1, 1), 1);
}

static bool suits(tch_scope *local, const cpu_planar_conv *c, kernel_window window)
{
    for (int axis = 0; axis < 2; axis++) {
        if (window.stride[axis] != 1 || window.dilation[axis] != 1 || c->padding[axis] < 0 ||
            c->padding[axis] >= c->kernel[axis] || cpu_planar_conv_out(c, axis) <= 0)
            return false;
    }
    return count_weights(c) <= MOST_WEIGHTS && cpu_planar_conv_is_efficient(c) &&
           c->batch >= bridge_thread_count(&local->context);
}

tch_tensor *kernel_conv2d(tch_scope *local, tch_tensor *input, tch_tensor *weight, tch_tensor *bias,
                          kernel_window window, int64_t groups)
{
    static const kernel_class kernel = {"Conv2D", backward, reference, false};
    tch_ints x;
    tch_ints w;
    const float *images = groups == 1 ? kernel_elements(local, input, &x) : NULL;
    const float *weights = images != NULL ? kernel_elements(local, weight, &w) : NULL;
    if (weights == NULL || x.count != 4 || w.count != 4 || x.data[1] != w.data[1])
        return NULL;
    const cpu_planar_conv c = {x.data[0],
                               x.data[1],
                               w.data[0],
                               {x.data[2], x.data[3]},
                               {w.data[2], w.data[3]},
                               {window.padding[0], window.padding[1]}};
    float *biases = NULL;
    /* The kernel multiplies the padding too, and 0 times infinity is not 0. */
    if (!suits(local, &c, window) || !cpu_all_finite(weights, count_weights(&c)) ||
        !kernel_optional(local, bias, TCH_INTS(c.out_channels), &biases))
        return NULL;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL, "aten::conv2d");
    float *out = NULL;
    tch_tensor *output = kernel_allocate(
        local,
        TCH_INTS(c.batch, c.out_channels, cpu_planar_conv_out(&c, 0), cpu_planar_conv_out(&c, 1)),
        &out);
    KERNEL_THREADS(threads, local, cost_of(&c));
    if (take_workspace(&threads, &c))
        cpu_planar_conv_run(&threads.thread_pool, &c, images, weights, biases, out);
    kernel_record(local,
                  &(kernel_call){&kernel, &c, sizeof c, TCH_TENSORS(input, weight, bias),
                                 .unsaved = 1U << BIAS},
                  &output, 1);
    return scope_ok(local) ? output : NULL;
}
