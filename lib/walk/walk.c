/* Running graphs, and reading the arguments of their nodes. */
#include "walk/walk.h"

#include "file/identify.h"

run_value run_evaluate(const node_run *run, const program_argument *argument)
{
    switch (argument != NULL ? argument->kind : ARGUMENT_NONE) {
    case ARGUMENT_TENSOR:
    case ARGUMENT_SYMBOL:
        return run->values[argument->value];
    case ARGUMENT_NUMBER:
    case ARGUMENT_MODE:
    case ARGUMENT_DTYPE:
    case ARGUMENT_LAYOUT:
    case ARGUMENT_MEMORY_FORMAT:
        return (run_value){.number = argument_number(run->interpreter->program, run->settings,
                                                     run->node, argument)};
    default:
        return (run_value){0};
    }
}

static void define(run_value *values, const program_argument *name, run_value value)
{
    if (name->kind != ARGUMENT_TENSOR && name->kind != ARGUMENT_SYMBOL)
        return;
    value.tensor = value.tensor != tch_tensor_none() ? handle_retain(value.tensor) : NULL;
    values[name->value] = value;
}

void run_yield(node_run *run, run_value result)
{
    if (run->yielded < run->node->outputs.count)
        define(run->values, &run->node->outputs.data[run->yielded], result);
    run->yielded++;
}

tch_tensor *run_tensor(const node_run *run, const char *name)
{
    tch_tensor *t = run_evaluate(run, node_input(run->node, name)).tensor;
    return t != NULL ? t : tch_tensor_none();
}

tch_scalar run_number(const node_run *run, const char *name, tch_scalar otherwise)
{
    tch_scalar number = run_evaluate(run, node_input(run->node, name)).number;
    return number.kind != TCH_SCALAR_NONE ? number : otherwise;
}

tch_ints run_ints(const node_run *run, const char *name)
{
    const program_argument *list = node_input(run->node, name);
    if (list == NULL)
        return TCH_ABSENT(tch_ints);
    bool is_list = list->kind == ARGUMENT_LIST;
    size_t count = is_list ? list->items.count : 1;
    int64_t *ints = scope_reserve(run->scope, count, sizeof *ints);
    for (size_t i = 0; ints != NULL && i < count; i++)
        ints[i] = run_evaluate(run, is_list ? &list->items.data[i] : list).number.integer;
    return LIST_OR_FAILED(tch_ints, ints, count);
}

static void run_node(tch_scope *s, node_run run)
{
    const program_node *node = run.node;
    SCOPE_LOCAL(local, s);
    run.scope = local;
    /* Adding 0 would do, but would make the counter part of a plan's state. */
    if (node->counts_batch && !arithmetic_is_true(run_number(&run, "other", TCH_NONE)))
        run_yield_tensor(&run, run_tensor(&run, "self"));
    else
        (run.substitute != NULL ? run.substitute : run.step->run)(&run);
    /* No result and one None are the same in Python. */
    if (scope_ok(local) &&
        scope_require(local,
                      run.yielded == node->outputs.count || run.yielded + node->outputs.count == 1,
                      TCH_ERR_RANGE, "there are %zu results, not the %zu exported", run.yielded,
                      node->outputs.count))
        return;
    const char *path = run.interpreter->program->modules[node->module].path;
    scope_explain(local, "in %s%s%s", node->target, *path != '\0' ? ", of the module " : "",
                  *path != '\0' ? file_quote(s, path) : "");
}

static void release(run_value *value)
{
    handle_release(value->tensor);
    *value = (run_value){0};
}

run_value *run_graph(tch_scope *s, const node_run *outer, const program_graph *graph,
                     const run_value *inputs)
{
    node_run run = *outer;
    uint64_t loop_rounds = 0;
    run.yielded = 0;
    run.loop_rounds = outer->loop_rounds != NULL ? outer->loop_rounds : &loop_rounds;
    run.values = calloc(graph->value_count + 1, sizeof *run.values);
    if (!scope_check_memory(s, run.values))
        return NULL;
    for (size_t i = 0; i < graph->inputs.count; i++)
        define(run.values, &graph->inputs.data[i], inputs[i]);
    for (size_t i = 0; i < graph->node_count && scope_ok(s); i++) {
        run.node = &graph->nodes[i];
        run.step = &run.interpreter->steps[run.node->index];
        run_node(s, run);
        for (size_t k = 0; k < run.node->last_use_count; k++)
            release(&run.values[run.node->last_uses[k]]);
    }
    run_value *outputs = scope_reserve(s, graph->outputs.count, sizeof *outputs);
    for (size_t i = 0; outputs != NULL && i < graph->outputs.count; i++) {
        const program_argument *output = &graph->outputs.data[i];
        outputs[i] = output->kind == ARGUMENT_NUMBER ? (run_value){.number = output->number}
                                                     : run_evaluate(&run, output);
        scope_share(s, outputs[i].tensor);
    }
    for (size_t v = 0; v < graph->value_count; v++)
        release(&run.values[v]);
    free(run.values);
    return scope_ok(s) ? outputs : NULL;
}
