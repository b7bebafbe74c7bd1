/* Attention with no mask or dropout, on three tensors or on one that holds all three. */
#include <math.h>

#include <torchc/ops.h>

#include "cpu/attention_backward.h"
#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

enum {
    FEWEST_STEPS = 8
};

typedef struct {
    cpu_attention cpu;
    bool batch_first; /* only of a packed tensor */
} attending;

static int64_t cost_of(const cpu_attention *a)
{
    return a->batch[0] * a->batch[1] * a->queries * a->keys * a->width;
}

/* Each thread of a backward pass takes whole heads. */
static bool suits(tch_scope *local, const cpu_attention *a)
{
    return min_int(a->queries, a->keys) >= FEWEST_STEPS &&
           a->batch[0] * a->batch[1] >= bridge_thread_count(&local->context);
}

/* False unless the output is finite. It has no gaps. */
static bool attend(tch_scope *local, const cpu_attention *a, const float *const *inputs, float *out)
{
    KERNEL_THREADS(threads, local, cost_of(a));
    if (!thread_pool_take_workspace(&threads,
                                    cpu_attention_workspace(a, threads.thread_pool.workers)))
        return false;
    cpu_attention_run(&threads.thread_pool, a, inputs[ATTENTION_QUERY], inputs[ATTENTION_KEY],
                      inputs[ATTENTION_VALUE], NULL, out);
    return scope_ok(local) &&
           cpu_all_finite(out, a->batch[0] * a->batch[1] * a->queries * a->value_width);
}

static bool run_backward(tch_scope *local, const cpu_attention *a, const cpu_attention_pass *pass)
{
    KERNEL_THREADS(threads, local, cost_of(a));
    return !thread_pool_take_workspace(
               &threads, cpu_attention_backward_workspace(a, threads.thread_pool.workers)) ||
           cpu_attention_backward(&threads.thread_pool, a, pass);
}

/* Step by step, since libtorch's fused attention has no second derivative. */
static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    const cpu_attention *a = &((const attending *)settings)->cpu;
    attention stepwise = {inputs[ATTENTION_QUERY],
                          inputs[ATTENTION_KEY],
                          inputs[ATTENTION_VALUE],
                          tch_tensor_none(),
                          0,
                          a->is_causal,
                          TCH_FLOAT(a->scale)};
    outputs[0] = tch_matmul(local, attention_weights(local, stepwise), stepwise.value);
}

/* ---- Three tensors ---- */

static cpu_strides strides_of(const int64_t *strides)
{
    return (cpu_strides){{strides[0], strides[1]}, strides[2], 1};
}

static void set_strides(cpu_attention *a, const int64_t *const *inputs, const int64_t *output)
{
    a->query = strides_of(inputs[ATTENTION_QUERY]);
    a->key = strides_of(inputs[ATTENTION_KEY]);
    a->value = strides_of(inputs[ATTENTION_VALUE]);
    a->out = strides_of(output);
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    cpu_attention a = ((const attending *)settings)->cpu;
    set_strides(&a, pass->input_strides, pass->output_grad_strides[0]);
    cpu_attention_pass operands = {.out_grad = pass->output_grads[0]};
    for (size_t i = 0; i < ATTENTION_INPUT_COUNT; i++) {
        operands.inputs[i] = pass->inputs[i];
        operands.grads[i] = pass->input_grads[i];
        operands.grad_strides[i] = strides_of(pass->input_grad_strides[i]);
    }
    return run_backward(local, &a, &operands);
}

static float default_scale(int64_t width)
{
    return (float)(1 / sqrt((double)width));
}

tch_tensor *kernel_attention(tch_scope *local, attention a)
{
    static const kernel_class kernel = {"Attention", backward, reference, true};
    const tch_tensors inputs = TCH_TENSORS(a.query, a.key, a.value);
    const float *elements[ATTENTION_INPUT_COUNT];
    const int64_t *strides[ATTENTION_INPUT_COUNT];
    tch_ints shapes[ATTENTION_INPUT_COUNT];
    if (is_given(a.mask) || a.dropout != 0)
        return NULL;
    for (size_t i = 0; i < ATTENTION_INPUT_COUNT; i++) {
        elements[i] = kernel_strided(local, inputs.data[i], &shapes[i], &strides[i]);
        if (elements[i] == NULL || shapes[i].count != 4)
            return NULL;
    }
    const int64_t *q = shapes[ATTENTION_QUERY].data;
    const int64_t keys = shapes[ATTENTION_KEY].data[2];
    attending settings = {.cpu = {.batch = {q[0], q[1]},
                                  .queries = q[2],
                                  .keys = keys,
                                  .width = q[3],
                                  .value_width = q[3],
                                  .scale = a.scale.kind != TCH_SCALAR_NONE
                                               ? (float)scalar_real(a.scale)
                                               : default_scale(q[3]),
                                  .is_causal = a.is_causal}};
    if (!ints_equal(shapes[ATTENTION_KEY], TCH_INTS(q[0], q[1], keys, q[3])) ||
        !ints_equal(shapes[ATTENTION_VALUE], shapes[ATTENTION_KEY]) ||
        (a.is_causal && keys != q[2]) || !suits(local, &settings.cpu))
        return NULL;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL, "aten::scaled_dot_product_attention");
    tch_tensor *output = tch_empty_like(local, a.query);
    tch_ints shape;
    const int64_t *out_strides = NULL;
    float *out = kernel_strided(local, output, &shape, &out_strides);
    if (out == NULL)
        return NULL;
    set_strides(&settings.cpu, strides, out_strides);
    if (!attend(local, &settings.cpu, elements, out))
        return NULL;
    kernel_record(local, &(kernel_call){&kernel, &settings, sizeof settings, .inputs = inputs},
                  &output, 1);
    return scope_ok(local) ? output : NULL;
}

/* ---- One tensor, whose gradient then needs no joining ---- */

static int64_t part_offset(const cpu_attention *a, size_t part)
{
    return (int64_t)part * a->batch[1] * a->width;
}

static bool backward_packed(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    const cpu_attention *a = &((const attending *)settings)->cpu;
    if (pass->input_grads[0] == NULL)
        return true;
    cpu_attention_pass operands = {.out_grad = pass->output_grads[0]};
    for (size_t i = 0; i < ATTENTION_INPUT_COUNT; i++) {
        operands.inputs[i] = (const float *)pass->inputs[0] + part_offset(a, i);
        operands.grads[i] = pass->input_grads[0] + part_offset(a, i);
        operands.grad_strides[i] = a->query;
    }
    return run_backward(local, a, &operands);
}

static void reference_packed(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                             tch_tensor **outputs)
{
    const attending *a = settings;
    const int64_t batch_dim = a->batch_first ? 0 : 1;
    tch_tensor *split = tch_unflatten(
        local, inputs[0], 2, TCH_INTS(ATTENTION_INPUT_COUNT, a->cpu.batch[1], a->cpu.width));
    tch_tensors parts =
        tch_unbind(local, tch_permute(local, split, TCH_INTS(2, batch_dim, 3, 1 - batch_dim, 4)));
    reference(local, settings, parts.data, outputs);
    outputs[0] = attention_join_heads(local, outputs[0], a->batch_first);
}

/* Of the heads of one part, in a tensor that has `parts` side by side. */
static cpu_strides packed_strides(const attending *a, size_t parts)
{
    const cpu_attention *cpu = &a->cpu;
    const int64_t row = part_offset(cpu, parts);
    return a->batch_first ? (cpu_strides){{cpu->queries * row, cpu->width}, row, 1}
                          : (cpu_strides){{row, cpu->width}, cpu->batch[0] * row, 1};
}

tch_tensor *kernel_self_attention(tch_scope *local, tch_tensor *packed, int64_t heads,
                                  bool batch_first, bool is_causal)
{
    static const kernel_class kernel = {"SelfAttention", backward_packed, reference_packed, false};
    tch_ints shape;
    const float *elements = kernel_elements(local, packed, &shape);
    if (elements == NULL || shape.count != 3 ||
        shape.data[2] % (ATTENTION_INPUT_COUNT * heads) != 0)
        return NULL;
    const int64_t steps = shape.data[batch_first];
    const int64_t width = shape.data[2] / (ATTENTION_INPUT_COUNT * heads);
    attending a = {{.batch = {shape.data[!batch_first], heads},
                    .queries = steps,
                    .keys = steps,
                    .width = width,
                    .value_width = width,
                    .scale = default_scale(width),
                    .is_causal = is_causal},
                   batch_first};
    a.cpu.query = a.cpu.key = a.cpu.value = packed_strides(&a, ATTENTION_INPUT_COUNT);
    a.cpu.out = packed_strides(&a, 1);
    if (!suits(local, &a.cpu))
        return NULL;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL, "torchc::self_attention");
    const float *parts[ATTENTION_INPUT_COUNT];
    for (size_t i = 0; i < ATTENTION_INPUT_COUNT; i++)
        parts[i] = elements + part_offset(&a.cpu, i);
    float *out = NULL;
    tch_tensor *output =
        kernel_allocate(local, TCH_INTS(shape.data[0], shape.data[1], heads * width), &out);
    if (output == NULL || !attend(local, &a.cpu, parts, out))
        return NULL;
    kernel_record(local, &(kernel_call){&kernel, &a, sizeof a, .inputs = TCH_TENSORS(packed)},
                  &output, 1);
    return scope_ok(local) ? output : NULL;
}
