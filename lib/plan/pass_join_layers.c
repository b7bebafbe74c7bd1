/* Linear layers that read one input, as the projections of queries, keys and values do, become one
 * node in the place of the first. */
#include "plan/kernels/kernels.h"
#include "plan/passes.h"

enum {
    /* Looking further would keep results alive for long, and make the pass quadratic. */
    NODES_AHEAD = 16
};

/* Whether it is a layer that may run anywhere after its input has been made. */
static bool is_movable_layer(const graph_node *n)
{
    return n->kernel == &conv_kernel && n->views[CONV_RESIDUAL].buffer == NULL &&
           !node_reads_mutated(n) && !node_output(n)->buffer->is_mutated &&
           view_is_whole(node_output(n));
}

static bool joins(const graph_node *first, const graph_node *n)
{
    return is_movable_layer(n) && view_equals(&n->views[CONV_IN], &first->views[CONV_IN]) &&
           cpu_conv_joins(&((const conv_settings *)first->settings)->conv,
                          &((const conv_settings *)n->settings)->conv);
}

static void join_later_layers(graph *g, graph_node *first)
{
    joined_settings joined = {{first->settings}};
    view views[1 + MOST_JOINED_LAYERS] = {first->views[CONV_IN], *node_output(first)};
    size_t count = 1;
    graph_node **link = &first->next;
    for (int seen = 0; *link != NULL && seen < NODES_AHEAD && count < MOST_JOINED_LAYERS; seen++) {
        const graph_node *n = *link;
        if (!joins(first, n)) {
            link = &(*link)->next;
            continue;
        }
        joined.layers[count++] = n->settings;
        views[count] = *node_output(n);
        first->multiplications += n->multiplications;
        first->operators = graph_join_operators(g, first, n);
        *link = n->next;
        g->end = *link == NULL ? link : g->end;
    }
    if (count == 1)
        return;
    void *settings = graph_copy(g, &joined, 1, sizeof joined);
    view *kept = graph_copy(g, views, 1 + count, sizeof(view));
    if (settings == NULL || kept == NULL)
        return;
    first->kernel = &joined_kernel;
    first->settings = settings;
    first->views = kept;
    first->input_count = 1;
    first->count = 1 + count;
}

void pass_join_layers(graph *g)
{
    FOR_EACH_NODE(n, g) {
        if (is_movable_layer(n) && n->views[CONV_IN].buffer->reads > 1)
            join_later_layers(g, n);
    }
    graph_count_uses(g);
}
