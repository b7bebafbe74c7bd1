/* Max pooling, where libtorch's loop mispredicts most of its comparisons. */
#include <torchc/ops/nn.h>

#include "cpu/planar_pool.h"
#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

enum {
    MOST_TAPS = 16,
    FEWEST_PLANES = 4 /* to pay for the table of places */
};

static int64_t cost_of(const cpu_window *w)
{
    return 4 * w->batch * w->in[0] * w->in[1];
}

/* The note holds the place of each maximum. */
static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    KERNEL_THREADS(threads, local, cost_of(settings));
    if (pass->input_grads[0] != NULL)
        cpu_planar_pool_backward(&threads.thread_pool, settings, pass->notes[0],
                                 pass->output_grads[0], pass->input_grads[0]);
    return true;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    const cpu_window *w = settings;
    outputs[0] =
        tch_max_pool2d_with(local, inputs[0], (tch_ints){w->size, 2}, (tch_ints){w->stride, 2},
                            (tch_ints){w->padding, 2}, TCH_INTS(1, 1), false);
}

static bool measure(tch_ints shape, const int64_t *size, kernel_window window, cpu_window *w)
{
    w->batch = shape.data[0] * shape.data[1];
    for (size_t i = 0; i < 2; i++) {
        w->in[i] = shape.data[2 + i];
        w->size[i] = size[i];
        w->stride[i] = window.stride[i];
        w->padding[i] = window.padding[i];
        w->dilation[i] = window.dilation[i];
        if (size[i] < 1 || size[i] > MOST_TAPS || w->stride[i] < 1 || w->padding[i] < 0 ||
            w->padding[i] > size[i] / 2 || w->dilation[i] != 1 ||
            w->in[i] + 2 * w->padding[i] < size[i])
            return false;
        w->out[i] = (w->in[i] + 2 * w->padding[i] - size[i]) / w->stride[i] + 1;
    }
    return size[0] * size[1] <= MOST_TAPS && w->batch >= FEWEST_PLANES &&
           w->in[0] * w->in[1] <= INT32_MAX;
}

tch_tensor *kernel_max_pool2d(tch_scope *local, tch_tensor *input, const int64_t *size,
                              kernel_window window, bool ceil_mode)
{
    static const kernel_class kernel = {"MaxPool2D", backward, reference, false};
    tch_ints shape;
    cpu_window w;
    const float *in = ceil_mode ? NULL : kernel_elements(local, input, &shape);
    if (in == NULL || shape.count != 4 || !measure(shape, size, window, &w))
        return NULL;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL, "aten::max_pool2d");
    const tch_ints pooled = TCH_INTS(shape.data[0], shape.data[1], w.out[0], w.out[1]);
    void *winners = NULL;
    float *out = NULL;
    tch_tensor *note = tensor_allocate(local, pooled, TCH_INT32, &winners);
    tch_tensor *output = kernel_allocate(local, pooled, &out);
    KERNEL_THREADS(threads, local, cost_of(&w));
    if (thread_pool_take_workspace(&threads, cpu_planar_pool_workspace(&w)))
        cpu_planar_pool_run(&threads.thread_pool, &w, in, out, winners);
    kernel_record(
        local,
        &(kernel_call){&kernel, &w, sizeof w, TCH_TENSORS(input), .notes = TCH_TENSORS(note)},
        &output, 1);
    return scope_ok(local) ? output : NULL;
}
