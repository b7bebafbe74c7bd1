/* Symbolic tensors, and the calls that make them. */
#include "plan/lower/halves.h"
#include "plan/schedule/narrow.h"
#include "walk/bind.h"

const handle_class symbolic_class = {.kind = HANDLE_TENSOR};

bool scheduler_decline(tch_scope *s)
{
    return scope_fail(s, TCH_ERR_UNSUPPORTED, "this cannot be scheduled");
}

bool scheduler_end(tch_scope *isolated, tch_scope *s)
{
    const char *message = tch_scope_message(isolated);
    return isolated->status != TCH_ERR_MEMORY || scope_fail(s, TCH_ERR_MEMORY, "%s", message);
}

bool is_schedulable(tch_scope *s, const tch_tensor *t, view *v, bridge_storage_info *storage)
{
    bridge_tensor_info info;
    return bridge_tensor_describe(&s->context, t->impl, &info) && info.device.type == BRIDGE_CPU &&
           dtype_family_of(info.dtype) <= DTYPE_COMPLEX && view_describe(s, t->impl, v) &&
           bridge_storage_describe(&s->context, t->impl, storage) && !storage->is_lazy;
}

symbolic_tensor *symbolic_alias(scheduler *sc, const symbolic_tensor *source, view v)
{
    symbolic_tensor made = {
        {HANDLE_STATIC(HANDLE_TENSOR, &symbolic_class), NULL}, source->storage, v};
    return scope_copy(sc->graph->scope, &made, 1, sizeof made);
}

symbolic_tensor *symbolic_over(scheduler *sc, view v)
{
    tch_scope *s = sc->graph->scope;
    symbolic_tensor source = {.storage = scope_copy(s, &v.buffer, 1, sizeof(void *))};
    return scope_ok(s) ? symbolic_alias(sc, &source, v) : NULL;
}

bool can_be_symbolic(const view *v)
{
    return has_modest_size(v) && view_count(v) > 0 && can_cast(v->dtype);
}

symbolic_tensor *symbolic_new(scheduler *sc, view like, buffer_home home)
{
    graph *g = sc->graph;
    if (!scope_ok(g->scope) || !(can_be_symbolic(&like) || scheduler_decline(g->scope)))
        return NULL;
    like.buffer = graph_add_buffer(g, home, view_bytes(&like));
    return symbolic_over(sc, view_packed(like, order_row_major()));
}

view scheduler_view(scheduler *sc, tch_tensor *t)
{
    graph *g = sc->graph;
    view v = {0};
    bridge_storage_info storage;
    if (as_symbolic(t) != NULL) {
        v = as_symbolic(t)->view;
        v.buffer = *as_symbolic(t)->storage;
    } else if (t != NULL && !is_schedulable(g->scope, t, &v, &storage)) {
        scheduler_decline(g->scope);
    } else if (t != NULL) {
        v.buffer = graph_add_buffer(g, HOME_CONSTANT, storage.bytes);
        v.buffer->is_foreign = sc->model == NULL || snapshot_owns(sc->model, storage.identity);
        v.buffer->tensor = scope_share(g->scope, t);
        v.buffer->data = storage.start;
    }
    return v;
}

/* ---- Adding calls. `views` has the inputs, and room for the outputs. ---- */

static void add_call(graph *g, call_settings call, view *views, size_t input_count)
{
    call.is_layout_assumed = true;
    call.arguments = graph_copy(g, call.arguments, call.argument_count, sizeof *call.arguments);
    g->operators = call.name;
    size_t output_count = call.result_count > 0 ? call.result_count : 1; /* or what it writes */
    graph_add_node(g, &call_kernel, views, input_count, input_count + output_count, &call,
                   sizeof call);
}

/* `results` and `made` each have `call.result_count` items. False after failing. */
static bool add_function(scheduler *sc, call_settings call, view *views, size_t count,
                         const view *results, symbolic_tensor **made)
{
    for (size_t i = 0; i < call.result_count; i++) {
        if ((made[i] = symbolic_new(sc, results[i], HOME_LIBTORCH)) == NULL)
            return false;
        views[count + i] = scheduler_view(sc, &made[i]->handle);
    }
    call.renewed = SIZE_MAX;
    add_call(sc->graph, call, views, count);
    return true;
}

/* A write to the whole of a temporary makes a new one, which leaves the passes free. */
static void add_write(scheduler *sc, call_settings call, view *views, size_t count,
                      symbolic_tensor *target)
{
    graph_buffer *before = *target->storage;
    bool is_renewed = before->home != HOME_INPUT && view_is_whole(&views[0]);
    bool overlaps = false;
    for (int d = 0; d < views[0].rank; d++)
        overlaps |= views[0].shape[d] > 1 && views[0].strides[d] == 0;
    if (overlaps || before->home == HOME_LIVE)
        scheduler_decline(sc->graph->scope);
    if (is_renewed)
        *target->storage = graph_add_buffer(sc->graph, HOME_SCRATCH, before->bytes);
    else
        before->is_mutated = true;
    sc->graph->writes_inputs |= before->home == HOME_INPUT;
    call.renewed = is_renewed ? 0 : SIZE_MAX;
    views[count] = scheduler_view(sc, &target->handle);
    add_call(sc->graph, call, views, count);
}

symbolic_tensor *schedule_clone(scheduler *sc, tch_tensor *source)
{
    view views[2] = {scheduler_view(sc, source)};
    symbolic_tensor *made = NULL;
    add_function(sc, (call_settings){.name = "clone", .result_count = 1}, views, 1, views, &made);
    return made;
}

void schedule_copy(scheduler *sc, symbolic_tensor *target, tch_tensor *source)
{
    call_argument arguments[] = {{.name = "self", .count = 1},
                                 {.name = "src", .first = 1, .count = 1}};
    view views[3] = {scheduler_view(sc, &target->handle), scheduler_view(sc, source)};
    if (views[0].buffer == NULL || views[1].buffer == NULL ||
        !ints_equal(view_shape(&views[0]), view_shape(&views[1])))
        scheduler_decline(sc->graph->scope);
    else if (scope_ok(sc->graph->scope) && !view_equals(&views[0], &views[1]))
        add_write(sc, (call_settings){.name = "copy_", .arguments = arguments, .argument_count = 2},
                  views, 2, target);
}

/* ---- Reading a node's arguments ---- */

static bool has_tensors(const program_argument *argument)
{
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++) {
        if (argument->items.data[i].kind == ARGUMENT_TENSOR)
            return true;
    }
    return argument->kind == ARGUMENT_TENSOR;
}

static size_t length_of(const program_argument *argument)
{
    return argument->kind == ARGUMENT_LIST ? argument->items.count : 1;
}

static void add_view(pending_node *p, call_argument *argument, view v)
{
    if (argument->count++ == 0)
        argument->first = p->node.input_count;
    p->node.views[p->node.input_count++] = v;
}

static void add_input(pending_node *p, call_argument *argument, tch_tensor *t)
{
    if (argument == p->settings.arguments && argument->count == 0)
        p->source = as_symbolic(t);
    add_view(p, argument, scheduler_view(p->scheduler, t));
}

/* A number where the schema has a tensor, as in 1 - x. Like a tensor with no dimensions, it gives
 * way to the other operand's dtype. It is not rounded to a half, unless that decides the result's.
 */
static view number_as_tensor(const pending_node *p, tch_scalar number)
{
    tch_dtype dtype = dtype_of_number(number);
    for (size_t i = 0; i < p->run->node->inputs.count; i++) {
        const symbolic_tensor *other =
            as_symbolic(run_evaluate(p->run, &p->run->node->inputs.data[i]).tensor);
        if (other != NULL && dtype_family_of(other->view.dtype) == dtype_family_of(dtype))
            dtype = other->view.rank > 0 ? computed_dtype(other->view.dtype) : other->view.dtype;
    }
    return constant_number(p->scheduler->graph, number, dtype);
}

/* The lists of a node's arguments go with its scope, and a call's must last. */
static bool keep_value(graph *g, bridge_arg *value)
{
    if (value->kind == BRIDGE_ARG_INTS || value->kind == BRIDGE_ARG_FLOATS)
        value->list.data = graph_copy(g, value->list.data, value->list.count, sizeof(int64_t));
    if (value->kind == BRIDGE_ARG_DEVICE)
        return value->device.type == BRIDGE_CPU;
    if (value->kind == BRIDGE_ARG_LAYOUT)
        return value->choice == TCH_LAYOUT_STRIDED;
    return value->kind < BRIDGE_ARG_SCALARS || value->kind == BRIDGE_ARG_DEFAULT;
}

/* With no operator in the backend, the parameters are just those that the node names. */
static bool read_argument(pending_node *p, size_t position)
{
    node_run *run = p->run;
    const bridge_op *op = p->settings.op;
    const program_argument *given =
        op != NULL ? run->step->arguments[position] : &run->node->inputs.data[position];
    call_argument *argument = &p->settings.arguments[position];
    *argument = (call_argument){.name = op != NULL ? op->params[position].name : given->name};
    if (given != NULL && has_tensors(given)) {
        for (size_t i = 0; i < length_of(given); i++)
            add_input(
                p, argument,
                run_evaluate(run, given->kind == ARGUMENT_LIST ? &given->items.data[i] : given)
                    .tensor);
        return true;
    }
    tch_scalar number = run_evaluate(run, given).number;
    if (op == NULL || op->params[position].slot != BRIDGE_SLOT_TENSOR ||
        number.kind == TCH_SCALAR_NONE)
        return run_read_argument(run, position, &argument->value);
    add_view(p, argument, number_as_tensor(p, number));
    return p->node.views[argument->first].buffer != NULL;
}

static bool read_arguments(pending_node *p)
{
    const program_node *node = p->run->node;
    size_t most_views = SHAPE_MAX_RESULTS;
    for (size_t i = 0; i < node->inputs.count; i++)
        most_views += length_of(&node->inputs.data[i]);
    p->node.views = scope_reserve(p->run->scope, most_views, sizeof(view));
    bool fits = p->node.views != NULL && p->settings.argument_count <= OP_MAX_PARAMS;
    for (size_t i = 0; fits && i < p->settings.argument_count; i++)
        fits =
            read_argument(p, i) && keep_value(p->scheduler->graph, &p->settings.arguments[i].value);
    return fits && scope_ok(p->scheduler->graph->scope) && p->node.input_count > 0;
}

/* A shape rule may give only the first `count` results, and then no other may be needed. */
static bool needs_only_first(const program_node *node, size_t count)
{
    size_t unused = 0;
    for (size_t i = count; i < node->outputs.count; i++) {
        for (size_t k = 0; k < node->last_use_count; k++)
            unused += node->outputs.data[i].kind == ARGUMENT_TENSOR &&
                      node->last_uses[k] == node->outputs.data[i].value;
    }
    return node->outputs.count <= count + unused;
}

static bool writes_only_first(const bridge_op *op)
{
    for (size_t i = 1; i < op->param_count; i++) {
        if (op->params[i].is_written)
            return false;
    }
    return true;
}

/* Results with no elements are known without a run. False if any has some. */
static bool yield_if_empty(const pending_node *p, const view *results, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!has_modest_size(&results[i]) || view_count(&results[i]) > 0 ||
            !can_cast(results[i].dtype))
            return false;
    }
    for (size_t i = 0; i < p->run->node->outputs.count; i++)
        run_yield_tensor(p->run, i < count ? placeholder(p->run->scope, &results[i]) : NULL);
    return true;
}

static bool schedule_call(pending_node *p)
{
    scheduler *sc = p->scheduler;
    const lowering_rule *rule = p->facts->rule;
    if (rule == NULL && sc->model != NULL)
        sc->model->is_unsupported |=
            p->facts->view == NULL && p->run->step->op != NULL && p->run->step->view_rule == NULL;
    if (rule == NULL)
        return false;
    view results[SHAPE_MAX_RESULTS] = {0};
    if (!table_shape(p->lowering, results))
        return false;
    size_t count = 1;
    while (count < SHAPE_MAX_RESULTS && results[count].dtype != TCH_DTYPE_DEFAULT)
        count++;
    if (!needs_only_first(p->run->node, count))
        return false;
    if (!p->facts->writes && yield_if_empty(p, results, count))
        return true;
    narrow_use_stored(p);
    symbolic_tensor *made[SHAPE_MAX_RESULTS] = {p->source};
    if (!p->facts->writes) {
        p->settings.result_count = count;
        if (!add_function(sc, p->settings, p->node.views, p->node.input_count, results, made))
            return false;
    } else if (p->source != NULL && count == 1 && writes_only_first(p->settings.op) &&
               results->dtype == p->source->view.dtype &&
               ints_equal(view_shape(results), view_shape(&p->source->view))) {
        add_write(sc, p->settings, p->node.views, p->node.input_count, p->source);
    } else {
        return false;
    }
    for (size_t i = 0; i < p->run->node->outputs.count; i++)
        run_yield_tensor(p->run, i < count ? &made[i]->handle : NULL);
    return true;
}

void schedule_operator(scheduler *sc, node_run *run, const node_facts *facts)
{
    const bridge_op *op = run->step->op;
    call_argument arguments[OP_MAX_PARAMS];
    pending_node p = {
        sc, run, facts,
        .settings = {op, run->step->callee, facts->name, arguments,
                     .argument_count = op != NULL ? op->param_count : run->node->inputs.count}};
    p.lowering = (lowering){sc->graph, &p.node, .call = &p.settings};
    if (run->scope->context.autocast != TCH_DTYPE_DEFAULT || !read_arguments(&p) ||
        !(schedule_view(&p) || schedule_call(&p)) || !scope_ok(sc->graph->scope))
        scheduler_decline(run->scope);
}
