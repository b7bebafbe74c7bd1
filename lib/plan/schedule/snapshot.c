/* The part of scheduling that does not depend on shapes. */
#include "base/training_flags.h"
#include "plan/operators.h"
#include "plan/schedule/narrow.h"
#include "plan/store.h"

static void finalize(void *object)
{
    model_snapshot *model = object;
    handle_release(model->basis);
    tch_scope_close(model->owner);
}

static const handle_class snapshot_class = {.kind = HANDLE_PLAN, .finalize = finalize};

/* ---- Facts about nodes ---- */

static bool is_on(const program *p, const program_settings *settings, const program_node *node,
                  const char *name)
{
    const program_argument *flag = node_input(node, name);
    return flag != NULL && (flag->kind == ARGUMENT_SYMBOL ||
                            arithmetic_is_true(argument_number(p, settings, node, flag)));
}

const char *obstacle_to_repeating(const program *p, const program_settings *settings,
                                  const program_node *node, const bound_step *bound)
{
    const training_flag *flag = training_flag_of(node->target);
    if (flag != NULL && (!flag->needs_statistics || node_input(node, "running_mean") != NULL))
        return is_on(p, settings, node, flag->name) ? flag->name : NULL;
    bool is_random = strstr(node->target, "::rand") != NULL ||
                     (bound->op != NULL && param_position(bound->op, "generator") != SIZE_MAX);
    return is_on(p, settings, node, "dropout_p")                     ? "dropout_p"
           : node->counts_batch && is_on(p, settings, node, "other") ? "other"
           : is_random                                               ? ""
                                                                     : NULL;
}

node_facts facts_of(tch_scope *s, const program_node *node, const bound_step *bound)
{
    const char *aten = text_after(node->target, "aten::");
    const char *name = aten != NULL ? scope_printf(s, "%.*s", (int)strcspn(aten, "."), aten) : NULL;
    if (name == NULL)
        return (node_facts){"", .holds_graph = text_after(node->target, "higher_order::") != NULL};
    /* Dropout and batch norms write nothing outside training, and are not repeatable in it. */
    node_facts facts = {name, table_find_shape(name), view_operator_named(name), filler_named(name),
                        .writes = step_writes(bound) && strstr(name, "dropout") == NULL &&
                                  strcmp(name, "_native_batch_norm_legit") != 0};
    for (size_t i = 0; i < node->inputs.count && i < OP_MAX_PARAMS; i++)
        facts.only_measured |= (uint64_t)!operator_reads_elements(name, i) << i;
    return facts;
}

static void note_facts(void *context, const program_graph *within, program_node *node)
{
    (void)within;
    model_snapshot *model = context;
    const bound_step *bound = &model->interpreter->steps[node->index];
    const char *nested = text_after(node->target, "higher_order::");
    model->nodes[node->index] = facts_of(model->owner, node, bound);
    if (text_after(node->target, "aten::") == NULL) {
        model->is_unsupported |=
            bound->arithmetic == NULL &&
            (nested == NULL || !is_among_words("cond wrap_with_set_grad_enabled wrap_with_autocast",
                                               nested, strlen(nested)));
        return;
    }
    /* A schedule's tensors do not lie as libtorch's would. */
    model->is_unsupported |=
        obstacle_to_repeating(model->interpreter->program, &model->settings, node, bound) != NULL ||
        node_calls(node, "sym_stride sym_storage_offset sym_is_contiguous");
}

/* ---- Folding what follows from the weights alone ---- */

static symbolic_tensor unknown = {
    .handle = {.header = HANDLE_STATIC(HANDLE_TENSOR, &symbolic_class)}};

static bool is_known(const node_run *run, const program_argument *argument)
{
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++) {
        if (!is_known(run, &argument->items.data[i]))
            return false;
    }
    return run_evaluate(run, argument).tensor != &unknown.handle;
}

static void keep_folded(model_snapshot *model, const program_argument *argument, run_value value)
{
    if ((argument->kind == ARGUMENT_TENSOR || argument->kind == ARGUMENT_SYMBOL) &&
        value.tensor != &unknown.handle)
        model->folded[argument->value] =
            (run_value){scope_share(model->owner, value.tensor), value.number};
}

static void keep_operand(const node_run *run, const program_argument *argument)
{
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++)
        keep_operand(run, &argument->items.data[i]);
    keep_folded(run->context, argument, run_evaluate(run, argument));
}

/* Only the values that a node which is not folded needs are kept. */
static void fold_node(node_run *run)
{
    model_snapshot *model = run->context;
    const program_node *node = run->node;
    node_facts *facts = &model->nodes[node->index];
    facts->is_folded = !facts->writes && !facts->holds_graph;
    for (size_t i = 0; i < node->inputs.count; i++)
        facts->is_folded &= is_known(run, &node->inputs.data[i]);
    for (size_t i = 0; i < node->outputs.count; i++)
        facts->is_folded &= !interpreter_writes(run->interpreter, &node->outputs.data[i]);
    if (facts->is_folded) {
        narrow_fold(model, run);
        return;
    }
    narrow_widen_operands(run);
    for (size_t i = 0; i < node->inputs.count; i++)
        keep_operand(run, &node->inputs.data[i]);
    for (size_t i = 0; i < node->outputs.count; i++)
        run_yield_tensor(run, &unknown.handle);
}

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t x = *(const uintptr_t *)a, y = *(const uintptr_t *)b;
    return (x > y) - (x < y);
}

bool snapshot_owns(const model_snapshot *model, const void *storage)
{
    return bsearch(&storage, model->storages, model->storage_count, sizeof storage,
                   compare_addresses) != NULL;
}

static void fold(tch_scope *local, model_snapshot *model, const run_value *inputs)
{
    const program_graph *whole = &model->interpreter->program->graph;
    const node_run top = {local,  model->interpreter,      &model->settings,
                          inputs, .substitute = fold_node, .context = model};
    memset(model->folded, 0, whole->value_count * sizeof *model->folded);
    const run_value *outputs = run_graph(local, &top, whole, inputs);
    for (size_t i = 0; outputs != NULL && i < whole->outputs.count; i++)
        keep_folded(model, &whole->outputs.data[i], outputs[i]);
    for (size_t i = 0; i < whole->inputs.count; i++)
        keep_folded(model, &whole->inputs.data[i], inputs[i]);
    for (size_t v = 0; v < whole->value_count && scope_ok(local); v++) {
        bridge_storage_info storage;
        if (model->folded[v].tensor != NULL &&
            bridge_storage_describe(&local->context, model->folded[v].tensor->impl, &storage))
            model->storages[model->storage_count++] = storage.identity;
    }
    qsort(model->storages, model->storage_count, sizeof(void *), compare_addresses);
}

/* Folding may have read any fixed weight, and so may an earlier eager run. */
static void discard_originals(tch_scope *local, const model_snapshot *model)
{
    const program *p = model->interpreter->program;
    for (size_t i = 0; i < p->weight_count && scope_ok(local); i++) {
        view weight;
        bridge_storage_info storage;
        if (model->roles[i] != ROLE_FIXED ||
            !is_schedulable(local, model->inputs[p->weights[i].input].tensor, &weight, &storage))
            continue;
        weight.buffer = &(graph_buffer){.data = storage.start};
        store_discard_original(&weight);
    }
}

/* The graph's inputs, with all unknown that can change from run to run. */
static run_value *fixed_inputs(tch_scope *local, const model_snapshot *model)
{
    const program *p = model->interpreter->program;
    run_value *inputs = scope_reserve(local, p->graph.inputs.count, sizeof *inputs);
    for (size_t i = 0; inputs != NULL && i < p->graph.inputs.count; i++)
        inputs[i] = (run_value){.tensor = &unknown.handle};
    for (size_t i = 0; inputs != NULL && i < p->weight_count; i++) {
        if (model->roles[i] == ROLE_FIXED)
            inputs[p->weights[i].input] = model->inputs[p->weights[i].input];
    }
    return inputs;
}

static void take_snapshot(model_snapshot *model, const plan_source *source)
{
    tch_scope *s = model->owner;
    if (!backend_read_weights(model, source))
        return;
    const program *p = model->interpreter->program;
    model->nodes = scope_reserve(s, p->node_count, sizeof *model->nodes);
    model->folded = scope_reserve(s, p->graph.value_count, sizeof *model->folded);
    model->storages = scope_reserve(s, p->graph.value_count, sizeof(void *));
    SCOPE_LOCAL(local, s);
    const run_value *inputs = fixed_inputs(local, model);
    if (!scope_ok(local))
        return;
    model->is_unsupported |= model->interpreter->reads_strides;
    graph_visit_nodes(&p->graph, note_facts, model);
    if (!scope_ok(s) || model->is_unsupported)
        return;
    find_integer_deciders(local, model);
    fold(local, model, inputs);
    discard_originals(local, model);
}

model_snapshot *snapshot_new(tch_scope *s, const plan_source *source)
{
    model_snapshot *model = scope_allocate_handle(s, &snapshot_class, sizeof *model);
    if (model == NULL)
        return NULL;
    tch_scope *owner = model->owner = tch_scope_open_isolated(s);
    if (scope_enter_as(owner, s->function)) {
        scope_make_host(owner);
        take_snapshot(model, source);
    }
    model->is_unsupported |= !scope_ok(owner);
    if (scheduler_end(owner, s))
        return model;
    handle_release(model);
    return NULL;
}
