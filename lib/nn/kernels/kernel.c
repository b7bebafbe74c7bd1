#include "nn/kernels/kernel.h"

#include <float.h>
#include <math.h>

#include <torchc/autograd.h>
#include <torchc/ops.h>

#include "autograd/engine_call.h"
#include "memory/reuse.h"
#include "nn/sizes.h"

enum {
    COST_OF_A_THREAD = 30000
};

float *kernel_elements(tch_scope *local, const tch_tensor *t, tch_ints *shape)
{
    bridge_tensor_info info;
    if (!scope_ok(local) || local->context.autocast != TCH_DTYPE_DEFAULT || t->impl == NULL ||
        !tensor_describe(local, t, "input", &info) || info.dtype != TCH_FLOAT32 || info.numel == 0)
        return NULL;
    if (shape != NULL)
        *shape = info.shape;
    return info.data;
}

bool kernel_optional(tch_scope *local, const tch_tensor *t, tch_ints shape, float **elements)
{
    tch_ints has;
    *elements = kernel_elements(local, t, &has);
    return scope_ok(local) && (t->impl == NULL || (*elements != NULL && ints_equal(has, shape)));
}

FOR_EACH_CPU bool kernel_is_finite(const float *elements, int64_t count)
{
    int is_finite = 1;
#pragma omp simd reduction(& : is_finite)
    for (int64_t i = 0; i < count; i++)
        is_finite &= fabsf(elements[i]) <= FLT_MAX;
    return is_finite;
}

tch_tensor *kernel_allocate(tch_scope *local, tch_ints shape, float **elements)
{
    void *data = NULL;
    tch_tensor *t = scope_ok(local) ? tensor_allocate(local, shape, TCH_FLOAT32, &data) : NULL;
    *elements = data;
    return t;
}

void kernel_run(tch_scope *local, int64_t count, int64_t cost,
                void (*body)(int64_t begin, int64_t end, void *job), void *job)
{
    if (scope_ok(local))
        bridge_parallel_for(&local->context, count, divide_up(COST_OF_A_THREAD, max_int(cost, 1)),
                            body, job);
}

typedef struct {
    kernel_piece *piece;
    const void *job;
    size_t bytes;
    atomic_bool lacked_memory;
} roomy_job;

static void run_in_workspace(int64_t begin, int64_t end, void *data)
{
    roomy_job *roomy = data;
    char *block = reuse_take(roomy->bytes + CACHE_LINE);
    if (block == NULL) {
        roomy->lacked_memory = true;
        return;
    }
    float *workspace = memset(block + -(uintptr_t)block % CACHE_LINE, 0, roomy->bytes);
    for (int64_t i = begin; i < end; i++)
        roomy->piece(roomy->job, i, workspace);
    reuse_give(block, roomy->bytes + CACHE_LINE);
}

void kernel_run_with_workspace(tch_scope *local, int64_t count, int64_t cost, int64_t workspace,
                               kernel_piece *piece, const void *job)
{
    roomy_job roomy = {piece, job, .bytes = (size_t)workspace * sizeof(float)};
    kernel_run(local, count, cost, run_in_workspace, &roomy);
    scope_require(local, !roomy.lacked_memory, TCH_ERR_MEMORY, "out of memory");
}

/* What a node of the graph keeps. Its saved tensors are the inputs and then the notes. */
typedef struct {
    const kernel_class *kernel;
    int64_t input_sizes[KERNEL_MAX_TENSORS]; /* set_data can change a saved tensor unnoticed */
    _Alignas(max_align_t) char settings[];
} node;

/* False if the kernel cannot use the tensors. */
static bool gather(tch_scope *local, const node *n, tch_tensors saved, size_t input_count,
                   tch_tensors output_grads, kernel_pass *pass)
{
    for (size_t i = 0; i < saved.count; i++) {
        bridge_tensor_info info;
        if (saved.data[i]->impl == NULL)
            continue;
        if (!tensor_describe(local, saved.data[i], "saved", &info) || info.data == NULL ||
            (i < input_count && (info.dtype != TCH_FLOAT32 || info.numel != n->input_sizes[i])))
            return false;
        *(i < input_count ? &pass->inputs[i] : &pass->notes[i - input_count]) = info.data;
    }
    for (size_t i = 0; i < output_grads.count; i++) {
        pass->output_grads[i] =
            kernel_elements(local, tch_contiguous(local, output_grads.data[i]), NULL);
        if (pass->output_grads[i] == NULL)
            return false;
    }
    return true;
}

static void backward_reference(tch_scope *local, const node *n, tch_tensors inputs,
                               tch_tensors output_grads, const bool *needed, tch_tensor **grads)
{
    tch_grad_options options = TCH_GRAD_OPTIONS_INIT;
    options.create_graph = local->context.grad;
    local->context.grad = true;
    /* An alias of its own keeps each input from counting what flows through another. */
    tch_tensor *aliases[KERNEL_MAX_TENSORS];
    tch_tensor *wanted[KERNEL_MAX_TENSORS];
    size_t count = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        aliases[i] = needed[i] ? tch_alias(local, inputs.data[i]) : inputs.data[i];
        if (needed[i])
            wanted[count++] = aliases[i];
    }
    tch_tensor *outputs[KERNEL_MAX_TENSORS] = {NULL};
    n->kernel->reference(local, n->settings, aliases, outputs);
    tch_tensor *const *found =
        tch_autograd_grad(local, (tch_tensors){outputs, output_grads.count},
                          (tch_tensors){wanted, count}, output_grads, &options)
            .data;
    for (size_t i = 0; i < inputs.count; i++)
        grads[i] = needed[i] ? *found++ : NULL;
}

/* False if the kernel leaves the pass to its reference. */
static bool backward_in_c(tch_scope *local, const node *n, const bridge_backward_call *call,
                          tch_tensors saved, tch_tensors output_grads, tch_tensor **grads)
{
    kernel_pass pass = {0};
    if (local->context.grad || !gather(local, n, saved, call->input_count, output_grads, &pass))
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->needed[i])
            grads[i] = kernel_allocate(local, tch_tensor_shape(local, saved.data[i]),
                                       &pass.input_grads[i]);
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
    if (scope_ok(local) && !backward_in_c(local, n, call, saved, output_grads, grads))
        backward_reference(local, n, (tch_tensors){saved.data, call->input_count}, output_grads,
                           call->needed, grads);
    for (size_t i = 0; i < call->input_count && scope_ok(local); i++)
        call->input_grads[i] = grads[i] != NULL ? bridge_tensor_retain(grads[i]->impl) : NULL;
}

static void run_backward(void *owner, const bridge_backward_call *call, bridge_outcome *outcome)
{
    tch_scope *s = engine_call_begin();
    if (scope_ok(s))
        call_backward(s, owner, call);
    engine_call_end(s, outcome);
}

void kernel_record(tch_scope *local, const kernel_class *kernel, const void *settings, size_t size,
                   tch_tensors inputs, tch_tensors notes, tch_tensor **outputs, size_t output_count)
{
    bool is_needed = false;
    for (size_t i = 0; i < inputs.count && scope_ok(local) && tch_scope_grad(local); i++)
        is_needed = is_needed || (inputs.data[i]->impl != NULL &&
                                  tch_tensor_requires_grad(local, inputs.data[i]));
    if (!is_needed || !scope_ok(local))
        return;
    bridge_tensor *saved[2 * KERNEL_MAX_TENSORS];
    bridge_tensor *made[KERNEL_MAX_TENSORS];
    for (size_t i = 0; i < inputs.count + notes.count; i++)
        saved[i] = i < inputs.count ? inputs.data[i]->impl : notes.data[i - inputs.count]->impl;
    for (size_t i = 0; i < output_count; i++)
        made[i] = outputs[i]->impl;
    bridge_forward_call call = {kernel->name,
                                {saved, inputs.count},
                                {made, output_count},
                                .saved = {saved, inputs.count + notes.count}};
    call.input_versions = bridge_versions(&local->context, call.inputs);
    node *n = scope_ok(local) ? malloc(sizeof *n + size) : NULL;
    if (!scope_check_memory(local, n))
        return;
    n->kernel = kernel;
    memcpy(n->settings, settings, size);
    for (size_t i = 0; i < inputs.count; i++)
        n->input_sizes[i] = saved[i] != NULL ? tch_tensor_numel(local, inputs.data[i]) : 0;
    bridge_tensor *recorded[KERNEL_MAX_TENSORS];
    if (bridge_record_function(&local->context, &call, run_backward, (bridge_owner){n, free},
                               recorded)) {
        for (size_t i = 0; i < output_count; i++)
            outputs[i] = tensor_adopt(local, recorded[i]);
    }
}
