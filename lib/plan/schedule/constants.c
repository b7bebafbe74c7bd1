/* Nodes whose inputs are known once the shapes are, such as those that make positions and masks.
 *
 * Each is scheduled as a graph of its own, which is run at once. Only exact operators are taken:
 * where a model rounds floats to indices, a result that differed in its last bit could change them.
 */
#include "plan/passes.h"
#include "plan/schedule/scheduler.h"

/* ---- Operators that fill a new tensor ---- */

typedef enum {
    SIZED,    /* takes a size */
    SIZED_AS, /* takes a size, and a tensor with the default dtype */
    SHAPED_AS /* takes a tensor with the shape and the default dtype */
} filler_form;

struct filler {
    const char *names;
    filler_form form;
    int value; /* unless the node has a "fill_value" */
};

static const filler fillers[] = {
    {"zeros full", SIZED, 0},
    {"ones", SIZED, 1},
    {"new_zeros new_full", SIZED_AS, 0},
    {"new_ones", SIZED_AS, 1},
    {"zeros_like full_like", SHAPED_AS, 0},
    {"ones_like", SHAPED_AS, 1},
};

const filler *filler_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        if (is_among_words(fillers[i].names, name, strlen(name)))
            return &fillers[i];
    }
    return NULL;
}

static bool has_plain_options(const node_run *run)
{
    const program_argument *device = node_input(run->node, "device");
    return (device == NULL || (device->kind == ARGUMENT_DEVICE && device->text == NULL)) &&
           run_number(run, "layout", TCH_INT(TCH_LAYOUT_STRIDED)).integer == TCH_LAYOUT_STRIDED &&
           !arithmetic_is_true(run_number(run, "pin_memory", TCH_BOOL(false))) &&
           node_input(run->node, "out") == NULL;
}

static tch_dtype wanted_dtype(const node_run *run, tch_dtype otherwise)
{
    return (tch_dtype)run_number(run, "dtype", TCH_INT(otherwise)).integer;
}

static tch_tensor *make_filled(scheduler *sc, const node_run *run, const filler *how)
{
    tch_scalar value = run_number(run, "fill_value", TCH_FLOAT(how->value));
    view like = {.dtype = dtype_of_number(value)};
    if (how->form != SIZED)
        like = scheduler_view(sc, run_evaluate(run, node_input(run->node, "self")).tensor);
    if (how->form != SHAPED_AS) {
        tch_ints size = run_ints(run, "size");
        if (size.count > VIEW_MAX_RANK)
            return NULL;
        like.rank = (int)size.count;
        memcpy(like.shape, size.data, size.count * sizeof *size.data);
    }
    like.dtype = wanted_dtype(run, like.dtype);
    view number =
        can_be_symbolic(&like) ? constant_number(sc->graph, value, like.dtype) : (view){0};
    return number.buffer != NULL
               ? constant_copy(sc->graph, view_expand_as(number, &like), &(void *){NULL})
                     .buffer->tensor
               : NULL;
}

static tch_tensor *make_range(scheduler *sc, const node_run *run)
{
    tch_scalar start = run_number(run, "start", TCH_INT(0)), end = run_number(run, "end", TCH_NONE);
    tch_scalar step = run_number(run, "step", TCH_INT(1));
    view like = {.dtype = wanted_dtype(run, TCH_INT64), .rank = 1};
    int64_t span = 0;
    if (start.kind != TCH_SCALAR_INT || end.kind != TCH_SCALAR_INT || step.kind != TCH_SCALAR_INT ||
        like.dtype != TCH_INT64 || step.integer < 1 ||
        __builtin_sub_overflow(end.integer, start.integer, &span) || span < 1)
        return NULL;
    like.shape[0] = (span - 1) / step.integer + 1;
    void *data = NULL;
    view range = can_be_symbolic(&like) ? constant_new(sc->graph, like, &data) : like;
    for (int64_t i = 0; data != NULL && i < like.shape[0]; i++)
        ((int64_t *)data)[i] = start.integer + i * step.integer;
    return data != NULL ? range.buffer->tensor : NULL;
}

/* ---- Operators with a kernel, and views ---- */

static bool is_exact(const node_facts *facts, const view *result)
{
    return dtype_family_of(result->dtype) < DTYPE_REAL ||
           is_among_words("to _to_copy type_as where masked_fill clone contiguous reshape flatten "
                          "view _unsafe_view cat stack embedding index index_select gather",
                          facts->name, strlen(facts->name));
}

static tch_tensor *replay_for(scheduler *sc, view result)
{
    graph *g = sc->graph;
    g->outputs = &result;
    g->output_count = 1;
    graph_run_passes(g, true);
    tch_tensor *made = NULL;
    placed_tensor placed;
    bool is_done = scope_ok(g->scope) && replay_allocate(g->scope, g, &made, &placed) &&
                   replay(g->scope, sc->workspaces, g, &(replay_operands){.outputs = &placed},
                          NULL) == REPLAY_DONE;
    g->outputs = NULL;
    return is_done ? made : NULL;
}

static tch_tensor *compute(scheduler *sc, node_run *run, const node_facts *facts)
{
    const program_node *node = run->node;
    /* The rules of views need a symbolic tensor to start from. */
    run_value *first = node->inputs.data[0].kind == ARGUMENT_TENSOR
                           ? &run->values[node->inputs.data[0].value]
                           : NULL;
    tch_tensor *real = first != NULL ? first->tensor : NULL;
    if (real != NULL) {
        view v = scheduler_view(sc, real);
        symbolic_tensor *source = view_count(&v) > 0 ? symbolic_over(sc, v) : NULL;
        if (source == NULL)
            return NULL;
        first->tensor = &source->handle;
    }
    schedule_operator(sc, run, facts);
    if (real != NULL)
        first->tensor = real;
    run_value *output = &run->values[node->outputs.data[0].value];
    view result = scheduler_view(sc, output->tensor);
    handle_release(output->tensor);
    *output = (run_value){0};
    if (!scope_ok(run->scope) || run->yielded != 1 || result.buffer == NULL)
        return NULL;
    return view_is_constant(&result)  ? graph_tensor(sc->graph, &result)
           : is_exact(facts, &result) ? replay_for(sc, result)
                                      : NULL;
}

bool schedule_constant(const scheduler *outer, node_run *run, const node_facts *facts)
{
    const program_node *node = run->node;
    bool is_made = facts->filler != NULL || strcmp(facts->name, "arange") == 0;
    bool is_computed = facts->rule != NULL || facts->view != NULL || run->step->has_view_rule;
    for (size_t i = 0; is_computed && i < node->inputs.count; i++)
        is_computed = !is_symbolic(run, &node->inputs.data[i]);
    if (node->inputs.count == 0 || node->outputs.count != 1 ||
        node->outputs.data[0].kind != ARGUMENT_TENSOR ||
        !(is_made ? has_plain_options(run) : is_computed))
        return false;
    SCOPE_LOCAL(trial, run->scope);
    graph g = {.scope = trial,
               .workers = outer->graph->workers,
               .store = outer->graph->store,
               .end = &g.first};
    scheduler sc = {&g, outer->model, outer->workspaces, .depth = outer->depth};
    node_run inner = *run;
    inner.scope = trial;
    tch_tensor *result = !is_made                ? compute(&sc, &inner, facts)
                         : facts->filler != NULL ? make_filled(&sc, &inner, facts->filler)
                                                 : make_range(&sc, &inner);
    graph_free(&g);
    if (result != NULL && scope_ok(trial)) {
        run_yield_tensor(run, result);
        return true;
    }
    /* The backend runs what the engine cannot, and knows best what is wrong with bad arguments. */
    if (trial->status != TCH_ERR_MEMORY)
        tch_scope_clear_error(trial);
    return !scope_ok(trial);
}
