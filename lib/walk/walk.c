/* Running graphs, and reading the arguments of their nodes. */
#include <torchc/autograd.h>

#include "file/identify.h"
#include "interpreter/step.h"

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

static void count_batch(const node_run *run)
{
    const program *p = run->interpreter->program;
    if (run->node->batch_counter != NO_INDEX && run->settings->training[run->node->module])
        tch_add_scalar_(run->scope,
                        run->top_inputs[p->weights[run->node->batch_counter].input].tensor,
                        TCH_INT(1));
}

static void run_node(tch_scope *s, node_run run)
{
    const program_node *node = run.node;
    SCOPE_LOCAL(local, s);
    run.scope = local;
    /* Adding 0 would do, but a plan cannot replay a write to a buffer. */
    if (node->counts_batch && !arithmetic_is_true(run_number(&run, "other", TCH_NONE)))
        run_yield_tensor(&run, run_tensor(&run, "self"));
    else
        (run.substitute != NULL ? run.substitute : run.step->run)(&run);
    count_batch(&run);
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
    run.yielded = 0;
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

run_value *interpreter_run(tch_scope *s, const interpreter *bound, const program_settings *settings,
                           const run_value *inputs)
{
    const program *p = bound->program;
    const run_value *laid_out =
        bound->reads_strides ? lay_out_as_exported(s, bound, inputs) : inputs;
    const node_run top = {s, bound, settings, inputs, .values = NULL};
    run_value *outputs = laid_out != NULL ? run_graph(s, &top, &p->graph, laid_out) : NULL;
    for (size_t i = 0; outputs != NULL && i < p->write_count; i++) {
        SCOPE_LOCAL(local, s);
        tch_tensor *target = inputs[p->writes[i].input].tensor;
        /* The program can only have written to a parameter with gradients off. */
        if (tch_tensor_requires_grad(local, target) && tch_is_leaf(local, target))
            local->context.grad = false;
        tch_copy_(local, target, outputs[p->writes[i].output].tensor);
    }
    return scope_ok(s) ? outputs : NULL;
}
