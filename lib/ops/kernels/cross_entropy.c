/* The mean cross entropy of a small batch, where libtorch's two operators and their two steps of
 * autograd cost far more than the arithmetic. */
#include "cpu/cross_entropy.h"

#include <torchc/ops.h>

#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

enum {
    MOST_SCORES = 2048 /* more are not worth keeping until the backward pass, as the kernel must */
};

/* The notes. */
enum {
    TARGETS,
    LOG_CHANCES
};

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    (void)local;
    const int64_t *shape = settings;
    const cpu_cross_entropy loss = {shape[0], shape[1], pass->notes[TARGETS],
                                    pass->notes[LOG_CHANCES]};
    if (pass->input_grads[0] != NULL)
        cpu_cross_entropy_backward(&loss, *pass->output_grads[0], pass->input_grads[0]);
    return isfinite(*pass->output_grads[0]);
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    (void)settings;
    outputs[0] = tch_cross_entropy_loss(local, inputs[0], inputs[1 + TARGETS]);
}

/* NULL unless there is a class for each row, and none is ignored or out of range. */
static const int64_t *read_targets(tch_scope *local, tch_tensor *target, tch_ints shape,
                                   int64_t ignored_class)
{
    bridge_tensor_info info;
    if (!tensor_describe(local, target, "target", &info) || info.dtype != TCH_INT64 ||
        info.data == NULL || info.shape.count != 1 || info.numel != shape.data[0])
        return NULL;
    const int64_t *targets = info.data;
    for (int64_t row = 0; row < info.numel; row++) {
        if (targets[row] < 0 || targets[row] >= shape.data[1] || targets[row] == ignored_class)
            return NULL;
    }
    return targets;
}

tch_tensor *kernel_cross_entropy(tch_scope *local, tch_tensor *input, tch_tensor *target,
                                 int64_t ignored_class, bool saves_copy)
{
    static const kernel_class kernel = {"CrossEntropy", backward, reference, false};
    tch_ints shape;
    const float *scores = kernel_elements(local, input, &shape);
    if (scores == NULL || shape.count != 2 || shape.data[0] * shape.data[1] > MOST_SCORES)
        return NULL;
    cpu_cross_entropy loss = {shape.data[0], shape.data[1],
                              .targets = read_targets(local, target, shape, ignored_class)};
    if (loss.targets == NULL)
        return NULL;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL, "aten::cross_entropy_loss");
    void *kept_targets = NULL;
    float *mean = NULL;
    tch_tensor *notes[2];
    notes[TARGETS] = tensor_allocate(local, TCH_INTS(loss.rows), TCH_INT64, &kept_targets);
    notes[LOG_CHANCES] = kernel_allocate(local, shape, &loss.log_chances);
    tch_tensor *output = kernel_allocate(local, TCH_EMPTY(tch_ints), &mean);
    if (output == NULL)
        return NULL;
    memcpy(kept_targets, loss.targets, (size_t)loss.rows * sizeof *loss.targets);
    const cpu_thread_pool alone = cpu_alone(NULL);
    *mean = cpu_cross_entropy_run(&alone, &loss, scores);
    kernel_record(local,
                  &(kernel_call){&kernel, shape.data, 2 * sizeof *shape.data,
                                 TCH_TENSORS(saves_copy ? tch_clone(local, input) : input),
                                 .notes = {notes, COUNT_OF(notes)}},
                  &output, 1);
    return scope_ok(local) ? output : NULL;
}
