/* The convolutions that are faster here than in libtorch: those with few channels, where it spends
 * as long on changing layouts as on arithmetic; those that suit Winograd's method; and 1 x 1 ones.
 */
#include "ops/kernels/conv.h"

#include <torchc/ops/nn.h>

#include "cpu/planar_winograd.h"
#include "cpu/rows.h"
#include "ops/kernels/kernels.h"

enum {
    MOST_FEW_WEIGHTS = 5000, /* with more, libtorch is as fast */
    FEWEST_POINTWISE_CHANNELS = 16
};

static int64_t count_weights(const cpu_planar_conv *c)
{
    return c->out_channels * c->in_channels * c->kernel[0] * c->kernel[1];
}

static int64_t cost_of(const cpu_planar_conv *c)
{
    return c->batch * c->in[0] * c->in[1] * count_weights(c);
}

static bool take_workspace(scope_thread_pool *threads, const kernel_conv *c)
{
    const int workers = threads->thread_pool.workers;
    return thread_pool_take_workspace(
        threads, c->method == CONV_WINOGRAD ? cpu_planar_winograd_workspace(&c->sizes, workers)
                                            : cpu_planar_conv_workspace(&c->sizes, workers));
}

static void sum_bias_grad(tch_scope *local, const kernel_conv *c, const kernel_pass *pass)
{
    const int64_t batch = c->sizes.batch, channels = c->sizes.out_channels;
    float *sums = kernel_scratch(local, batch * channels);
    KERNEL_THREADS(threads, local, batch * channels * kernel_conv_area(c));
    if (sums != NULL)
        cpu_sum_run(&threads.thread_pool, &(cpu_sum){batch * channels, kernel_conv_area(c), 1, 1},
                    pass->output_grads[0], sums);
    kernel_sum_rows(local, cpu_matrix_of(sums, batch, channels), pass->input_grads[CONV_BIAS]);
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    const kernel_conv *c = settings;
    float *const *grads = pass->input_grads;
    if (grads[CONV_BIAS] != NULL)
        sum_bias_grad(local, c, pass);
    if (c->method == CONV_POINTWISE) {
        pointwise_conv_backward(local, c, pass);
        return true;
    }
    const bool is_winograd = c->method == CONV_WINOGRAD;
    KERNEL_THREADS(threads, local, cost_of(&c->sizes));
    if (!take_workspace(&threads, c))
        return true;
    if (grads[CONV_WEIGHT] != NULL &&
        !(is_winograd ? cpu_planar_winograd_backward_weights : cpu_planar_conv_backward_weights)(
            &threads.thread_pool, &c->sizes, pass->inputs[CONV_INPUT], pass->output_grads[0],
            grads[CONV_WEIGHT]))
        return false;
    if (grads[CONV_INPUT] != NULL)
        (is_winograd ? cpu_planar_winograd_backward_input : cpu_planar_conv_backward_input)(
            &threads.thread_pool, &c->sizes, pass->inputs[CONV_WEIGHT], pass->output_grads[0],
            grads[CONV_INPUT]);
    return true;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    const kernel_conv *c = settings;
    outputs[0] = tch_conv2d_with(local, inputs[CONV_INPUT], inputs[CONV_WEIGHT], inputs[CONV_BIAS],
                                 (tch_ints){c->stride, 2}, (tch_ints){c->sizes.padding, 2},
                                 TCH_INTS(1, 1), 1);
}

static kernel_conv_method choose_method(tch_scope *local, const cpu_planar_conv *c,
                                        kernel_window window, const float *weights)
{
    for (int axis = 0; axis < 2; axis++) {
        if (window.stride[axis] < 1 || window.stride[axis] > c->in[axis] ||
            window.dilation[axis] != 1 || c->padding[axis] < 0 ||
            c->padding[axis] >= c->kernel[axis] || cpu_planar_conv_out(c, axis) <= 0)
            return CONV_BY_LIBTORCH;
    }
    if (c->kernel[0] == 1 && c->kernel[1] == 1 &&
        min_int(c->in_channels, c->out_channels) >= FEWEST_POINTWISE_CHANNELS)
        return CONV_POINTWISE;
    const bool has_few = count_weights(c) <= MOST_FEW_WEIGHTS && cpu_planar_conv_is_efficient(c) &&
                         c->batch >= bridge_thread_count(&local->context);
    /* These multiply the padding too, and 0 times infinity is not 0. */
    if (window.stride[0] != 1 || window.stride[1] != 1 ||
        !(has_few || cpu_planar_winograd_suits(c)) || !cpu_all_finite(weights, count_weights(c)))
        return CONV_BY_LIBTORCH;
    return has_few ? CONV_FEW_CHANNELS : CONV_WINOGRAD;
}

static void forward(tch_scope *local, const kernel_conv *c, const float *in, const float *weight,
                    const float *bias, float *out)
{
    KERNEL_THREADS(threads, local, cost_of(&c->sizes));
    if (c->method == CONV_POINTWISE)
        pointwise_conv_run(local, c, in, weight, bias, out);
    else if (take_workspace(&threads, c))
        (c->method == CONV_WINOGRAD ? cpu_planar_winograd_run : cpu_planar_conv_run)(
            &threads.thread_pool, &c->sizes, in, weight, bias, out);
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
    kernel_conv c = {{x.data[0],
                      x.data[1],
                      w.data[0],
                      {x.data[2], x.data[3]},
                      {w.data[2], w.data[3]},
                      {window.padding[0], window.padding[1]}},
                     .stride = {window.stride[0], window.stride[1]}};
    c.method = choose_method(local, &c.sizes, window, weights);
    float *biases = NULL;
    if (c.method == CONV_BY_LIBTORCH || !kernel_optional(local, bias, TCH_INTS(w.data[0]), &biases))
        return NULL;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL, "aten::conv2d");
    float *out = NULL;
    tch_tensor *output = kernel_allocate(
        local, TCH_INTS(x.data[0], w.data[0], kernel_conv_out(&c, 0), kernel_conv_out(&c, 1)),
        &out);
    if (output != NULL)
        forward(local, &c, images, weights, biases, out);
    kernel_record(local,
                  &(kernel_call){&kernel, &c, sizeof c, TCH_TENSORS(input, weight, bias),
                                 .unsaved = 1U << CONV_BIAS},
                  &output, 1);
    return scope_ok(local) ? output : NULL;
}
