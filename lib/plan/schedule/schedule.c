/* Walking a program for one set of shapes. */
#include "plan/schedule/narrow.h"

tch_tensor *placeholder(tch_scope *s, const view *v)
{
    void *data = NULL;
    return scope_ok(s) ? tensor_allocate(s, view_shape(v), v->dtype, &data) : NULL;
}

bool is_symbolic(const node_run *run, const program_argument *argument)
{
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++) {
        if (is_symbolic(run, &argument->items.data[i]))
            return true;
    }
    return argument->kind == ARGUMENT_TENSOR && as_symbolic(run->values[argument->value].tensor);
}

/* Runs a node that needs no more of its symbolic inputs, from `first` on, than their shapes. */
static void run_on_placeholders(node_run *run, size_t first)
{
    for (size_t i = first; i < run->node->inputs.count; i++) {
        const program_argument *input = &run->node->inputs.data[i];
        if (!is_symbolic(run, input))
            continue;
        run_value *value = &run->values[input->value];
        symbolic_tensor *real = as_symbolic(value->tensor);
        value->tensor = placeholder(run->scope, &real->view);
        if (value->tensor != NULL)
            run_on_placeholders(run, i + 1);
        value->tensor = &real->handle;
        return;
    }
    run->step->run(run);
}

/* A constant that the program goes on to write is a temporary, which each run fills anew. */
static void thaw_written_results(scheduler *sc, node_run *run)
{
    for (size_t i = 0; i < run->node->outputs.count && scope_ok(run->scope); i++) {
        const program_argument *output = &run->node->outputs.data[i];
        tch_tensor **t = interpreter_writes(run->interpreter, output)
                             ? &run->values[output->value].tensor
                             : NULL;
        if (t == NULL || *t == NULL || as_symbolic(*t) != NULL)
            continue;
        symbolic_tensor *copy = bridge_tensor_is_alone((*t)->impl) ? schedule_clone(sc, *t) : NULL;
        if (copy == NULL) {
            scheduler_decline(run->scope);
            return;
        }
        handle_release(*t);
        *t = &copy->handle;
    }
}

static void yield_folded(scheduler *sc, node_run *run)
{
    for (size_t i = 0; i < run->node->outputs.count; i++) {
        const program_argument *output = &run->node->outputs.data[i];
        bool is_value = output->kind == ARGUMENT_TENSOR || output->kind == ARGUMENT_SYMBOL;
        run_yield(run, is_value ? narrow_as_symbolic(sc, sc->model->folded[output->value])
                                : (run_value){0});
    }
}

static void schedule_node(node_run *run)
{
    scheduler *sc = run->context;
    const program_node *node = run->node;
    const node_facts *facts = &sc->model->nodes[node->index];
    if (facts->is_folded) {
        yield_folded(sc, run);
        return;
    }
    const program_graph *top = &run->interpreter->program->graph;
    bool is_top = sc->depth == 0, varies = facts->writes;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const program_argument *input = &node->inputs.data[i];
        bool is_measured =
            i < OP_MAX_PARAMS && facts->only_measured >> i & 1 && input->kind == ARGUMENT_TENSOR;
        varies |= !is_measured && is_symbolic(run, input);
    }
    if (is_top)
        sc->is_source_written = run->interpreter->is_source_written[node - top->nodes];

    if (facts->holds_graph && is_symbolic(run, &node->inputs.data[0])) {
        /* A branch on a value. */
        sc->model->is_unsupported |= is_top;
        scheduler_decline(run->scope);
    } else if (facts->holds_graph) {
        sc->depth++;
        run->step->run(run);
        sc->depth--;
    } else if (varies) {
        schedule_operator(sc, run, facts);
    } else if (!schedule_constant(sc, run, facts)) {
        run_on_placeholders(run, 0);
    }
    if (is_top)
        thaw_written_results(sc, run);
}

/* ---- Inputs and outputs ---- */

static tch_tensor *add_input(scheduler *sc, const tch_tensor *like)
{
    graph *g = sc->graph;
    view v = {0};
    symbolic_tensor *input = view_describe(g->scope, like->impl, &v) || scheduler_decline(g->scope)
                                 ? symbolic_new(sc, v, HOME_INPUT)
                                 : NULL;
    if (input == NULL)
        return NULL;
    g->inputs[g->input_count++] = scheduler_view(sc, &input->handle);
    return &input->handle;
}

static tch_tensor *add_live_weight(scheduler *sc, tch_tensor *weight)
{
    view v = scheduler_view(sc, weight);
    symbolic_tensor *live =
        can_be_symbolic(&v) || scheduler_decline(sc->graph->scope) ? symbolic_over(sc, v) : NULL;
    if (live == NULL)
        return NULL;
    v.buffer->home = HOME_LIVE;
    v.buffer->is_foreign = true;
    return &live->handle;
}

/* The arguments are checked as placeholders, each of which then shows where its tensor goes. */
static bool read_inputs(scheduler *sc, const plan_source *source, plan_values given,
                        run_value *inputs)
{
    graph *g = sc->graph;
    tch_scope *s = g->scope;
    const program *p = sc->model->interpreter->program;
    size_t count = given.tensors.count;
    tch_tensor **symbols = scope_reserve(s, count, sizeof(void *));
    tch_tensor **placeholders = scope_reserve(s, count, sizeof(void *));
    g->inputs = graph_allocate(g, count + sc->model->state->count, sizeof(view));
    for (size_t i = 0; i < count && scope_ok(s); i++) {
        placeholders[i] = symbols[i] = given.tensors.data[i];
        if (!is_given(symbols[i]))
            g->input_count++;
        else if ((symbols[i] = add_input(sc, symbols[i])) != NULL)
            placeholders[i] = placeholder(s, &as_symbolic(symbols[i])->view);
    }
    given.tensors.data = placeholders;
    if (!scope_ok(s) || !backend_read_arguments(s, source, sc->model, &given, inputs))
        return false;
    for (size_t leaf = 0; leaf < p->parameters.leaf_count; leaf++) {
        tch_tensor **input = &inputs[p->input_positions[leaf]].tensor;
        for (size_t i = 0; i < count && *input != NULL && as_symbolic(*input) == NULL; i++)
            *input = (*input)->impl == placeholders[i]->impl ? symbols[i] : *input;
    }
    for (size_t i = 0; i < p->weight_count && scope_ok(s); i++) {
        tch_tensor **weight = &inputs[p->weights[i].input].tensor;
        if (sc->model->roles[i] == ROLE_STATE) {
            *weight = add_input(sc, *weight);
            g->state_count++;
        } else if (sc->model->roles[i] == ROLE_LIVE) {
            *weight = add_live_weight(sc, *weight);
        }
    }
    return scope_ok(s);
}

static void add_outputs(scheduler *sc, run_value *outputs)
{
    graph *g = sc->graph;
    tch_scope *s = g->scope;
    const program *p = sc->model->interpreter->program;
    g->outputs = graph_allocate(g, p->result.leaf_count, sizeof(view));
    for (size_t leaf = 0; leaf < p->result.leaf_count && scope_ok(s); leaf++) {
        tch_tensor *output = outputs[p->result_positions[leaf]].tensor;
        if (output != NULL)
            g->outputs[g->output_count++] = scheduler_view(sc, output);
    }
    tch_tensor *blank = placeholder(s, &(view){.dtype = TCH_FLOAT32});
    for (size_t i = 0; i < p->graph.outputs.count; i++)
        outputs[i].tensor = outputs[i].tensor != NULL ? blank : NULL;
    g->result_nesting = graph_keep(g, backend_result_nesting(s, sc->model, outputs));
}

bool schedule(graph *g, const plan_source *source, model_snapshot *model, plan_values given,
              workspace_pool *workspaces)
{
    tch_scope *s = g->scope;
    const program *p = model->interpreter->program;
    scheduler sc = {g, model, .workspaces = workspaces};
    run_value *inputs = scope_copy(s, model->inputs, p->graph.inputs.count, sizeof *inputs);
    if (inputs != NULL && read_inputs(&sc, source, given, inputs)) {
        const node_run top = {s,      model->interpreter,          &model->settings,
                              inputs, .substitute = schedule_node, .context = &sc};
        run_value *outputs = run_graph(s, &top, &p->graph, inputs);
        for (size_t i = 0; i < p->write_count && scope_ok(s); i++) {
            symbolic_tensor *target = as_symbolic(inputs[p->writes[i].input].tensor);
            if (target != NULL || scheduler_decline(s))
                schedule_copy(&sc, target, outputs[p->writes[i].output].tensor);
        }
        if (scope_ok(s))
            add_outputs(&sc, outputs);
    }
    return scope_ok(s);
}
