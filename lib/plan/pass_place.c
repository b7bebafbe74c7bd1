#include "plan/frame.h"
#include "plan/kernels/call.h"
#include "plan/passes.h"
#include "plan/store.h"

typedef struct {
    size_t start, end;
} gap;

typedef struct {
    graph *graph;
    gap *gaps; /* in the scratch space, in order. The last has no end. */
    size_t gap_count;
    size_t *free_spaces; /* for libtorch's results */
    size_t free_space_count;
} placer;

static void remove_gap(placer *p, gap *removed)
{
    memmove(removed, removed + 1, (size_t)(p->gaps + --p->gap_count - removed) * sizeof *removed);
}

/* Places a buffer in the first gap that is large enough. */
static void place_scratch(placer *p, graph_buffer *buffer)
{
    size_t bytes = whole_lines(buffer->bytes);
    gap *found = p->gaps;
    while (found->end - found->start < bytes)
        found++;
    buffer->space = SPACE_SCRATCH;
    buffer->start = found->start;
    found->start += bytes;
    if (found->start > p->graph->scratch_bytes)
        p->graph->scratch_bytes = found->start;
    if (found->start == found->end)
        remove_gap(p, found);
}

static void release_scratch(placer *p, const graph_buffer *buffer)
{
    gap freed = {buffer->start, buffer->start + whole_lines(buffer->bytes)};
    gap *next = p->gaps;
    while (next->start < freed.end)
        next++;
    if (next != p->gaps && next[-1].end == freed.start) {
        freed.start = next[-1].start;
        remove_gap(p, --next);
    }
    if (next->start == freed.end) {
        next->start = freed.start;
        return;
    }
    memmove(next + 1, next, (size_t)(p->gaps + p->gap_count++ - next) * sizeof *next);
    *next = freed;
}

/* A result of libtorch's is released when another takes its space. */
static void place_result(placer *p, graph_buffer *buffer)
{
    buffer->space =
        p->free_space_count > 0 ? p->free_spaces[--p->free_space_count] : p->graph->space_count++;
}

static void place_fixed(graph *g, graph_buffer *buffer)
{
    if (buffer->is_foreign) {
        graph_keep(g, buffer->tensor);
        buffer->next_foreign = g->foreign;
        g->foreign = buffer;
    } else {
        store_share(g, buffer);
    }
    buffer->space = SPACE_FIXED;
    buffer->start = (uintptr_t)buffer->data;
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

static void release_after(placer *p, graph_buffer *buffer, const graph_node *n)
{
    if (buffer == NULL || buffer->last_user != n)
        return;
    buffer->last_user = NULL;
    if (buffer->home == HOME_SCRATCH && buffer->bytes > 0)
        release_scratch(p, buffer);
    else if (buffer->home == HOME_LIBTORCH)
        p->free_spaces[p->free_space_count++] = buffer->space;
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
    placer p = {g, scope_reserve(g->scope, operands + 1, sizeof(gap)), 1,
                scope_reserve(g->scope, operands, sizeof(size_t)), 0};
    if (!scope_ok(g->scope))
        return;
    p.gaps[0] = (gap){0, SIZE_MAX};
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
        for (size_t i = 0; i < n->count; i++)
            release_after(&p, n->views[i].buffer, n);
    }
}
