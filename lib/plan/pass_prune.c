#include "plan/passes.h"

static bool is_needed(const graph_node *n)
{
    bool needed = n->has_effects;
    for (size_t i = n->input_count; i < n->count; i++)
        needed |= n->views[i].buffer != NULL && n->views[i].buffer->reads > 0;
    return needed;
}

void pass_prune(graph *g)
{
    graph_count_uses(g);
    graph_node *reversed = NULL;
    for (graph_node *n = graph_take_nodes(g), *next = NULL; n != NULL; n = next) {
        next = n->next;
        n->next = reversed;
        reversed = n;
    }
    for (graph_node *n = reversed, *earlier = NULL; n != NULL; n = earlier) {
        earlier = n->next;
        if (is_needed(n)) {
            n->next = g->first;
            g->first = n;
            g->end = n->next == NULL ? &n->next : g->end;
            continue;
        }
        for (size_t i = 0; i < n->input_count; i++) {
            if (n->views[i].buffer != NULL)
                n->views[i].buffer->reads--;
        }
    }
    graph_count_uses(g);
}
