/* Sends each parameter to the fastest form of a rule that fits it. */
#include "optim/update.h"

#include <math.h>

#include <torchc/autograd.h>
#include <torchc/ops.h>

#include "bridge/device.h"
#include "bridge/hold.h"
#include "bridge/tensor.h"
#include "optim/tape.h"
#include "scope/span.h"

enum {
    ELEMENTS_PER_THREAD = 16384, /* fewer are not worth waking one for */
    ELEMENTS_PER_LIST = 1 << 24, /* bounds the temporaries of a foreach step */
    TENSORS_PER_LIST = 128
};

enum {
    PARAMETER,
    GRAD,
    FIRST_BUFFER,
    OPERAND_COUNT = FIRST_BUFFER + OPTIMIZER_MAX_BUFFERS
};

/* A parameter, its gradient and the buffers in use; the other buffers are NULL. */
typedef struct {
    update_step step;
    size_t slot;
    tch_tensor *tensors[OPERAND_COUNT];
} operands;

/* Parameters that wait for one fused or foreach step. */
typedef struct {
    operands items[TENSORS_PER_LIST];
    size_t count;
    int64_t elements;
    bridge_tensor_info first;
    bool is_fused;
    update_tape *tape;
} waiting_list;

typedef struct {
    const update_rule *rule;
    update_arrays arrays;
} array_job;

tch_tensor *tensor_as_real(tch_scope *local, tch_tensor *t)
{
    return dtype_family_of(tch_tensor_dtype(local, t)) == DTYPE_COMPLEX
               ? tch_view_as_real(local, tch_resolve_conj(local, t))
               : t;
}

static operands prepare(tch_scope *local, tch_optimizer *o, const optimizer_settings *settings,
                        size_t position, tch_tensor *grad)
{
    const update_rule *rule = o->algorithm->rule;
    optimizer_slot *slot = &o->slots[position];
    operands x = {{settings, slot->steps + 1, false}, position, {slot->parameter, grad}};
    for (size_t k = 0; k < OPTIMIZER_MAX_BUFFERS && rule->buffer_names[k] != NULL; k++) {
        double start = rule->buffer_start(settings, k);
        if (isnan(start))
            continue;
        if (slot->buffers[k] == NULL) {
            tch_tensor *buffer = tch_empty_like(local, slot->parameter);
            if (tch_fill_scalar_(local, tensor_as_real(local, buffer), TCH_FLOAT(start)) != NULL)
                slot->buffers[k] = handle_retain(buffer);
            x.step.new_buffers = true;
        }
        x.tensors[FIRST_BUFFER + k] = slot->buffers[k];
    }
    return x;
}

static void run_job(int64_t begin, int64_t end, void *data)
{
    const array_job *job = data;
    job->rule->on_arrays(begin, end, &job->arrays);
}

/* What a step needs to know of a parameter's gradient. */
typedef struct {
    tch_tensor *tensor; /* NULL if it has none */
    bridge_tensor_info info;
} gradient;

static float *plain_floats(const bridge_tensor_info *info, int64_t count)
{
    return info->dtype == TCH_FLOAT32 && info->numel == count ? info->data : NULL;
}

/* False unless all the operands are plain float32. */
static bool update_in_c(tch_scope *local, const update_rule *rule, const operands *x,
                        const bridge_tensor_info *parameter, const bridge_tensor_info *grad)
{
    int64_t count = parameter->numel;
    array_job job = {rule,
                     {x->step, plain_floats(parameter, count), plain_floats(grad, count), {NULL}}};
    if (job.arrays.parameter == NULL || job.arrays.grad == NULL)
        return false;
    for (size_t k = 0; k < OPTIMIZER_MAX_BUFFERS; k++) {
        const tch_tensor *buffer = x->tensors[FIRST_BUFFER + k];
        bridge_tensor_info info;
        if (buffer != NULL && (!tensor_describe(local, buffer, "buffer", &info) ||
                               (job.arrays.buffers[k] = plain_floats(&info, count)) == NULL))
            return false;
        if (buffer != NULL)
            bridge_tensor_note_write(buffer->impl);
    }
    if (!bridge_tensor_mark_written(&local->context, x->tensors[PARAMETER]->impl))
        return true;
    if (count <= ELEMENTS_PER_THREAD)
        rule->on_arrays(0, count, &job.arrays);
    else
        bridge_parallel_for(&local->context, count, ELEMENTS_PER_THREAD, run_job, &job);
    return true;
}

static tch_value *list_of(tch_scope *local, const waiting_list *waiting, size_t operand)
{
    if (waiting->items[0].tensors[operand] == NULL)
        return NULL;
    tch_tensor *items[TENSORS_PER_LIST];
    for (size_t i = 0; i < waiting->count; i++)
        items[i] = tensor_as_real(local, waiting->items[i].tensors[operand]);
    return tch_value_from_tensors(local, (tch_tensors){items, waiting->count});
}

static void update_waiting(tch_scope *s, const update_rule *rule, waiting_list *waiting)
{
    if (waiting->count == 0)
        return;
    SCOPE_LOCAL(local, s);
    update_lists lists = {.step = waiting->items[0].step,
                          .parameters = list_of(local, waiting, PARAMETER),
                          .grads = list_of(local, waiting, GRAD),
                          .count = waiting->count,
                          .device = waiting->first.device,
                          .precision = dtype_part_size(waiting->first.dtype) == sizeof(double)
                                           ? TCH_FLOAT64
                                           : TCH_FLOAT32,
                          .tape = waiting->tape,
                          .first_slot = waiting->items[0].slot};
    for (size_t k = 0; k < OPTIMIZER_MAX_BUFFERS; k++)
        lists.buffers[k] = list_of(local, waiting, FIRST_BUFFER + k);
    for (size_t i = 0; i < waiting->count; i++)
        tape_note_slot(waiting->tape, waiting->items[i].slot, lists.first_slot);
    (waiting->is_fused ? rule->on_fused : rule->on_lists)(local, &lists);
    /* Fused kernels do not tell autograd, nor do the foreach kernels of every version. */
    for (size_t i = 0; i < waiting->count && scope_ok(local); i++)
        bridge_tensor_mark_written(&local->context, waiting->items[i].tensors[PARAMETER]->impl);
    waiting->count = 0;
}

static bool has_fused_kernel(const bridge_tensor_info *parameter, const update_tape *tape)
{
    bool is_half = parameter->dtype == TCH_FLOAT16 || parameter->dtype == TCH_BFLOAT16;
    bool is_on_gpu = parameter->device.type == BRIDGE_CUDA;
    /* A learning rate in a tensor must be a float32, which is too coarse for float64. */
    return bridge_has_fused_optimizers() && (is_on_gpu || parameter->device.type == BRIDGE_CPU) &&
           (parameter->dtype == TCH_FLOAT32 || (parameter->dtype == TCH_FLOAT64 && tape == NULL) ||
            (is_half && is_on_gpu));
}

/* A fused kernel walks through memory and ignores strides. A buffer has no gaps or overlaps, and so
 * neither has what lies like one. */
static bool lie_alike(tch_scope *local, const operands *x, const bridge_tensor_info *parameter)
{
    for (size_t k = GRAD; k < OPERAND_COUNT; k++) {
        bridge_tensor_info info;
        if (x->tensors[k] != NULL &&
            !(tensor_describe(local, x->tensors[k], "buffer", &info) &&
              info.dtype == parameter->dtype && devices_equal(info.device, parameter->device) &&
              ints_equal(info.shape, parameter->shape) &&
              ints_equal(info.strides, parameter->strides)))
            return false;
    }
    return x->tensors[FIRST_BUFFER] != NULL && parameter->numel > 0;
}

/* One list has one step, and for libtorch's fast path also one dtype and device. */
static bool may_join(const waiting_list *waiting, update_step step, const bridge_tensor_info *info)
{
    const update_step *other = &waiting->items[0].step;
    return waiting->count < TENSORS_PER_LIST && waiting->elements < ELEMENTS_PER_LIST &&
           step.number == other->number && step.new_buffers == other->new_buffers &&
           info->dtype == waiting->first.dtype &&
           devices_equal(info->device, waiting->first.device);
}

static void update_slot(tch_scope *local, const update_rule *rule, operands x,
                        const optimizer_slot *slot, bridge_tensor_info *grad, waiting_list *waiting)
{
    if (grad->layout != TCH_LAYOUT_STRIDED) {
        if (!scope_ok(local) || rule->on_sparse(local, x.step, slot, x.tensors[GRAD]))
            return;
        x.tensors[GRAD] = tch_to_dense(local, x.tensors[GRAD]);
        tensor_describe(local, x.tensors[GRAD], "grad", grad);
    }
    bridge_tensor_info info;
    if (!scope_ok(local) || !tensor_describe(local, slot->parameter, "parameter", &info) ||
        update_in_c(local, rule, &x, &info, grad))
        return;
    bool is_fused = rule->on_fused != NULL && has_fused_kernel(&info, waiting->tape) &&
                    info.layout == TCH_LAYOUT_STRIDED && lie_alike(local, &x, &info);
    if (waiting->count > 0 && (is_fused != waiting->is_fused || !may_join(waiting, x.step, &info)))
        update_waiting(local, rule, waiting);
    if (waiting->count == 0) {
        waiting->first = info;
        waiting->elements = 0;
        waiting->is_fused = is_fused;
    }
    waiting->items[waiting->count++] = x;
    waiting->elements += info.numel;
}

/* All are checked before any parameter changes. */
static gradient *gather_grads(tch_scope *local, const tch_optimizer *o)
{
    gradient *grads = scope_reserve(local, o->slot_count, sizeof *grads);
    for (size_t i = 0; grads != NULL && i < o->slot_count; i++) {
        gradient *g = &grads[i];
        g->tensor = tch_tensor_grad(local, o->slots[i].parameter);
        if (g->tensor == tch_tensor_none())
            g->tensor = NULL;
        else if (!tensor_describe(local, g->tensor, "grad", &g->info) ||
                 !scope_require(
                     local,
                     g->info.layout == TCH_LAYOUT_STRIDED || o->algorithm->rule->on_sparse != NULL,
                     TCH_ERR_TYPE,
                     "parameter %zu has a sparse gradient, which SGD and Adagrad take but %s "
                     "does not",
                     i, o->algorithm->name))
            return NULL;
    }
    return grads;
}

typedef struct {
    tch_scope *local;
    tch_optimizer *optimizer;
    update_tape *tape;
} step_job;

static void update_groups(void *data)
{
    tch_scope *local = ((step_job *)data)->local;
    tch_optimizer *o = ((step_job *)data)->optimizer;
    const update_rule *rule = o->algorithm->rule;
    gradient *grads = gather_grads(local, o);
    waiting_list waiting;
    waiting.count = 0;
    waiting.tape = ((step_job *)data)->tape;
    for (size_t g = 0; grads != NULL && g < o->group_count; g++) {
        const optimizer_group *group = &o->groups[g];
        for (size_t i = group->first; i < group->first + group->count && scope_ok(local); i++) {
            optimizer_slot *slot = &o->slots[i];
            if (grads[i].tensor == NULL)
                continue;
            update_slot(local, rule, prepare(local, o, &group->settings, i, grads[i].tensor), slot,
                        &grads[i].info, &waiting);
            slot->steps += scope_ok(local);
        }
        update_waiting(local, rule, &waiting);
    }
}

void update_all(tch_scope *local, tch_optimizer *o, update_tape *tape)
{
    SCOPE_SPAN(local, TCH_CATEGORY_OPTIMIZER, o->algorithm->name);
    if (!bridge_has_fused_optimizers())
        tape = NULL;
    bridge_hold_modes(&local->context, update_groups, &(step_job){local, o, tape});
}
