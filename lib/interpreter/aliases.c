/* Which values of the top graph may share a storage, and when each storage is last written. */
#include "interpreter/step.h"

typedef struct {
    size_t *owner;      /* for each value, the first value that may have its storage */
    size_t *last_write; /* for each owner, 1 + the position of a node; 0 if there is none */
} storages;

static void note_write(const storages *all, const program_argument *argument, size_t position)
{
    if (argument->kind == ARGUMENT_TENSOR) {
        size_t *last = &all->last_write[all->owner[argument->value]];
        *last = *last > position ? *last : position + 1;
    }
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++)
        note_write(all, &argument->items.data[i], position);
}

static const program_argument *first_tensor(const program_node *node)
{
    return node->inputs.count > 0 && node->inputs.data[0].kind == ARGUMENT_TENSOR
               ? node->inputs.data
               : NULL;
}

static void follow(const storages *all, const program_node *node, const step *bound,
                   size_t position)
{
    const bridge_op *op = bound->callee != NULL ? bound->callee->op : NULL;
    const program_argument *source = first_tensor(node);
    /* Dropout may return its input, though its schema does not say so. */
    if (op != NULL && node_input(node, "train") == NULL &&
        (op->param_count == 0 || !op->params[0].is_aliased))
        source = NULL;
    for (size_t i = 0; op != NULL && i < op->param_count; i++) {
        if (op->params[i].is_written && bound->arguments[i] != NULL)
            note_write(all, bound->arguments[i], position);
    }
    /* Nested graphs are not looked into, so all that goes into one counts as written for good. */
    for (size_t i = 0; text_after(node->target, "higher_order::") && i < node->inputs.count; i++)
        note_write(all, &node->inputs.data[i], SIZE_MAX - 1);
    for (size_t i = 0; source != NULL && i < node->outputs.count; i++) {
        if (node->outputs.data[i].kind == ARGUMENT_TENSOR)
            all->owner[node->outputs.data[i].value] = all->owner[source->value];
    }
}

bool *find_later_writes(tch_scope *s, interpreter *bound)
{
    const program_graph *graph = &bound->program->graph;
    storages all = {scope_reserve(s, graph->value_count, sizeof(size_t)),
                    scope_reserve(s, graph->value_count, sizeof(size_t))};
    bool *is_written = scope_reserve(s, graph->node_count, sizeof *is_written);
    bound->writes_input = arena_take(s, &bound->memory, graph->inputs.count * sizeof(bool));
    if (!scope_ok(s))
        return NULL;
    for (size_t v = 0; v < graph->value_count; v++) {
        all.owner[v] = v;
        all.last_write[v] = 0;
    }
    for (size_t i = 0; i < graph->node_count; i++)
        follow(&all, &graph->nodes[i], &bound->steps[graph->nodes[i].index], i);
    for (size_t i = 0; i < graph->node_count; i++) {
        const program_argument *source = first_tensor(&graph->nodes[i]);
        is_written[i] = source == NULL || all.last_write[all.owner[source->value]] > i;
    }
    for (size_t i = 0; i < graph->inputs.count; i++)
        bound->writes_input[i] = graph->inputs.data[i].kind == ARGUMENT_TENSOR &&
                                 all.last_write[graph->inputs.data[i].value] > 0;
    return is_written;
}
