#include "record/step.h"

#include <torchc/ops.h>

#include "backend/tensor.h"
#include "ops/bind.h"
#include "ops/lookup.h"
#include "plan/frame.h"
#include "value/value.h"

static bool visit_list(const bridge_value *list, size_t index, tensor_visitor *visit, void *state)
{
    bool goes_on = true;
    for (size_t k = 0; goes_on && k < bridge_value_count(list); k++) {
        bridge_value item;
        bridge_value_item(list, k, &item);
        bridge_arg arg = bridge_value_view(&item);
        bool has_tensors = arg.kind == BRIDGE_ARG_TENSOR || arg.kind == BRIDGE_ARG_NONE;
        if (has_tensors)
            goes_on = visit(state, index, arg.kind == BRIDGE_ARG_TENSOR ? arg.tensor : NULL);
        bridge_value_clear(&item);
        if (!has_tensors)
            break;
    }
    return goes_on;
}

bool visit_tensors(const bridge_value *values, size_t count, tensor_visitor *visit, void *state)
{
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < count; i++) {
        bridge_arg arg = bridge_value_view(&values[i]);
        if (arg.kind == BRIDGE_ARG_TENSOR)
            goes_on = visit(state, i, arg.tensor);
        else if (bridge_value_kind(&values[i]) == TCH_VALUE_LIST)
            goes_on = visit_list(&values[i], i, visit, state);
    }
    return goes_on;
}

static uintptr_t storage_address(tch_scope *s, bridge_tensor *tensor)
{
    bridge_storage_info storage;
    return bridge_storage_describe(&s->context, tensor, &storage) ? (uintptr_t)storage.start : 0;
}

static bridge_tensor *tensor_for(const run_frame *frame, const view *v)
{
    const graph_buffer *buffer = v->buffer;
    if (buffer == NULL)
        return NULL;
    if (buffer->space == SPACE_FIXED)
        return view_over(frame->scope, v, buffer->tensor->impl, 0);
    bridge_tensor *holder = frame->holders[buffer->space];
    uintptr_t storage = storage_address(frame->scope, holder);
    return view_over(frame->scope, v, holder,
                     frame->bases[buffer->space] + buffer->start - storage);
}

static bridge_arg argument_of(const call_settings *call, size_t index, bridge_tensor **tensors)
{
    const call_argument *argument = &call->arguments[index];
    bridge_slot slot = call->op->params[index].slot;
    if (argument->owner != NULL)
        return (bridge_arg){BRIDGE_ARG_VALUE, .value = &argument->owner->box.value};
    if (argument->count == 0)
        return argument->value;
    if (slot != BRIDGE_SLOT_TENSORS && slot != BRIDGE_SLOT_MAYBE_TENSORS)
        return (bridge_arg){BRIDGE_ARG_TENSOR, .tensor = tensors[argument->first]};
    return (bridge_arg){slot == BRIDGE_SLOT_TENSORS ? BRIDGE_ARG_TENSORS : BRIDGE_ARG_MAYBE_TENSORS,
                        .list = {tensors + argument->first, argument->count}};
}

typedef struct {
    const run_frame *frame;
    const view *expected, *end;
    bool may_copy;
} result_taker;

/* False if the values made the operator return another shape than the one that was recorded. */
static bool take_result(void *state, size_t value_index, bridge_tensor *tensor)
{
    (void)value_index;
    result_taker *taker = state;
    const view *expected = taker->expected != taker->end ? taker->expected++ : NULL;
    if (expected == NULL || expected->buffer == NULL)
        return true;
    const run_frame *frame = taker->frame;
    SCOPE_LOCAL(local, frame->scope);
    view made;
    if (tensor == NULL || !view_describe(local, tensor, &made))
        return false;
    if (taker->may_copy && (made.offset != 0 || !view_same_layout(&made, expected))) {
        tch_tensor *copy = tch_clone_with(local, tensor_adopt(local, bridge_tensor_retain(tensor)),
                                          TCH_FORMAT_CONTIGUOUS);
        if (copy == NULL || !view_describe(local, tensor = copy->impl, &made))
            return false;
    }
    made.buffer = expected->buffer;
    size_t space = made.buffer->space;
    bridge_tensor_release(frame->holders[space]);
    frame->holders[space] = bridge_tensor_retain(tensor);
    frame->bases[space] = storage_address(frame->scope, tensor);
    return view_equals(&made, expected);
}

static bool passes_guard(tch_scope *s, const call_settings *call, const bridge_arg *arguments)
{
    const op_callee *callee = call->callee;
    if (callee == NULL || callee->guard == NULL)
        return true;
    bridge_arg plain[OP_MAX_PARAMS];
    for (size_t i = 0; i < call->op->param_count; i++)
        plain[i] = arguments[i].kind == BRIDGE_ARG_VALUE ? bridge_value_view(arguments[i].value)
                                                         : arguments[i];
    return op_guard_allows(s, callee->guard, call->op, plain);
}

static bool call_with(const run_frame *frame, const graph_node *n, bridge_tensor **tensors)
{
    const call_settings *call = n->settings;
    bridge_arg arguments[OP_MAX_PARAMS];
    bridge_value results[OP_MAX_RESULTS];
    for (size_t i = 0; i < call->op->param_count; i++)
        arguments[i] = argument_of(call, i, tensors);
    if (!passes_guard(frame->scope, call, arguments) ||
        !bridge_op_call(&frame->scope->context, call->op, arguments, results))
        return false;
    result_taker taker = {frame, node_output(n), node_output(n) + call->result_count,
                          call->is_layout_assumed};
    bool fits = visit_tensors(results, call->op->result_count, take_result, &taker) &&
                taker.expected == taker.end;
    for (size_t i = 0; i < call->op->result_count; i++)
        bridge_value_clear(&results[i]);
    return fits;
}

bool backend_runs_steps(void)
{
    return true;
}

bool backend_run_step(const run_frame *frame, const graph_node *n)
{
    bridge_tensor **tensors = frame->arguments;
    for (size_t i = 0; i < n->input_count; i++)
        tensors[i] = tensor_for(frame, &n->views[i]);
    bool worked = scope_ok(frame->scope) && call_with(frame, n, tensors);
    for (size_t i = 0; i < n->input_count; i++)
        bridge_tensor_release(tensors[i]);
    return worked;
}

bool backend_zeroes_blind_rows(tch_scope *s)
{
    return has_operator(s, "_safe_softmax");
}
