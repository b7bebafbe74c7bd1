/* For the passes that find an operation which a model has spelled out. They run while each
 * elementwise node has one step. */
#ifndef PLAN_PATTERN_H
#define PLAN_PATTERN_H

#include "plan/kernels/map.h"

static inline bool is_map_of(const graph_node *n, cpu_function_kind kind)
{
    return n != NULL && n->kernel == &map_kernel &&
           ((const map_settings *)n->settings)->steps[0].function.kind == kind;
}

/* The node whose result the view is, in that node's own layout; or NULL. */
static inline const graph_node *maker_of(const view *v)
{
    const graph_node *n = v->buffer->writer;
    return n != NULL && !v->buffer->is_mutated && view_is_whole(v) && view_equals(v, node_output(n))
               ? n
               : NULL;
}

/* Makes `n` a node of another kernel, with the same output. `views` ends with that output. */
static inline void replace_node(graph *g, graph_node *n, const node_kernel *kernel,
                                const char *name, const view *views, size_t count,
                                const void *settings, size_t size)
{
    view *kept_views = graph_copy(g, views, count, sizeof(view));
    void *kept_settings = graph_copy(g, settings, 1, size);
    if (kept_views != NULL && kept_settings != NULL)
        *n = (graph_node){n->next,          kernel, kept_settings,
                          count - 1,        count,  .views = kept_views,
                          .operators = name};
}

#endif
