#include "graph/program.h"

#include <float.h>
#include <math.h>

void program_free(program *p)
{
    arena_free(&p->memory);
}

const program_argument *node_input(const program_node *node, const char *name)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        const program_argument *input = &node->inputs.data[i];
        if (strcmp(input->name, name) == 0)
            return input->kind != ARGUMENT_NONE ? input : NULL;
    }
    return NULL;
}

bool node_calls(const program_node *node, const char *operators)
{
    const char *name = text_after(node->target, "aten::");
    return name != NULL && is_among_words(operators, name, strcspn(name, "."));
}

void graph_visit_nodes(const program_graph *graph, node_visitor *visit, void *context)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        program_node *node = &graph->nodes[i];
        visit(context, graph, node);
        for (size_t k = 0; k < node->inputs.count; k++) {
            if (node->inputs.data[k].kind == ARGUMENT_GRAPH)
                graph_visit_nodes(node->inputs.data[k].graph, visit, context);
        }
    }
}

static double largest_of(tch_dtype dtype)
{
    return dtype == TCH_FLOAT16    ? 65504
           : dtype == TCH_BFLOAT16 ? 0x1.fep127
           : dtype == TCH_FLOAT32  ? FLT_MAX
                                   : DBL_MAX;
}

tch_scalar argument_number(const program *p, const program_settings *settings,
                           const program_node *node, const program_argument *argument)
{
    tch_scalar number = argument->number;
    if (argument->kind == ARGUMENT_MODE)
        return settings->training[node->module] == p->modules[node->module].was_training
                   ? number
                   : argument->switched;
    if (settings->dtype == settings->exported_dtype)
        return number;
    if (argument->kind == ARGUMENT_DTYPE)
        return TCH_INT(settings_dtype(settings, (tch_dtype)number.integer));
    /* Masks are filled with finfo(dtype).min, which a narrower dtype cannot hold. */
    double largest = largest_of(settings->exported_dtype);
    if (number.kind == TCH_SCALAR_FLOAT && fabs(number.real) == largest)
        number.real = copysign(fmin(largest, largest_of(settings->dtype)), number.real);
    return number;
}
