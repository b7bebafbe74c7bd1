#include "plan/frame.h"
#include "plan/kernels/call.h"
#include "plan/passes.h"

/* The buffers that are in use, by where they start or by their space. */
typedef struct {
    graph_buffer **items;
    size_t count;
} in_use;

typedef struct {
    graph *graph;
    in_use scratch, results;
} placer;

static void insert(in_use *list, size_t position, graph_buffer *buffer)
{
    memmove(list->items + position + 1, list->items + position,
            (list->count++ - position) * sizeof(void *));
    list->items[position] = buffer;
}

/* In the first gap that is large enough. */
static void place_scratch(placer *p, graph_buffer *buffer)
{
    size_t position = 0;
    size_t start = 0;
    for (; position < p->scratch.count && p->scratch.items[position]->start < start + buffer->bytes;
         position++)
        start = p->scratch.items[position]->start + whole_lines(p->scratch.items[position]->bytes);
    insert(&p->scratch, position, buffer);
    buffer->space = SPACE_SCRATCH;
    buffer->start = start;
    if (start + whole_lines(buffer->bytes) > p->graph->scratch_bytes)
        p->graph->scratch_bytes = start + whole_lines(buffer->bytes);
}

/* A result of libtorch's is released when another takes its space. */
static void place_result(placer *p, graph_buffer *buffer)
{
    size_t first = first_result_space(p->graph);
    size_t position = 0;
    while (position < p->results.count && p->results.items[position]->space == first + position)
        position++;
    insert(&p->results, position, buffer);
    buffer->space = first + position;
    if (buffer->space >= p->graph->space_count)
        p->graph->space_count = buffer->space + 1;
}

static void place_fixed(graph *g, graph_buffer *buffer)
{
    buffer->space = SPACE_FIXED;
    buffer->start = (uintptr_t)buffer->data;
    graph_keep(g, buffer->tensor);
    if (buffer->is_foreign) {
        buffer->next_foreign = g->foreign;
        g->foreign = buffer;
    }
}

static void place(placer *p, graph_buffer *buffer)
{
    if (buffer == NULL || buffer->is_placed)
        return;
    buffer->is_placed = true;
    if (buffer->home == HOME_SCRATCH)
        place_scratch(p, buffer);
    else if (buffer->home == HOME_LIBTORCH)
        place_result(p, buffer);
    else if (buffer->home == HOME_CONSTANT || buffer->home == HOME_LIVE)
        place_fixed(p->graph, buffer);
}

static void release_after(in_use *list, const graph_node *n)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i]->last_user != n)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

static void note_places(graph *g, graph_node *n)
{
    if (n->kernel == &call_kernel) {
        g->most_arguments = n->input_count > g->most_arguments ? n->input_count : g->most_arguments;
        return;
    }
    n->places = graph_allocate(g, n->count, sizeof *n->places);
    for (size_t i = 0; n->places != NULL && i < n->count; i++) {
        const view *v = &n->views[i];
        if (v->buffer != NULL)
            n->places[i] = (operand_place){
                v->buffer->space, v->buffer->start + (size_t)v->offset * tch_dtype_size(v->dtype)};
    }
}

void pass_place(graph *g)
{
    size_t operands = 0;
    FOR_EACH_NODE(n, g)
        operands += n->count;
    placer p = {g,
                {scope_reserve(g->scope, operands, sizeof(void *)), 0},
                {scope_reserve(g->scope, operands, sizeof(void *)), 0}};
    if (!scope_ok(g->scope))
        return;
    for (size_t i = 0; i < g->input_count; i++) {
        if (g->inputs[i].buffer != NULL)
            g->inputs[i].buffer->space = SPACE_FIRST_INPUT + i;
    }
    for (size_t i = 0; i < g->output_count; i++)
        g->outputs[i].buffer->space = first_output_space(g) + i;
    g->space_count = first_result_space(g);
    FOR_EACH_NODE(n, g) {
        for (size_t i = 0; i < n->count; i++)
            place(&p, n->views[i].buffer);
        note_places(g, n);
        release_after(&p.scratch, n);
        release_after(&p.results, n);
    }
}
