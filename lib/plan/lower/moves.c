#include "plan/lower/moves.h"

#include "plan/kernels/call.h"
#include "plan/lower/halves.h"

typedef struct buffer_move {
    view from, to;
    bool is_copied_back;
} buffer_move;

static void fill(graph *g, view from, view to)
{
    graph_node **added = g->end;
    add_rounding_copy(g, from, to);
    if (from.dtype == to.dtype && view_is_whole(&to) && !to.buffer->is_mutated)
        to.buffer->filling_copy = *added;
}

void move_add(graph *g, view recorded, view actual)
{
    graph_buffer *buffer = recorded.buffer;
    if (view_is_whole(&recorded) && !buffer->is_mutated && !actual.buffer->is_mutated)
        buffer->move =
            graph_copy(g, &(buffer_move){recorded, actual, false}, 1, sizeof(buffer_move));
    else
        fill(g, actual, recorded);
}

void move_share(graph *g, view original, view copy)
{
    graph_buffer *buffer = original.buffer;
    if (view_is_whole(&original) && !buffer->is_mutated && buffer->move == NULL)
        buffer->move = graph_copy(g, &(buffer_move){original, copy, true}, 1, sizeof(buffer_move));
}

static view copy_back(graph *g, view recorded)
{
    buffer_move *move = recorded.buffer->move;
    if (!move->is_copied_back)
        fill(g, move->to, move->from);
    move->is_copied_back = true;
    return recorded;
}

view move_follow(graph *g, view recorded)
{
    const buffer_move *move = recorded.buffer != NULL ? recorded.buffer->move : NULL;
    view found;
    if (move == NULL)
        return recorded;
    if (!view_follow(&recorded, &move->from, &move->to, &found))
        return copy_back(g, recorded);
    found.dtype = move->to.dtype;
    return found;
}

view move_follow_exactly(graph *g, view recorded)
{
    view found = move_follow(g, recorded);
    if (found.dtype != recorded.dtype || !view_same_layout(&found, &recorded))
        return copy_back(g, recorded);
    recorded.buffer = found.buffer;
    recorded.offset = found.offset;
    return recorded;
}

bool move_find_original(const view *copied, view *found)
{
    enum {
        MOST_NODES_BETWEEN = 32 /* keeps lowering linear in the graph */
    };
    const graph_node *copy = copied->buffer->filling_copy;
    if (copy == NULL)
        return false;
    int between = 0;
    for (const graph_node *n = copy->next; n != NULL; n = n->next) {
        for (size_t i = n->input_count; i < n->count; i++) {
            if (n->views[i].buffer == copy->views[0].buffer)
                return false;
        }
        if (n->kernel == &call_kernel || ++between > MOST_NODES_BETWEEN)
            return false;
    }
    return view_follow(copied, node_output(copy), &copy->views[0], found);
}
