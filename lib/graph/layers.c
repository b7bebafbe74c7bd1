#include "graph/layers.h"

#include "graph/schema.h"

/* Python keeps a node's "custom" metadata, which is a JSON object inside a string. */
#define ROUNDING_KEY "\"torchc_rounds_activations\""

node_layer layer_of(const program_node *node)
{
    static const struct {
        const char *operators, *weight;
        layer_kind kind;
        bool is_transposed;
    } known[] = {{"linear", "weight", LAYER_LINEAR, false},
                 {"mm addmm", "mat2", LAYER_LINEAR, true},
                 {"matmul", "other", LAYER_LINEAR, true},
                 {"embedding", "weight", LAYER_EMBEDDING, false},
                 {"conv1d conv2d convolution", "weight", LAYER_CONVOLUTION, false}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!node_calls(node, known[i].operators))
            continue;
        const program_argument *weight = node_input(node, known[i].weight);
        const program_argument *transposed = node_input(node, "transposed");
        if (weight != NULL && weight->kind == ARGUMENT_TENSOR &&
            (transposed == NULL ||
             (transposed->kind == ARGUMENT_NUMBER && transposed->number.integer == 0)))
            return (node_layer){weight, known[i].kind, known[i].is_transposed};
    }
    return (node_layer){0};
}

bool layer_takes_rank(node_layer layer, size_t rank)
{
    return layer.kind == LAYER_CONVOLUTION ? rank == 3 || rank == 4 : rank == 2;
}

static const char *custom_metadata(const json_t *node)
{
    const char *text = json_text(json_object_get(node, "metadata"), "custom");
    return text != NULL && *text == '{' ? text : "{}";
}

bool layer_is_marked_as_rounding(const json_t *node)
{
    return strstr(custom_metadata(node), ROUNDING_KEY ": true") != NULL;
}

void layer_mark_as_rounding(tch_scope *s, json_t *node)
{
    if (layer_is_marked_as_rounding(node))
        return;
    const char *rest = custom_metadata(node) + 1;
    json_t *mark = json_pack("{s{ss+++}}", "metadata", "custom", "{" ROUNDING_KEY, ": true",
                             strchr(rest, '"') != NULL ? ", " : "", rest);
    (void)scope_require(s, json_object_update_recursive(node, mark) == 0, TCH_ERR_MEMORY,
                        "out of memory");
    json_decref(mark);
}
