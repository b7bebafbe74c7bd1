/* Finding the constants that a model turns into integers, as for buckets of relative positions. A
 * float that differed from PyTorch's in its last bit could give another integer. */
#include "plan/schedule/scheduler.h"

typedef struct {
    bool varies; /* with the elements of an input */
    bool is_rounded;
} value_use;

static bool rounds(const program_node *node)
{
    const program_argument *dtype = node_input(node, "dtype");
    return node_input(node, "rounding_mode") != NULL ||
           (dtype != NULL && dtype->kind == ARGUMENT_DTYPE &&
            dtype_family_of((tch_dtype)dtype->number.integer) < DTYPE_REAL) ||
           node_calls(node, "floor floor_ ceil ceil_ round round_ trunc trunc_ fix frac sign "
                            "floor_divide remainder fmod eq ne lt le gt ge argmax argmin argsort "
                            "sort topk bucketize searchsorted item _local_scalar_dense");
}

static value_use use_of(const value_use *uses, const program_argument *argument)
{
    value_use all = argument->kind == ARGUMENT_TENSOR ? uses[argument->value] : (value_use){0};
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++) {
        value_use item = use_of(uses, &argument->items.data[i]);
        all = (value_use){all.varies || item.varies, all.is_rounded || item.is_rounded};
    }
    return all;
}

static void add_use(value_use *uses, const program_argument *argument, value_use use)
{
    if (argument->kind == ARGUMENT_TENSOR) {
        uses[argument->value].varies |= use.varies;
        uses[argument->value].is_rounded |= use.is_rounded;
    }
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++)
        add_use(uses, &argument->items.data[i], use);
}

static program_argument list_of(program_arguments items)
{
    return (program_argument){ARGUMENT_LIST, .items = items};
}

static bool reads_elements(const node_facts *facts, size_t input)
{
    return input >= OP_MAX_PARAMS || (facts->only_measured >> input & 1) == 0;
}

static void mark_varying(const model_snapshot *model, const program_graph *within, value_use *uses)
{
    const program *p = model->interpreter->program;
    for (size_t leaf = 0; within == &p->graph && leaf < p->parameters.leaf_count; leaf++)
        add_use(uses, &within->inputs.data[p->input_positions[leaf]], (value_use){.varies = true});
    for (size_t i = 0; i < within->node_count; i++) {
        const program_node *node = &within->nodes[i];
        value_use use = {0};
        for (size_t k = 0; k < node->inputs.count; k++)
            use.varies |= reads_elements(&model->nodes[node->index], k) &&
                          use_of(uses, &node->inputs.data[k]).varies;
        program_argument outputs = list_of(node->outputs);
        add_use(uses, &outputs, use);
    }
}

/* Returns whether any input of the graph is rounded. Those of a nested one count as constants. */
static bool mark_rounded(tch_scope *s, model_snapshot *model, const program_graph *within,
                         bool are_outputs_rounded)
{
    SCOPE_LOCAL(local, s);
    value_use *uses = scope_reserve(local, within->value_count, sizeof *uses);
    if (uses == NULL)
        return false;
    memset(uses, 0, within->value_count * sizeof *uses);
    mark_varying(model, within, uses);
    program_argument inputs = list_of(within->inputs), outputs = list_of(within->outputs);
    add_use(uses, &outputs, (value_use){.is_rounded = are_outputs_rounded});
    for (size_t i = within->node_count; i-- > 0;) {
        const program_node *node = &within->nodes[i];
        node_facts *facts = &model->nodes[node->index];
        program_argument results = list_of(node->outputs);
        value_use use = use_of(uses, &results);
        facts->decides_integers = !use.varies && (use.is_rounded || rounds(node));
        for (size_t k = 0; k < node->inputs.count; k++) {
            if (node->inputs.data[k].kind == ARGUMENT_GRAPH)
                facts->decides_integers |=
                    mark_rounded(local, model, node->inputs.data[k].graph, facts->decides_integers);
        }
        for (size_t k = 0; facts->decides_integers && k < node->inputs.count; k++)
            add_use(uses, &node->inputs.data[k],
                    (value_use){.is_rounded = reads_elements(facts, k)});
    }
    return use_of(uses, &inputs).is_rounded;
}

void find_integer_deciders(tch_scope *s, model_snapshot *model)
{
    mark_rounded(s, model, &model->interpreter->program->graph, false);
}
