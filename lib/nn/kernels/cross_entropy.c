/* The mean cross entropy of a small batch, where libtorch's two operators and their two steps of
 * autograd cost far more than the arithmetic. */
#include <math.h>

#include <torchc/ops.h>

#include "nn/kernels/kernel.h"
#include "nn/kernels/kernels.h"

enum {
    MOST_SCORES = 2048 /* with more, libtorch's vectors of exponentials win */
};

/* The classes are held as floats, since a kernel's inputs are. */
enum {
    SCORES,
    CLASSES
};

/* The note is the gradient of the sum over the rows. */
static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    (void)local;
    const int64_t *shape = settings;
    const float *slopes = pass->notes[0];
    float scale = *pass->output_grads[0] / (float)shape[0];
    for (int64_t i = 0; pass->input_grads[SCORES] != NULL && i < shape[0] * shape[1]; i++)
        pass->input_grads[SCORES][i] = slopes[i] * scale;
    return isfinite(scale);
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    (void)settings;
    outputs[0] = tch_cross_entropy_loss(local, inputs[SCORES],
                                        tch_tensor_to_dtype(local, inputs[CLASSES], TCH_INT64));
}

static float loss_of_row(const float *scores, int64_t count, int64_t target, float *slopes)
{
    float top = scores[0];
    for (int64_t i = 1; i < count; i++)
        top = scores[i] > top ? scores[i] : top;
    float sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += slopes[i] = expf(scores[i] - top);
    for (int64_t i = 0; i < count; i++)
        slopes[i] /= sum;
    slopes[target] -= 1;
    return logf(sum) - (scores[target] - top);
}

/* NULL unless there is a class for each row, and none is ignored or out of range. */
static const int64_t *read_targets(tch_scope *local, tch_tensor *target, tch_ints shape)
{
    bridge_tensor_info info;
    if (!tensor_describe(local, target, "target", &info) || info.dtype != TCH_INT64 ||
        info.data == NULL || info.shape.count != 1 || info.numel != shape.data[0])
        return NULL;
    const int64_t *targets = info.data;
    for (int64_t row = 0; row < info.numel; row++) {
        if (targets[row] < 0 || targets[row] >= shape.data[1])
            return NULL;
    }
    return targets;
}

tch_tensor *kernel_cross_entropy(tch_scope *local, tch_tensor *input, tch_tensor *target)
{
    static const kernel_class kernel = {"CrossEntropy", backward, reference};
    tch_ints shape;
    const float *scores = kernel_elements(local, input, &shape);
    if (scores == NULL || shape.count != 2 || shape.data[0] * shape.data[1] > MOST_SCORES)
        return NULL;
    const int64_t *targets = read_targets(local, target, shape);
    if (targets == NULL)
        return NULL;
    float *classes = NULL;
    float *slopes = NULL;
    float *mean = NULL;
    tch_tensor *held = kernel_allocate(local, (tch_ints){shape.data, 1}, &classes);
    tch_tensor *note = kernel_allocate(local, shape, &slopes);
    tch_tensor *loss = kernel_allocate(local, TCH_EMPTY(tch_ints), &mean);
    if (loss == NULL)
        return NULL;
    double total = 0;
    for (int64_t row = 0, start = 0; row < shape.data[0]; row++, start += shape.data[1]) {
        classes[row] = (float)targets[row];
        total += loss_of_row(scores + start, shape.data[1], targets[row], slopes + start);
    }
    *mean = (float)(total / (double)shape.data[0]);
    kernel_record(local, &kernel, shape.data, 2 * sizeof *shape.data, TCH_TENSORS(input, held),
                  TCH_TENSORS(note), &loss, 1);
    return scope_ok(local) ? loss : NULL;
}
