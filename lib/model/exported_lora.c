/* Adding low-rank adapters to an exported program. */
#include "model/exported_lora.h"

#include <torchc/autograd.h>
#include <torchc/ops.h>

#include "file/identify.h"
#include "graph/layers.h"

bool lora_find_layer(const model_edit *edit, size_t place, linear_layer *layer)
{
    const program_node *node = &edit->whole->program.graph.nodes[place];
    const narrowed_weight *w = edit->uses.weight_of_layer[place];
    const program_argument *alpha = node_input(node, "alpha");
    if (w == NULL || w->has_other_use || w->layer_kinds != 1U << LAYER_LINEAR ||
        dtype_family_of(w->info.dtype) != DTYPE_REAL ||
        (alpha != NULL && (alpha->kind != ARGUMENT_NUMBER || scalar_real(alpha->number) != 1)))
        return false;
    *layer = (linear_layer){(size_t)(w - edit->uses.weights),
                            node_calls(node, "linear")  ? "input"
                            : node_calls(node, "addmm") ? "mat1"
                                                        : "self",
                            w->is_transposed};
    const program_weight *weight = &edit->old.data[layer->weight].weight;
    return weight->kind == WEIGHT_PARAMETER && strcmp(path_last_name(weight->path), "weight") == 0;
}

const char *lora_path(const model_edit *edit, size_t weight, size_t tensor)
{
    const char *path = edit->old.data[weight].weight.path;
    const char *joined =
        scope_printf(edit->editor.scope, "%.*s%s", (int)(path_last_name(path) - path), path,
                     lora_tensor_names[tensor]);
    return joined != NULL ? joined : "";
}

/* The names in the graph of an adapter's tensors. */
typedef struct {
    bool is_considered, is_selected;
    const char *names[LORA_TENSOR_COUNT];
} adapter;

/* Merging changes the weight for all of its nodes, so each of them must be able to take the
 * adapter. */
static void select_layers(const model_edit *edit, lora_request *request, adapter *adapters)
{
    const program *p = &edit->whole->program;
    linear_layer layer;
    for (size_t place = 0; place < p->graph.node_count; place++) {
        const narrowed_weight *w = edit->uses.weight_of_layer[place];
        if (w != NULL && !lora_find_layer(edit, place, &layer))
            adapters[w - edit->uses.weights].is_considered = true;
    }
    for (size_t place = 0; place < p->graph.node_count; place++) {
        if (!lora_find_layer(edit, place, &layer) || adapters[layer.weight].is_considered)
            continue;
        adapters[layer.weight] = (adapter){
            true, .is_selected =
                      state_find(edit->weights, lora_path(edit, layer.weight, LORA_DOWN)) == NULL &&
                      lora_selects(request, p->modules[p->weights[layer.weight].module].path)};
    }
}

static void add_tensors(model_edit *edit, const tch_lora_options *options, linear_layer layer,
                        const char *like, adapter *a)
{
    graph_editor *e = &edit->editor;
    tch_scope *s = e->scope;
    tch_tensor *weight = edit->old.data[layer.weight].tensor, *tensors[LORA_TENSOR_COUNT];
    if (!lora_make_tensors(s, options, layer.is_transposed ? tch_t(s, weight) : weight, tensors))
        return;
    for (size_t i = 0; i < LORA_TENSOR_COUNT && scope_ok(s); i++) {
        const char *path = lora_path(edit, layer.weight, i);
        json_t *meta =
            edit_reshaped(e, like, tch_tensor_dtype(s, weight), tch_tensor_shape(s, tensors[i]));
        edit_check(e, json_object_set_new(meta, "requires_grad", json_boolean(i != LORA_FACTOR)));
        a->names[i] = edit_add_value(e, meta);
        edit_add_weight(e, path, a->names[i], i != LORA_FACTOR);
        tch_state_set(s, edit->weights, path, tensors[i]);
    }
}

static json_t *copy_meta(const graph_editor *e, const char *name)
{
    return json_deep_copy(edit_meta(e, name));
}

/* The record of A's result. It keeps the strides of the layer's, which may be symbolic. */
static json_t *narrowed_meta(graph_editor *e, const char *result, int64_t rank)
{
    json_t *meta = copy_meta(e, result), *sizes = json_object_get(meta, "sizes");
    edit_check(e, json_array_set_new(sizes, json_array_size(sizes) - 1,
                                     json_pack("{sI}", "as_int", (json_int_t)rank)));
    return meta;
}

static json_t *last_node(const graph_editor *e)
{
    const json_t *nodes = json_object_get(e->graph, "nodes");
    return json_array_get(nodes, json_array_size(nodes) - 1);
}

void lora_set_outputs(graph_editor *e, json_t *node, json_t *outputs)
{
    edit_check(e, json_object_set(node, "outputs", outputs));
    json_object_del(node, "name");
}

static void add_nodes(graph_editor *e, const tch_lora_options *options, const adapter *a,
                      json_t *node, const char *x, bool is_training)
{
    json_t *outputs = json_incref(json_object_get(node, "outputs"));
    const char *result = edit_result_name(node, 0), *own = edit_add_value(e, copy_meta(e, result));
    json_t *renamed = json_pack("[{s{ss}}]", "as_tensor", "name", own);
    lora_set_outputs(e, node, renamed);
    json_decref(renamed);
    if (options->dropout > 0)
        x = EDIT_ADD_NODE(e, "dropout.default", copy_meta(e, x), edit_tensor("input", x),
                          edit_argument("p", json_pack("{sf}", "as_float", options->dropout)),
                          edit_argument("train", json_pack("{sb}", "as_bool", is_training)));
    x = EDIT_ADD_NODE(e, "linear.default", narrowed_meta(e, result, options->rank),
                      edit_tensor("input", x), edit_tensor("weight", a->names[LORA_DOWN]));
    x = EDIT_ADD_NODE(e, "linear.default", copy_meta(e, result), edit_tensor("input", x),
                      edit_tensor("weight", a->names[LORA_UP]));
    x = EDIT_ADD_NODE(e, "mul.Tensor", copy_meta(e, result), edit_tensor("self", x),
                      edit_tensor("other", a->names[LORA_FACTOR]));
    x = EDIT_ADD_NODE(e, "add.Tensor", copy_meta(e, result), edit_tensor("self", own),
                      edit_tensor("other", x));
    if (scope_ok(e->scope)) {
        lora_set_outputs(e, last_node(e), outputs);
        json_object_del(json_object_get(e->graph, "tensor_values"), x);
    }
    json_decref(outputs);
}

static void add_adapters(model_edit *edit, lora_request *request)
{
    graph_editor *e = &edit->editor;
    const program *p = &edit->whole->program;
    adapter *adapters = scope_reserve(e->scope, p->weight_count, sizeof *adapters);
    if (adapters == NULL)
        return;
    memset(adapters, 0, p->weight_count * sizeof *adapters);
    select_layers(edit, request, adapters);
    lora_check_matches(e->scope, request);
    e->name_prefix = "lora";
    for (size_t i = 0; i < p->weight_count; i++) {
        if (lora_tensor_at(p->weights[i].path) < LORA_FACTOR)
            tch_tensor_set_requires_grad(e->scope, state_find(edit->weights, p->weights[i].path),
                                         true);
    }
    for (size_t place = 0; place < p->graph.node_count && scope_ok(e->scope); place++) {
        json_t *node = json_array_get(e->old_nodes, place);
        e->origin = node;
        edit_keep_node(e, node);
        linear_layer layer;
        if (!lora_find_layer(edit, place, &layer) || !adapters[layer.weight].is_selected)
            continue;
        adapter *a = &adapters[layer.weight];
        const char *x = edit_find_tensor(node, layer.input);
        if (!scope_require(e->scope, x != NULL && edit_is_described(e, node, 1), TCH_ERR_FORMAT,
                           "the program is damaged: it does not describe the layer of %s",
                           file_quote(e->scope, p->weights[layer.weight].path)))
            return;
        if (a->names[LORA_DOWN] == NULL)
            add_tensors(edit, &request->options, layer, x, a);
        add_nodes(e, &request->options, a, node, x,
                  p->modules[p->graph.nodes[place].module].was_training);
    }
}

tch_model *tch_model_with_lora(tch_scope *s, const tch_model *m, tch_strings targets,
                               const tch_lora_options *options)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    model_edit edit;
    lora_request request;
    if (model_edit_begin(local, m, "take adapters", &edit) &&
        lora_read_request(local, targets, options, &request))
        add_adapters(&edit, &request);
    return scope_share(s, model_edit_finish(local, &edit));
}
