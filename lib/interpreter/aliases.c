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

bool step_writes(const bound_step *bound)
{
    for (size_t i = 0; bound->callee != NULL && i < bound->callee->op->param_count; i++) {
        if (bound->callee->op->params[i].is_written)
            return true;
    }
    return false;
}

static bool holds_write(const interpreter *bound, const program_node *node)
{
    bool found = false;
    for (const program_argument *input = node->inputs.data;
         input != node->inputs.data + node->inputs.count; input++) {
        for (size_t i = 0; input->kind == ARGUMENT_GRAPH && i < input->graph->node_count; i++) {
            const program_node *inner = &input->graph->nodes[i];
            found = found || step_writes(&bound->steps[inner->index]) || holds_write(bound, inner);
        }
    }
    return found;
}

/* Aliases within a nested graph are not followed. So if it writes, or its results are written, all
 * that goes into it counts as written for good. */
static void follow_nested(const storages *all, const interpreter *bound, const program_node *node)
{
    bool is_written = holds_write(bound, node);
    for (size_t i = 0; i < node->outputs.count; i++) {
        const program_argument *output = &node->outputs.data[i];
        is_written |=
            output->kind == ARGUMENT_TENSOR && all->last_write[all->owner[output->value]] > 0;
    }
    for (size_t i = 0; is_written && i < node->inputs.count; i++)
        note_write(all, &node->inputs.data[i], SIZE_MAX - 1);
}

static void follow(const storages *all, const program_node *node, const bound_step *bound,
                   size_t position)
{
    const bridge_op *op = bound->callee != NULL ? bound->callee->op : NULL;
    const program_argument *source = first_tensor(node);
    /* These may return their input, though their schemas do not say so. */
    if (op != NULL && node_input(node, "train") == NULL &&
        !node_calls(node, "type_as _unsafe_view") &&
        (op->param_count == 0 || !op->params[0].is_aliased))
        source = NULL;
    for (size_t i = 0; op != NULL && i < op->param_count; i++) {
        if (op->params[i].is_written && bound->arguments[i] != NULL)
            note_write(all, bound->arguments[i], position);
    }
    for (size_t i = 0; source != NULL && i < node->outputs.count; i++) {
        if (node->outputs.data[i].kind == ARGUMENT_TENSOR)
            all->owner[node->outputs.data[i].value] = all->owner[source->value];
    }
}

bool find_writes(tch_scope *s, interpreter *bound)
{
    const program *p = bound->program;
    const program_graph *graph = &p->graph;
    storages all = {scope_reserve(s, graph->value_count, sizeof(size_t)),
                    scope_reserve(s, graph->value_count, sizeof(size_t))};
    bound->is_written = arena_take(s, &bound->memory, graph->value_count * sizeof(bool));
    bound->is_source_written = arena_take(s, &bound->memory, graph->node_count * sizeof(bool));
    if (!scope_ok(s))
        return false;
    for (size_t v = 0; v < graph->value_count; v++) {
        all.owner[v] = v;
        all.last_write[v] = 0;
    }
    for (size_t i = 0; i < graph->node_count; i++)
        follow(&all, &graph->nodes[i], &bound->steps[graph->nodes[i].index], i);
    for (size_t i = graph->node_count; i-- > 0;) {
        if (text_after(graph->nodes[i].target, "higher_order::") != NULL)
            follow_nested(&all, bound, &graph->nodes[i]);
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        const program_argument *source = first_tensor(&graph->nodes[i]);
        bound->is_source_written[i] =
            source == NULL || all.last_write[all.owner[source->value]] > i;
    }
    /* These come after the last node. */
    for (size_t i = 0; i < p->write_count; i++)
        note_write(&all, &graph->inputs.data[p->writes[i].input], graph->node_count);
    for (size_t v = 0; v < graph->value_count; v++)
        bound->is_written[v] = all.last_write[all.owner[v]] > 0;
    return true;
}
