/* A kernel's node in autograd's graph. */
#include <torchc/autograd.h>
#include <torchc/ops.h>

#include "ops/engine_call.h"
#include "ops/kernels/kernel.h"

/* Its saved tensors are the inputs and then the notes. */
typedef struct {
    const kernel_class *kernel;
    unsigned unsaved; /* a bit for each input that was given and not saved */
    /* The shapes of the inputs. set_data can change a saved tensor unnoticed. */
    size_t dims[KERNEL_MAX_TENSORS];
    int64_t sizes[KERNEL_MAX_TENSORS][KERNEL_MAX_DIMS];
    _Alignas(max_align_t) char settings[];
} node;

static _Thread_local bool is_in_reference;

bool kernel_is_in_reference(void)
{
    return is_in_reference;
}

static tch_ints shape_of(const node *n, size_t input)
{
    return (tch_ints){n->sizes[input], n->dims[input]};
}

static float *read_floats(tch_scope *local, const node *n, const tch_tensor *t, tch_ints *shape,
                          const int64_t **strides)
{
    return n->kernel->takes_strides ? kernel_strided(local, t, shape, strides)
                                    : kernel_elements(local, t, shape);
}

/* False if the kernel cannot use the tensors. */
static bool gather(tch_scope *local, const node *n, tch_tensors saved, size_t input_count,
                   tch_tensors output_grads, kernel_pass *pass)
{
    tch_ints shape;
    for (size_t i = 0; i < input_count; i++) {
        pass->inputs[i] = read_floats(local, n, saved.data[i], &shape, &pass->input_strides[i]);
        if (is_given(saved.data[i]) &&
            (pass->inputs[i] == NULL || !ints_equal(shape, shape_of(n, i))))
            return false;
    }
    for (size_t i = input_count; i < saved.count; i++) {
        bridge_tensor_info info;
        if (!tensor_describe(local, saved.data[i], "saved", &info) || info.data == NULL)
            return false;
        pass->notes[i - input_count] = info.data;
    }
    for (size_t i = 0; i < output_grads.count; i++) {
        const int64_t **strides = &pass->output_grad_strides[i];
        float *grad = read_floats(local, n, output_grads.data[i], &shape, strides);
        if (grad == NULL)
            grad =
                read_floats(local, n, tch_contiguous(local, output_grads.data[i]), &shape, strides);
        if (grad == NULL)
            return false;
        pass->output_grads[i] = grad;
    }
    return true;
}

/* Any numbers will do in place of an input that was not saved. */
static tch_tensor *stand_in(tch_scope *local, tch_ints shape, bool is_needed)
{
    tch_tensor *zeros =
        tch_zeros_with(local, shape, TCH_FLOAT32, TCH_LAYOUT_DEFAULT, "cpu", TCH_NONE);
    tch_tensor_set_requires_grad(local, zeros, is_needed);
    return zeros;
}

static void backward_reference(tch_scope *local, const node *n, const bridge_backward_call *call,
                               tch_tensors saved, tch_tensors output_grads, tch_tensor **grads)
{
    tch_grad_options options = TCH_GRAD_OPTIONS_INIT;
    options.create_graph = local->context.grad;
    local->context.grad = true;
    /* An alias of its own keeps each input from counting what flows through another. */
    tch_tensor *aliases[2 * KERNEL_MAX_TENSORS];
    tch_tensor *wanted[KERNEL_MAX_TENSORS];
    size_t count = 0;
    for (size_t i = 0; i < saved.count; i++) {
        const bool is_needed = i < call->input_count && call->needed[i];
        aliases[i] = n->unsaved >> i & 1 ? stand_in(local, shape_of(n, i), is_needed)
                     : is_needed         ? tch_alias(local, saved.data[i])
                                         : saved.data[i];
        if (is_needed)
            wanted[count++] = aliases[i];
    }
    tch_tensor *outputs[KERNEL_MAX_TENSORS] = {NULL};
    is_in_reference = true;
    n->kernel->reference(local, n->settings, aliases, outputs);
    is_in_reference = false;
    tch_tensor *const *found =
        tch_autograd_grad(local, (tch_tensors){outputs, output_grads.count},
                          (tch_tensors){wanted, count}, output_grads, &options)
            .data;
    for (size_t i = 0; i < call->input_count; i++)
        grads[i] = call->needed[i] ? *found++ : NULL;
}

/* False if the kernel leaves the pass to its reference. */
static bool backward_in_c(tch_scope *local, const node *n, const bridge_backward_call *call,
                          tch_tensors saved, tch_tensors output_grads, tch_tensor **grads)
{
    kernel_pass pass = {0};
    if (local->context.grad || !gather(local, n, saved, call->input_count, output_grads, &pass))
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        if (n->kernel->takes_strides) {
            tch_ints shape;
            grads[i] = tch_empty_like(local, saved.data[i]);
            pass.input_grads[i] =
                kernel_strided(local, grads[i], &shape, &pass.input_grad_strides[i]);
            if (pass.input_grads[i] == NULL)
                return false;
        } else if (call->needed[i]) {
            grads[i] = kernel_allocate(local, shape_of(n, i), &pass.input_grads[i]);
        }
    }
    return !scope_ok(local) || n->kernel->backward(local, n->settings, &pass);
}

static void call_backward(tch_scope *s, const node *n, const bridge_backward_call *call)
{
    SCOPE_LOCAL(local, s);
    local->context.autocast = TCH_DTYPE_DEFAULT;
    tch_tensors saved = engine_call_borrow(local, call->saved);
    tch_tensors output_grads = engine_call_borrow(local, call->output_grads);
    tch_tensor *grads[KERNEL_MAX_TENSORS] = {NULL};
    if (scope_ok(local) && !backward_in_c(local, n, call, saved, output_grads, grads) &&
        scope_ok(local))
        backward_reference(local, n, call, saved, output_grads, grads);
    for (size_t i = 0; i < call->input_count && scope_ok(local); i++)
        call->input_grads[i] = call->needed[i] ? bridge_tensor_retain(grads[i]->impl) : NULL;
}

static void run_backward(void *owner, const bridge_backward_call *call, bridge_outcome *outcome)
{
    tch_scope *s = engine_call_begin();
    if (scope_ok(s))
        call_backward(s, owner, call);
    engine_call_end(s, outcome);
}

bool kernel_needs_grad(tch_scope *local, tch_tensor *input)
{
    return scope_ok(local) && tch_scope_grad(local) && is_given(input) &&
           tch_tensor_requires_grad(local, input);
}

static node *new_node(tch_scope *local, const kernel_call *call)
{
    node *n = scope_ok(local) ? malloc(sizeof *n + call->settings_size) : NULL;
    if (!scope_check_memory(local, n))
        return NULL;
    n->kernel = call->kernel;
    n->unsaved = 0;
    memcpy(n->settings, call->settings, call->settings_size);
    for (size_t i = 0; i < call->inputs.count; i++) {
        const bool is_there = is_given(call->inputs.data[i]);
        const tch_ints shape =
            is_there ? tch_tensor_shape(local, call->inputs.data[i]) : TCH_EMPTY(tch_ints);
        n->unsaved |= is_there ? call->unsaved & 1U << i : 0;
        n->dims[i] = shape.count;
        for (size_t k = 0; k < shape.count; k++)
            n->sizes[i][k] = shape.data[k];
    }
    return n;
}

void kernel_record(tch_scope *local, const kernel_call *call, tch_tensor **outputs,
                   size_t output_count)
{
    const size_t input_count = call->inputs.count;
    bool is_needed = false;
    for (size_t i = 0; i < input_count && !is_needed; i++)
        is_needed = kernel_needs_grad(local, call->inputs.data[i]);
    if (!is_needed || !scope_ok(local))
        return;
    bridge_tensor *inputs[KERNEL_MAX_TENSORS];
    bridge_tensor *saved[2 * KERNEL_MAX_TENSORS];
    bridge_tensor *made[KERNEL_MAX_TENSORS];
    for (size_t i = 0; i < input_count; i++) {
        inputs[i] = call->inputs.data[i]->impl;
        saved[i] = call->unsaved >> i & 1 ? NULL : inputs[i];
    }
    for (size_t i = 0; i < call->notes.count; i++)
        saved[input_count + i] = call->notes.data[i]->impl;
    for (size_t i = 0; i < output_count; i++)
        made[i] = outputs[i]->impl;
    bridge_forward_call forward = {call->kernel->name,
                                   {inputs, input_count},
                                   {made, output_count},
                                   .saved = {saved, input_count + call->notes.count}};
    forward.input_versions = bridge_versions(&local->context, forward.inputs);
    node *n = new_node(local, call);
    bridge_tensor *recorded[KERNEL_MAX_TENSORS];
    if (n != NULL && bridge_record_function(&local->context, &forward, run_backward,
                                            (bridge_owner){n, free}, recorded)) {
        for (size_t i = 0; i < output_count; i++)
            outputs[i] = tensor_adopt(local, recorded[i]);
    }
}
