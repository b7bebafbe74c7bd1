/* The graph handle, and its nodes. */
#include "backend/model.h"
#include "inspect/index.h"

static void finalize(void *object)
{
    tch_graph *g = object;
    arena_free(&g->memory);
    handle_release(g->owner);
}

static const handle_class graph_class = {.kind = HANDLE_GRAPH, .finalize = finalize};

tch_graph *graph_handle_new(tch_scope *s, const program *p, const void *owner)
{
    tch_graph *g = scope_allocate_handle(s, &graph_class, sizeof *g);
    if (g != NULL) {
        g->program = p;
        g->owner = handle_retain(owner);
    }
    return g;
}

tch_graph *tch_model_graph(tch_scope *s, const tch_model *m)
{
    const program *p = scope_enter(s) ? exported_program_of(s, m) : NULL;
    tch_graph *g = p != NULL ? graph_handle_new(s, p, backend_exported_of(m)) : NULL;
    if (g != NULL) {
        SCOPE_LOCAL(local, s);
        g->index = graph_index_build(local, &g->memory, p);
    }
    return scope_adopt(s, g);
}

bool graph_check_number(tch_scope *s, const char *what, int64_t number, size_t count)
{
    return scope_require(s, (uint64_t)number < count, TCH_ERR_RANGE,
                         "there is no %s %" PRId64 " in a graph with %zu", what, number, count);
}

tch_ints graph_copy_ints(tch_scope *s, tch_ints ints)
{
    const int64_t *copy = scope_copy(s, ints.data, ints.count, sizeof *ints.data);
    return LIST_OR_FAILED(tch_ints, copy, ints.count);
}

tch_ints tch_graph_inputs(tch_scope *s, const tch_graph *g)
{
    return enter_with_graph(s, g) ? graph_copy_ints(s, g->index->inputs) : FAILED_LIST(tch_ints);
}

tch_ints tch_graph_outputs(tch_scope *s, const tch_graph *g)
{
    return enter_with_graph(s, g) ? graph_copy_ints(s, g->index->outputs) : FAILED_LIST(tch_ints);
}

int64_t tch_graph_node_count(tch_scope *s, const tch_graph *g)
{
    return enter_with_graph(s, g) ? (int64_t)g->index->graph->node_count : 0;
}

#define enter_with_node(s, g, node) \
    (enter_with_graph(s, g) && graph_check_number(s, "node", node, (g)->index->graph->node_count))

const char *tch_graph_node_operator(tch_scope *s, const tch_graph *g, int64_t node)
{
    return enter_with_node(s, g, node) ? scope_copy_text(s, g->index->graph->nodes[node].target)
                                       : NULL;
}

const char *tch_graph_node_module(tch_scope *s, const tch_graph *g, int64_t node)
{
    return enter_with_node(s, g, node)
               ? scope_copy_text(s, g->program->modules[g->index->graph->nodes[node].module].path)
               : NULL;
}

tch_ints tch_graph_node_inputs(tch_scope *s, const tch_graph *g, int64_t node)
{
    return enter_with_node(s, g, node) ? graph_copy_ints(s, g->index->nodes[node].inputs)
                                       : FAILED_LIST(tch_ints);
}

tch_strings tch_graph_node_input_names(tch_scope *s, const tch_graph *g, int64_t node)
{
    if (!enter_with_node(s, g, node))
        return FAILED_LIST(tch_strings);
    const program_arguments inputs = g->index->graph->nodes[node].inputs;
    const char **names = scope_reserve(s, inputs.count, sizeof *names);
    for (size_t i = 0; names != NULL && i < inputs.count; i++)
        names[i] = scope_copy_text(s, inputs.data[i].name);
    return scope_ok(s) ? (tch_strings){names, inputs.count} : FAILED_LIST(tch_strings);
}

tch_ints tch_graph_node_outputs(tch_scope *s, const tch_graph *g, int64_t node)
{
    return enter_with_node(s, g, node) ? graph_copy_ints(s, g->index->nodes[node].outputs)
                                       : FAILED_LIST(tch_ints);
}
