/* Running one node on real tensors: it is scheduled as a graph of its own, which is run at once.
 * That computes the constants of a schedule, and every node where there is no libtorch. */
#include "plan/passes.h"
#include "plan/schedule/scheduler.h"
#include "plan/store.h"

typedef struct {
    scheduler scheduler;
    node_run run; /* in the scope of the graph */
    const node_facts *facts;
    bool must_be_exact;
    placed_tensor written; /* the storage of the tensor that the node writes, if it does */
} evaluation;

bool can_evaluate(const node_facts *facts, const bound_step *step)
{
    return makes_tensor(facts) || facts->view != NULL || step->view_rule != NULL ||
           (facts->rule != NULL && table_has_kernel(facts->name));
}

static bool is_exact(const node_facts *facts, const view *result)
{
    return dtype_family_of(result->dtype) < DTYPE_REAL ||
           is_among_words("to _to_copy type_as where masked_fill clone contiguous reshape flatten "
                          "view _unsafe_view cat stack embedding index index_select gather",
                          facts->name, strlen(facts->name));
}

/* A tensor that is written in place is the graph's one input. */
static bool take_as_input(evaluation *e, tch_tensor *real, const view *v)
{
    graph *g = e->scheduler.graph;
    e->written = (placed_tensor){real->impl, .data = (void *)v->buffer->data};
    *v->buffer = (graph_buffer){HOME_INPUT, .bytes = v->buffer->bytes};
    g->inputs = graph_copy(g, v, 1, sizeof *v);
    g->input_count = g->inputs != NULL;
    return scope_ok(g->scope) && bridge_tensor_mark_written(&g->scope->context, real->impl);
}

/* The rules of views and of writes need a symbolic tensor to start from. Returns the real one. */
static tch_tensor *schedule_alone(evaluation *e)
{
    const node_run *run = &e->run;
    const program_argument *first = run->step->op != NULL && run->step->op->param_count > 0
                                        ? run->step->arguments[0]
                                        : run->node->inputs.data;
    tch_tensor **place =
        first != NULL && first->kind == ARGUMENT_TENSOR ? &run->values[first->value].tensor : NULL;
    tch_tensor *real = place != NULL ? *place : NULL;
    view v = scheduler_view(&e->scheduler, real);
    if (real != NULL && scope_ok(run->scope) && view_count(&v) > 0 &&
        (!e->facts->writes || take_as_input(e, real, &v))) {
        symbolic_tensor *source = symbolic_over(&e->scheduler, v);
        *place = source != NULL ? &source->handle : real;
    }
    if (scope_ok(run->scope))
        schedule_operator(&e->scheduler, &e->run, e->facts);
    if (real != NULL)
        *place = real;
    return real;
}

static void replay_into(evaluation *e, tch_tensor **made)
{
    graph *g = e->scheduler.graph;
    graph_run_passes(g, true);
    placed_tensor *placed = scope_reserve(g->scope, g->output_count, sizeof *placed);
    if (!scope_ok(g->scope) || !replay_allocate(g->scope, g, made, placed))
        return;
    replay_outcome outcome = replay(g->scope, e->scheduler.workspaces, g,
                                    &(replay_operands){&e->written, .outputs = placed}, NULL);
    if (outcome == REPLAY_REFUSED)
        scope_fail(g->scope, TCH_ERR_RANGE,
                   "an index is out of range, or an integer is divided by 0");
    else if (outcome != REPLAY_DONE)
        scheduler_decline(g->scope);
}

/* Takes the symbolic results back from the node's outputs, which are left empty. */
static void take_results(evaluation *e, view *results)
{
    const program_arguments outputs = e->run.node->outputs;
    for (size_t i = 0; i < outputs.count; i++) {
        run_value *value =
            outputs.data[i].kind == ARGUMENT_TENSOR || outputs.data[i].kind == ARGUMENT_SYMBOL
                ? &e->run.values[outputs.data[i].value]
                : &(run_value){0};
        results[i] = scheduler_view(&e->scheduler, value->tensor);
        handle_release(value->tensor);
        *value = (run_value){0};
    }
}

static void compute(evaluation *e, tch_tensor **tensors)
{
    graph *g = e->scheduler.graph;
    size_t count = e->run.node->outputs.count;
    view *results = scope_reserve(g->scope, count, sizeof *results);
    tch_tensor **made = scope_reserve(g->scope, count, sizeof(void *));
    g->outputs = scope_reserve(g->scope, count, sizeof *results);
    if (!scope_ok(g->scope))
        return;
    tch_tensor *source = schedule_alone(e);
    take_results(e, results);
    bool is_fit = e->run.yielded == count;
    for (size_t i = 0; i < count && !e->facts->writes; i++) {
        if (results[i].buffer != NULL && !view_is_constant(&results[i])) {
            g->outputs[g->output_count++] = results[i];
            is_fit = is_fit && (!e->must_be_exact || is_exact(e->facts, &results[i]));
        }
    }
    if (scope_ok(g->scope) && (is_fit || scheduler_decline(g->scope)) && g->first != NULL)
        replay_into(e, made);
    for (size_t i = 0; i < count && scope_ok(g->scope); i++)
        tensors[i] = e->facts->writes                ? source
                     : results[i].buffer == NULL     ? NULL
                     : view_is_constant(&results[i]) ? graph_tensor(g, &results[i])
                                                     : *made++;
}

/* PyTorch's own steps between reals depend on the width of its vectors. */
static tch_tensor *make(evaluation *e)
{
    tch_tensor *made = make_tensor(&e->scheduler, &e->run, e->facts);
    bool may_differ = made != NULL && e->facts->filler == NULL &&
                      dtype_family_of(tch_tensor_dtype(e->run.scope, made)) == DTYPE_REAL;
    return e->must_be_exact && may_differ ? NULL : made;
}

/* Yields the node's results, or fails `trial`, which is the node's scope or a child of it. */
static void evaluate_in(tch_scope *trial, const scheduler *outer, node_run *run,
                        const node_facts *facts, bool must_be_exact)
{
    size_t count = run->node->outputs.count;
    weight_store store = {0};
    workspace_pool workspaces = {.idle = {NULL}};
    graph g = {.scope = trial,
               .workers = bridge_thread_count(&trial->context),
               .runs_once = true,
               .store = outer != NULL ? outer->graph->store : &store,
               .end = &g.first};
    evaluation e = {{&g, .workspaces = &workspaces}, *run, facts, .must_be_exact = must_be_exact};
    if (outer != NULL)
        e.scheduler = (scheduler){&g, outer->model, outer->workspaces, .depth = outer->depth};
    e.run.scope = trial;
    tch_tensor **tensors = scope_reserve(trial, count, sizeof(void *));
    if (tensors != NULL && !makes_tensor(facts))
        compute(&e, tensors);
    else if (tensors != NULL && (count != 1 || (*tensors = make(&e)) == NULL))
        scheduler_decline(trial);
    graph_free(&g);
    if (outer == NULL)
        workspaces_free(&workspaces);
    for (size_t i = 0; tensors != NULL && i < count && scope_ok(trial); i++)
        run_yield_tensor(run, tensors[i]);
}

bool evaluate_node(node_run *run, const node_facts *facts)
{
    evaluate_in(run->scope, NULL, run, facts, false);
    return scope_ok(run->scope);
}

/* Both backends take the engine's kernels where they can, so that they give the same bits. */
bool schedule_constant(const scheduler *outer, node_run *run, const node_facts *facts)
{
    const program_node *node = run->node;
    bool is_possible =
        node->inputs.count > 0 && node->outputs.count > 0 && can_evaluate(facts, run->step);
    for (size_t i = 0; is_possible && !makes_tensor(facts) && i < node->inputs.count; i++)
        is_possible = !is_symbolic(run, &node->inputs.data[i]);
    if (!is_possible)
        return false;
    SCOPE_LOCAL(trial, run->scope);
    evaluate_in(trial, outer, run, facts, facts->decides_integers);
    if (scope_ok(trial) || trial->status == TCH_ERR_MEMORY)
        return true;
    /* The backend runs what the engine cannot, and knows best what is wrong with bad arguments. */
    tch_scope_clear_error(trial);
    return false;
}
