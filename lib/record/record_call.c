/* Recording one call of an operator. It becomes a node, a constant, or (a view) nothing at all. */
#include "backend/tensor.h"
#include "base/names.h"
#include "bridge/device.h"
#include "ops/bind.h"
#include "ops/lookup.h"
#include "plan/kernels/kernels.h"
#include "plan/operators.h"
#include "record/recorder.h"
#include "record/step.h"
#include "value/value.h"

enum {
    MAX_NODES = 100000
};

typedef struct {
    traced_tensor seen;
    size_t argument; /* the argument that the tensor is, or is in */
} operand;

typedef struct {
    recorder *recorder;
    bridge_call *call;
    call_settings settings;
    call_argument arguments[OP_MAX_PARAMS];
    operand *operands; /* the inputs, and later the outputs; each has a reference */
    size_t input_count, count;
    bool varies;      /* from one run to the next */
    bool has_indices; /* an input that varies, and may be one */
    bool is_random, has_new_results, has_views;
} pending_call;

static bool is_written(const pending_call *p, const operand *input)
{
    return input->seen.tensor != NULL && (p->call->written >> input->argument & 1);
}

static bool add_operand(pending_call *p, operand added)
{
    if (!scope_require(p->recorder->graph->scope,
                       array_make_room(&p->operands, p->count, sizeof added), TCH_ERR_MEMORY,
                       "out of memory"))
        return false;
    if (added.seen.tensor != NULL)
        bridge_tensor_retain(added.seen.tensor);
    p->operands[p->count++] = added;
    return true;
}

/* ---- Before the call ---- */

static bool find_operator(pending_call *p)
{
    recorder *r = p->recorder;
    const bridge_call *call = p->call;
    op_overloads overloads = {0};
    if (strncmp(call->name, "aten::", strlen("aten::")) == 0)
        op_lookup(r->graph->scope, call->name, &overloads);
    for (size_t i = 0; i < overloads.count; i++) {
        const bridge_op *op = overloads.data[i].op;
        if (!op->script_only && strcmp(op->overload, call->overload) == 0) {
            p->settings.op = op;
            p->settings.callee = r->must_check_next_call ? &overloads.data[i] : NULL;
        }
    }
    r->must_check_next_call = false;
    /* Any other operator might keep state, or its arguments. */
    return p->settings.op != NULL || recorder_stop(r, "calls %s", call->name);
}

/* Whether anything has drawn from the generator since the last time that this was asked. */
static bool has_drawn(recorder *r)
{
    bridge_context *context = &r->graph->scope->context;
    bridge_tensor *before = r->random_state;
    r->random_state = bridge_generator_state(context, r->modes->generator);
    bridge_tensor_info was;
    bridge_tensor_info is;
    bool is_same = before != NULL && r->random_state != NULL &&
                   bridge_tensor_describe(context, before, &was) &&
                   bridge_tensor_describe(context, r->random_state, &is) &&
                   memcmp(was.data, is.data, (size_t)is.numel) == 0;
    bridge_tensor_release(before);
    return !is_same;
}

static bool check_modes(pending_call *p)
{
    recorder *r = p->recorder;
    const bridge_context *now = bridge_current_context();
    if (p->call->records_gradient)
        return recorder_stop(r, "records gradients");
    return (now != NULL && now->generator == r->modes->generator &&
            now->autocast == r->modes->autocast && now->stream == r->modes->stream &&
            !has_drawn(r)) ||
           recorder_stop(r, "changes the generator, the stream or autocast");
}

static bool add_input(void *state, size_t index, bridge_tensor *tensor)
{
    pending_call *p = state;
    recorder *r = p->recorder;
    operand input = {.argument = index};
    if (!recorder_find(r, tensor, &input.seen))
        return false;
    if (p->arguments[index].count++ == 0)
        p->arguments[index].first = p->count;
    const view *v = &input.seen.view;
    if (tensor == NULL)
        return add_operand(p, input);
    if (is_written(p, &input) && v->buffer->home == HOME_INPUT) {
        r->verdict.has_written = r->graph->writes_inputs = true;
        if (p->call->writes_only_geometry || strcmp(p->settings.name, "requires_grad_") == 0)
            return recorder_stop(r, "changes more of an input or its state than the elements (%s)",
                                 p->call->name);
    }
    /* An input's strides and offset are those of the caller's tensor, which may be any. */
    if (v->buffer->home == HOME_INPUT && strncmp(p->call->name, "aten::as_strided", 16) == 0)
        return recorder_stop(r, "calls %s on an input", p->call->name);
    if (!view_is_constant(v) && operator_reads_elements(p->settings.name, index)) {
        p->varies = true;
        p->has_indices |= index > 0 && dtype_family_of(v->dtype) == DTYPE_INTEGER;
    }
    return add_operand(p, input);
}

/* An argument as lowering reads it. A list of anything but ints or floats stays a value. */
static bridge_arg as_plain_data(graph *g, const bridge_value *value)
{
    bridge_arg whole = bridge_value_view(value);
    if (bridge_value_kind(value) != TCH_VALUE_LIST)
        return whole;
    size_t count = bridge_value_count(value), floats = 0;
    int64_t *items = graph_allocate(g, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        bridge_value item;
        bridge_value_item(value, i, &item);
        bridge_arg number = bridge_value_view(&item);
        tch_value_kind kind = bridge_value_kind(&item);
        bridge_value_clear(&item);
        if (items == NULL || (kind != TCH_VALUE_INT && kind != TCH_VALUE_FLOAT))
            return whole;
        floats += kind == TCH_VALUE_FLOAT;
        memcpy(&items[i],
               kind == TCH_VALUE_FLOAT ? (void *)&number.number.real : &number.number.integer,
               sizeof *items);
    }
    return floats == 0       ? (bridge_arg){BRIDGE_ARG_INTS, .list = {items, count}}
           : floats == count ? (bridge_arg){BRIDGE_ARG_FLOATS, .list = {items, count}}
                             : whole;
}

/* Copies the arguments that are not tensors. */
static bool add_values(pending_call *p)
{
    recorder *r = p->recorder;
    for (size_t i = 0; i < p->call->count; i++) {
        const bridge_value *value = &p->call->values[i];
        call_argument *argument = &p->arguments[i];
        argument->name = p->settings.op->params[i].name;
        bridge_arg copy = {BRIDGE_ARG_VALUE, .value = value};
        tch_value_kind kind = bridge_value_kind(value);
        if (kind == TCH_VALUE_GENERATOR) {
            if (!bridge_value_equals(value, r->modes->generator))
                return recorder_stop(r, "draws from a generator of its own");
            copy.kind = BRIDGE_ARG_NONE;
        }
        /* TorchScript may go on to change a list. */
        bridge_value kept;
        if (argument->count == 0 &&
            (kind == TCH_VALUE_LIST
                 ? bridge_value_deep_copy(&r->graph->scope->context, value, &kept)
                 : bridge_value_make(&r->graph->scope->context, &copy, &kept)))
            argument->owner = value_adopt(r->graph->scope, &kept);
        if (argument->owner != NULL)
            argument->value = as_plain_data(r->graph, &argument->owner->box.value);
    }
    return recorder_goes_on(r);
}

static bool check_shapes_are_fixed(const pending_call *p)
{
    bool follows_values = p->call->shape_follows_values && p->varies;
    /* An index makes a shape depend on values only if it is a mask that varies. */
    if (strcmp(p->call->name, "aten::index") == 0) {
        follows_values = false;
        for (size_t i = 1; i < p->input_count; i++) {
            const view *v = &p->operands[i].seen.view;
            follows_values |=
                (v->dtype == TCH_BOOL || v->dtype == TCH_UINT8) && !view_is_constant(v);
        }
    }
    return !follows_values ||
           recorder_stop(p->recorder, "calls %s, whose shape depends on values", p->call->name);
}

/* The buffer keeps what the storage holds now. */
static void preserve(recorder *r, const traced_tensor *seen)
{
    graph *g = r->graph;
    bridge_tensor *copy = bridge_storage_clone(&g->scope->context, seen->tensor);
    graph_attach(g, seen->view.buffer, copy);
    bridge_tensor_release(copy);
}

static view all_bytes(graph_buffer *buffer)
{
    return (view){buffer, TCH_UINT8, 1, 0, {(int64_t)buffer->bytes}, {1}};
}

/* Returns what the call will write to. */
static traced_tensor prepare_write(pending_call *p, size_t index, bool is_only_write)
{
    recorder *r = p->recorder;
    traced_tensor *input = &p->operands[index].seen;
    input->view.buffer = *input->tag;
    traced_tensor output = *input;
    graph_buffer *before = input->view.buffer;
    if (before->home == HOME_CONSTANT && (p->varies || before->tensor != NULL))
        preserve(r, input);
    if (!p->varies) {
        recorder_renew(r, &output, HOME_CONSTANT);
    } else if (is_only_write && before->home != HOME_INPUT && view_is_whole(&input->view)) {
        p->settings.renewed = index;
        recorder_renew(r, &output, HOME_SCRATCH);
    } else {
        if (before->home == HOME_CONSTANT) {
            input->view.buffer = recorder_renew(r, &output, HOME_SCRATCH);
            add_copy(r->graph, all_bytes(before), all_bytes(output.view.buffer));
        }
        output.view.buffer->is_mutated = true;
    }
    return output;
}

static bool prepare_writes(pending_call *p)
{
    size_t writes = 0;
    for (size_t i = 0; i < p->input_count; i++)
        writes += is_written(p, &p->operands[i]);
    /* A constant has to be preserved before it turns out that random numbers overwrite it. */
    p->varies |= writes > 0 && param_position(p->settings.op, "generator") != SIZE_MAX;
    for (size_t i = 0; i < p->input_count && !p->call->writes_only_geometry; i++) {
        if (is_written(p, &p->operands[i]) &&
            !add_operand(p, (operand){prepare_write(p, i, writes == 1), i}))
            return false;
    }
    return recorder_goes_on(p->recorder);
}

/* ---- After it ---- */

static bool check_writes(const pending_call *p)
{
    recorder *r = p->recorder;
    for (size_t i = 0; i < p->input_count; i++) {
        const traced_tensor *before = &p->operands[i].seen;
        traced_tensor after;
        bridge_storage_info storage;
        if (!is_written(p, &p->operands[i]))
            continue;
        if (!recorder_look(r, before->tensor, &after) ||
            !bridge_storage_describe(&r->graph->scope->context, before->tensor, &storage))
            return false;
        after.view.buffer = before->view.buffer;
        if (after.tag != before->tag || storage.bytes != before->view.buffer->bytes ||
            (!p->call->writes_only_geometry && !view_equals(&after.view, &before->view)))
            return recorder_stop(r, "resizes a tensor (%s)", p->call->name);
        if (p->is_random && !p->varies)
            return recorder_stop(r, "calls %s on a constant", p->call->name);
    }
    return true;
}

static bool is_among_inputs(const pending_call *p, void **tag)
{
    for (size_t i = 0; i < p->input_count; i++) {
        if (p->operands[i].seen.tag == tag)
            return true;
    }
    return false;
}

static bool add_result(void *state, size_t index, bridge_tensor *tensor)
{
    pending_call *p = state;
    operand result = {.argument = index};
    if (!recorder_look(p->recorder, tensor, &result.seen))
        return false;
    if (tensor != NULL && is_among_inputs(p, result.seen.tag)) {
        p->has_views = true;
        result.seen.view.buffer = NULL;
    } else if (tensor != NULL && result.seen.view.buffer == NULL) {
        p->has_new_results = true;
        recorder_renew(p->recorder, &result.seen, p->varies ? HOME_LIBTORCH : HOME_CONSTANT);
    }
    return add_operand(p, result);
}

static bool check_results(const pending_call *p)
{
    for (size_t i = 0; i < p->call->count && p->varies; i++) {
        const bridge_value *result = &p->call->values[i];
        tch_value_kind kind = bridge_value_kind(result);
        bool has_tensors = kind == TCH_VALUE_TENSOR || kind == TCH_VALUE_NONE ||
                           (kind == TCH_VALUE_LIST && (p->has_views || p->has_new_results));
        /* narrow and tensor_split take their bounds from a tensor. */
        if (!has_tensors || (p->has_views && p->has_indices && p->call->written == 0))
            return recorder_stop_reading(p->recorder, p->call->name);
    }
    return true;
}

/* The operands are the inputs, what is written, and from `first_result` on the results. */
static bool add_node(pending_call *p, size_t first_result)
{
    recorder *r = p->recorder;
    graph *g = r->graph;
    size_t result_count = p->has_new_results ? p->count - first_result : 0;
    size_t write_count = first_result - p->input_count;
    if (++r->node_count > MAX_NODES)
        return recorder_stop(r, "calls more than %d operators", MAX_NODES);
    view *views = scope_reserve(g->scope, p->count, sizeof *views);
    p->settings.arguments =
        graph_copy(g, p->arguments, p->settings.op->param_count, sizeof *p->arguments);
    if (!scope_ok(g->scope))
        return false;
    for (size_t i = 0; i < p->input_count; i++) {
        recorder_use(r, &p->operands[i].seen);
        views[i] = p->operands[i].seen.view;
    }
    for (size_t i = 0; i < result_count; i++)
        views[p->input_count + i] = p->operands[first_result + i].seen.view;
    for (size_t i = 0; i < write_count; i++)
        views[p->input_count + result_count + i] = p->operands[p->input_count + i].seen.view;
    p->settings.argument_count = p->settings.op->param_count;
    p->settings.result_count = result_count;
    graph_node *n = graph_add_node(g, &call_kernel, views, p->input_count,
                                   first_result + result_count, &p->settings, sizeof p->settings);
    if (n != NULL)
        n->has_effects = p->is_random;
    return n != NULL;
}

static bool record_call(pending_call *p)
{
    recorder *r = p->recorder;
    bridge_call *call = p->call;
    if (!recorder_goes_on(r) || !find_operator(p) || !check_modes(p))
        return false;
    p->settings.name = r->graph->operators = call->name + strlen("aten::");
    if (!recorder_redirect(r, call, p->settings.op) ||
        !visit_tensors(call->values, call->count, add_input, p))
        return false;
    p->input_count = p->count;
    if (!add_values(p) || !check_shapes_are_fixed(p) || !prepare_writes(p))
        return false;

    size_t first_result = p->count;
    if (!bridge_call_proceed(call))
        return false;
    p->is_random = has_drawn(r);
    if (!check_writes(p))
        return false;
    p->varies |= p->is_random;
    if (!visit_tensors(call->values, call->count, add_result, p) || !check_results(p))
        return false;
    bool does_work = p->has_new_results || first_result > p->input_count || call->count == 0;
    return !p->varies || !does_work || add_node(p, first_result);
}

bool recorder_intercept(bridge_tracer *tracer, bridge_call *call)
{
    pending_call p = {CONTAINER_OF(tracer, recorder, tracer), call, .settings.renewed = SIZE_MAX};
    bool goes_on = record_call(&p);
    for (size_t i = 0; i < p.count; i++)
        bridge_tensor_release(p.operands[i].seen.tensor);
    free(p.operands);
    return goes_on && recorder_goes_on(p.recorder);
}
