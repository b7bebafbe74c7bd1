/* Merging the low-rank adapters of an exported program into its weights. */
#include "file/identify.h"
#include "model/exported_lora.h"

static bool is_same_text(const char *a, const char *b)
{
    return a != NULL && b != NULL && strcmp(a, b) == 0;
}

/* The name in the graph of the weight at a path, or NULL. */
static const char *weight_name(const model_edit *edit, const char *path)
{
    size_t i = state_position(edit->weights, path);
    return i != NAME_NOT_FOUND ? edit_input_name(&edit->editor, edit->old.data[i].weight.input)
                               : NULL;
}

/* The position of the last node of the adapter that follows a layer, or 0 if they are not as
 * tch_model_with_lora leaves them. */
static size_t end_of_adapter(const model_edit *edit, size_t place, linear_layer layer)
{
    static const struct {
        const char *target, *flowing, *fixed;
    } steps[] = {{"linear", "input", "weight"},
                 {"linear", "input", "weight"},
                 {"mul", "self", "other"},
                 {"add", "other", "self"}};
    const json_t *nodes = edit->editor.old_nodes, *node = json_array_get(nodes, place);
    const char *x = edit_find_tensor(node, layer.input), *own = edit_result_name(node, 0);
    node = json_array_get(nodes, place + 1);
    if (edit_calls(node, "aten", "dropout") && is_same_text(edit_find_tensor(node, "input"), x)) {
        x = edit_result_name(node, 0);
        place++;
    }
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        node = json_array_get(nodes, ++place);
        const char *fixed =
            i < LORA_TENSOR_COUNT ? weight_name(edit, lora_path(edit, layer.weight, i)) : own;
        if (!edit_calls(node, "aten", steps[i].target) ||
            json_array_size(json_object_get(node, "inputs")) != 2 ||
            !is_same_text(edit_find_tensor(node, steps[i].flowing), x) ||
            !is_same_text(edit_find_tensor(node, steps[i].fixed), fixed))
            return 0;
        x = edit_result_name(node, 0);
    }
    return place;
}

static void merge_weight(model_edit *edit, linear_layer layer, bool *is_merged)
{
    tch_scope *s = edit->editor.scope;
    tch_tensor *tensors[LORA_TENSOR_COUNT];
    for (size_t i = 0; i < LORA_TENSOR_COUNT; i++) {
        size_t position = state_position(edit->weights, lora_path(edit, layer.weight, i));
        if (position == NAME_NOT_FOUND)
            return;
        tensors[i] = edit->old.data[position].tensor;
        is_merged[position] = true;
    }
    tch_tensor *merged =
        lora_merge(s, edit->old.data[layer.weight].tensor, layer.is_transposed, tensors);
    for (size_t i = 0; i < edit->old.count; i++) {
        if (edit->whole->weights[i].tied_to == layer.weight)
            tch_state_set(s, edit->weights, edit->old.data[i].weight.path, merged);
    }
}

static void merge_adapters(model_edit *edit)
{
    graph_editor *e = &edit->editor;
    const program *p = &edit->whole->program;
    json_t *records = json_object_get(e->graph, "tensor_values");
    bool *is_merged = scope_reserve(e->scope, p->weight_count, sizeof *is_merged), has_any = false;
    if (is_merged == NULL)
        return;
    memset(is_merged, 0, p->weight_count * sizeof *is_merged);
    for (size_t place = 0; place < p->graph.node_count && scope_ok(e->scope); place++) {
        json_t *node = json_array_get(e->old_nodes, place);
        edit_keep_node(e, node);
        linear_layer layer;
        size_t down = lora_find_layer(edit, place, &layer)
                          ? state_position(edit->weights, lora_path(edit, layer.weight, LORA_DOWN))
                          : NAME_NOT_FOUND;
        if (down == NAME_NOT_FOUND)
            continue;
        size_t end = end_of_adapter(edit, place, layer);
        if (!scope_require(e->scope, end > 0, TCH_ERR_UNSUPPORTED,
                           "%s is not part of an adapter that tch_model_with_lora added",
                           file_quote(e->scope, p->weights[down].path)))
            return;
        if (!is_merged[down])
            merge_weight(edit, layer, is_merged);
        for (; place < end; place++)
            json_object_del(records, edit_result_name(json_array_get(e->old_nodes, place), 0));
        lora_set_outputs(e, node, json_object_get(json_array_get(e->old_nodes, end), "outputs"));
        has_any = true;
    }
    if (!scope_ok(e->scope) ||
        !scope_require(e->scope, has_any, TCH_ERR_ARGUMENT, "the model has no adapters"))
        return;
    for (size_t i = p->weight_count; i-- > 0;) {
        if (!is_merged[i])
            continue;
        json_object_del(records, edit_input_name(e, p->weights[i].input));
        json_array_remove(e->inputs, p->weights[i].input);
        json_array_remove(e->specs, p->weights[i].input);
    }
}

tch_model *tch_model_merged_lora(tch_scope *s, const tch_model *m)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    model_edit edit;
    if (model_edit_begin(local, m, "have its adapters merged", &edit))
        merge_adapters(&edit);
    return scope_share(s, model_edit_finish(local, &edit));
}
