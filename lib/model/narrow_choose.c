/* Which weights of a program are narrowed, and to what. */
#include "graph/layers.h"
#include "model/narrow.h"

/* A value that is a weight, or a transpose of one. */
typedef struct {
    narrowed_weight *weight; /* NULL for any other value */
    bool is_transposed;
} weight_alias;

static int64_t literal(const program_argument *argument)
{
    return argument != NULL && argument->kind == ARGUMENT_NUMBER ? argument->number.integer : 0;
}

/* Whether the node swaps the two dimensions of a matrix. */
static bool transposes(const program_node *node)
{
    const program_argument *dims = node_input(node, "dims");
    if (node_calls(node, "permute"))
        return dims != NULL && dims->kind == ARGUMENT_LIST && dims->items.count == 2 &&
               (literal(dims->items.data) & 1) != 0;
    if (node_calls(node, "transpose"))
        return ((literal(node_input(node, "dim0")) ^ literal(node_input(node, "dim1"))) & 1) != 0;
    return node_calls(node, "t numpy_T");
}

static void keep_wide(const weight_alias *aliases, const program_argument *argument)
{
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++)
        keep_wide(aliases, &argument->items.data[i]);
    if (argument->kind == ARGUMENT_TENSOR && aliases[argument->value].weight != NULL)
        aliases[argument->value].weight->has_other_use = true;
}

static void note_layer(weight_alias alias, node_layer layer)
{
    narrowed_weight *w = alias.weight;
    bool is_transposed = alias.is_transposed != layer.is_transposed;
    w->has_other_use |= !layer_takes_rank(layer, w->info.shape.count) ||
                        (w->layer_kinds != 0 && w->is_transposed != is_transposed);
    w->is_transposed = is_transposed;
    w->layer_kinds |= 1U << layer.kind;
}

static void note_uses(narrowing *n, weight_alias *aliases, const program_node *node, size_t place)
{
    node_layer layer = layer_of(node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const program_argument *input = &node->inputs.data[i];
        weight_alias alias =
            input->kind == ARGUMENT_TENSOR ? aliases[input->value] : (weight_alias){0};
        if (alias.weight != NULL && alias.weight->first_use == NO_INDEX)
            alias.weight->first_use = place;
        if (alias.weight != NULL && input == layer.weight) {
            note_layer(alias, layer);
            n->weight_of_layer[place] = alias.weight;
        } else if (alias.weight != NULL && alias.weight->info.shape.count == 2 &&
                   transposes(node) && node->outputs.count == 1 &&
                   node->outputs.data->kind == ARGUMENT_TENSOR) {
            aliases[node->outputs.data->value] = (weight_alias){alias.weight, !alias.is_transposed};
        } else {
            keep_wide(aliases, input);
        }
    }
}

static tch_dtype precision_for(const narrowed_weight *w, tch_dtype wanted)
{
    tch_dtype dtype = w->info.dtype;
    if (w->layer_kinds == 0 || w->has_other_use || w->info.layout != TCH_LAYOUT_STRIDED ||
        (dtype != TCH_FLOAT32 &&
         (wanted == TCH_BFLOAT16 || (dtype != TCH_BFLOAT16 && dtype != TCH_FLOAT16))))
        return TCH_DTYPE_DEFAULT;
    int64_t outputs = w->info.shape.data[w->is_transposed];
    if (outputs < NARROW_MIN_OUTPUTS || w->info.numel / outputs < NARROW_MIN_DEPTH)
        return TCH_DTYPE_DEFAULT;
    /* Four bits are too few for a convolution, and for an output layer tied to an embedding. */
    bool takes_four_bits =
        w->layer_kinds == 1U << LAYER_LINEAR || w->layer_kinds == 1U << LAYER_EMBEDDING;
    return wanted == TCH_INT4 && !takes_four_bits ? TCH_INT8 : wanted;
}

bool narrow_find_uses(tch_scope *s, const exported *e, const saved_weights *saved, narrowing *n)
{
    const program *p = &e->program;
    const program_graph *graph = &p->graph;
    n->weights = scope_reserve(s, p->weight_count, sizeof *n->weights);
    n->weight_of_layer = scope_reserve(s, graph->node_count, sizeof(void *));
    weight_alias *aliases = scope_reserve(s, graph->value_count, sizeof *aliases);
    if (!scope_ok(s))
        return false;
    memset(n->weight_of_layer, 0, graph->node_count * sizeof(void *));
    memset(aliases, 0, graph->value_count * sizeof *aliases);
    for (size_t i = 0; i < p->weight_count; i++) {
        const program_argument *input = &graph->inputs.data[p->weights[i].input];
        narrowed_weight *shared = &n->weights[e->weights[i].tied_to];
        n->weights[i] = (narrowed_weight){.first_use = NO_INDEX};
        if (!tensor_describe(s, saved->data[i].tensor, "weight", &n->weights[i].info))
            return false;
        aliases[input->value].weight = shared;
        shared->has_other_use |= interpreter_writes(&e->interpreter, input);
    }
    for (size_t i = 0; i < graph->node_count; i++)
        note_uses(n, aliases, &graph->nodes[i], i);
    for (size_t i = 0; i < graph->outputs.count; i++)
        keep_wide(aliases, &graph->outputs.data[i]);
    return true;
}

bool narrow_choose(tch_scope *s, const exported *e, const saved_weights *saved, tch_dtype wanted,
                   narrowing *n)
{
    const program *p = &e->program;
    if (!narrow_find_uses(s, e, saved, n))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < p->weight_count; i++) {
        n->weights[i].precision = precision_for(&n->weights[i], wanted);
        count += n->weights[i].precision != TCH_DTYPE_DEFAULT;
    }
    return scope_require(s, count > 0, TCH_ERR_UNSUPPORTED,
                         "the model has no weight to store in %s: that takes a linear layer, "
                         "embedding or convolution of at least %d inputs and %d outputs, whose "
                         "weight is not narrow already and has no other use",
                         tch_dtype_name(wanted), NARROW_MIN_DEPTH, NARROW_MIN_OUTPUTS);
}
