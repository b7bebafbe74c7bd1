/* Which values of a graph may share a storage, and when each storage is last written. */
#include "walk/walk.h"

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
    for (size_t i = 0; bound->op != NULL && i < bound->op->param_count; i++) {
        if (bound->op->params[i].is_written)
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

static void follow(const storages *all, const program_node *node, const bound_step *bound,
                   size_t position)
{
    const bridge_op *op = bound->op;
    const program_argument *source = first_tensor(node);
    /* Some operators may return their input, though their schemas do not say so. */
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

/* What a node passes for an input of its graphs: its inputs after those, with lists spliced in. */
static const program_argument *operand_for(const program_node *node, size_t position)
{
    size_t first = node->inputs.count;
    while (node->inputs.data[first - 1].kind != ARGUMENT_GRAPH)
        first--;
    for (const program_argument *input = node->inputs.data + first;
         input != node->inputs.data + node->inputs.count; input++) {
        size_t length = input->kind == ARGUMENT_LIST ? input->items.count : 1;
        if (position < length)
            return input->kind == ARGUMENT_LIST ? &input->items.data[position] : input;
        position -= length;
    }
    return NULL;
}

static storages follow_graph(tch_scope *s, const interpreter *bound, const program_graph *graph);

/* Carries what a nested graph does to its inputs over to the node's own. */
static void follow_nested(tch_scope *s, const storages *all, const interpreter *bound,
                          const program_node *node, const program_graph *graph, size_t position)
{
    SCOPE_LOCAL(local, s);
    storages inner = follow_graph(local, bound, graph);
    /* A loop may pass any operand on to the place that it writes. */
    bool writes_any = strstr(node->target, "::wrap_") == NULL && holds_write(bound, node);
    for (size_t i = 0; i < graph->inputs.count && scope_ok(local); i++) {
        const program_argument *input = &graph->inputs.data[i], *operand = operand_for(node, i);
        if (input->kind != ARGUMENT_TENSOR || operand == NULL || operand->kind != ARGUMENT_TENSOR)
            continue;
        if (writes_any || inner.last_write[input->value] > 0)
            note_write(all, operand, position);
        for (size_t k = 0; k < graph->outputs.count && k < node->outputs.count; k++) {
            if (graph->outputs.data[k].kind == ARGUMENT_TENSOR &&
                node->outputs.data[k].kind == ARGUMENT_TENSOR &&
                inner.owner[graph->outputs.data[k].value] == input->value)
                all->owner[node->outputs.data[k].value] = all->owner[operand->value];
        }
    }
}

static storages follow_graph(tch_scope *s, const interpreter *bound, const program_graph *graph)
{
    storages all = {scope_reserve(s, graph->value_count, sizeof(size_t)),
                    scope_reserve(s, graph->value_count, sizeof(size_t))};
    if (!scope_ok(s))
        return all;
    for (size_t v = 0; v < graph->value_count; v++) {
        all.owner[v] = v;
        all.last_write[v] = 0;
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        const program_node *node = &graph->nodes[i];
        follow(&all, node, &bound->steps[node->index], i);
        for (size_t k = 0; k < node->inputs.count; k++) {
            if (node->inputs.data[k].kind == ARGUMENT_GRAPH)
                follow_nested(s, &all, bound, node, node->inputs.data[k].graph, i);
        }
    }
    return all;
}

static bool is_any_written(const storages *all, program_arguments arguments, size_t position)
{
    bool found = false;
    for (const program_argument *each = arguments.data; each != arguments.data + arguments.count;
         each++)
        found |= each->kind == ARGUMENT_LIST
                     ? is_any_written(all, each->items, position)
                     : each->kind == ARGUMENT_TENSOR &&
                           all->last_write[all->owner[each->value]] > position;
    return found;
}

bool find_writes(tch_scope *s, interpreter *bound)
{
    const program *p = bound->program;
    const program_graph *graph = &p->graph;
    storages all = follow_graph(s, bound, graph);
    bound->is_written = arena_take(s, &bound->memory, graph->value_count * sizeof(bool));
    bound->is_source_written = arena_take(s, &bound->memory, graph->node_count * sizeof(bool));
    if (!scope_ok(s))
        return false;
    for (size_t i = 0; i < graph->node_count; i++) {
        const program_node *node = &graph->nodes[i];
        bound->is_source_written[i] =
            text_after(node->target, "higher_order::") != NULL
                ? holds_write(bound, node) || is_any_written(&all, node->inputs, i) ||
                      is_any_written(&all, node->outputs, i)
                : first_tensor(node) == NULL ||
                      is_any_written(&all, (program_arguments){node->inputs.data, 1}, i);
    }
    /* The program's own writes come after the last node. */
    for (size_t i = 0; i < p->write_count; i++)
        note_write(&all, &graph->inputs.data[p->writes[i].input], graph->node_count);
    for (size_t v = 0; v < graph->value_count; v++)
        bound->is_written[v] = all.last_write[all.owner[v]] > 0;
    return true;
}
