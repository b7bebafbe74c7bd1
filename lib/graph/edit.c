#include "graph/edit.h"

#include "base/names.h"

graph_editor edit_begin(tch_scope *s, json_t *graph_module)
{
    json_t *graph = json_object_get(graph_module, "graph");
    graph_editor e = {s,
                      graph,
                      json_object_get(graph, "inputs"),
                      json_object_get(json_object_get(graph_module, "signature"), "input_specs"),
                      .old_nodes = json_incref(json_object_get(graph, "nodes")),
                      .name_prefix = "quantization"};
    if (scope_require(s,
                      json_is_array(e.old_nodes) && json_is_array(e.inputs) &&
                          json_is_array(e.specs) &&
                          json_array_size(e.specs) == json_array_size(e.inputs) &&
                          json_is_object(json_object_get(graph, "tensor_values")),
                      TCH_ERR_FORMAT, "the program is damaged: a part of its graph is missing"))
        edit_check(&e, json_object_set_new(graph, "nodes", json_array()));
    return e;
}

void edit_end(graph_editor *e)
{
    json_decref(e->old_nodes);
}

void edit_check(graph_editor *e, int status)
{
    (void)scope_require(e->scope, status == 0, TCH_ERR_MEMORY, "out of memory");
}

static const char *new_name(graph_editor *e)
{
    const char *name = NULL;
    do
        name = scope_printf(e->scope, "%s_%zu", e->name_prefix, e->name_count++);
    while (name != NULL && edit_meta(e, name) != NULL);
    return name;
}

/* ---- Records of tensors ---- */

json_t *edit_meta(const graph_editor *e, const char *name)
{
    return json_object_get(json_object_get(e->graph, "tensor_values"), name);
}

tch_dtype edit_dtype_of(const graph_editor *e, const char *name)
{
    return schema_dtype(json_object_get(edit_meta(e, name), "dtype"));
}

/* Releases both, and returns a copy of `base` with the members of `changes`, or NULL. */
static json_t *changed(json_t *base, json_t *changes)
{
    json_t *meta = json_object();
    bool is_made = json_object_update(meta, base) == 0 && json_object_update(meta, changes) == 0;
    json_decref(base);
    json_decref(changes);
    if (!is_made)
        json_decref(meta);
    return is_made ? meta : NULL;
}

json_t *edit_retyped(const graph_editor *e, const char *like, tch_dtype dtype)
{
    return changed(
        json_incref(edit_meta(e, like)),
        json_pack("{si sb}", "dtype", schema_dtype_number(dtype), "requires_grad", false));
}

json_t *edit_reshaped(const graph_editor *e, const char *like, tch_dtype dtype, tch_ints shape)
{
    int64_t *strides = scope_reserve(e->scope, shape.count, sizeof *strides), stride = 1;
    if (strides == NULL)
        return NULL;
    for (size_t d = shape.count; d-- > 0;) {
        strides[d] = stride;
        if (!scope_require(e->scope, !__builtin_mul_overflow(stride, shape.data[d], &stride),
                           TCH_ERR_FORMAT, "the program is damaged: a tensor is too large"))
            return NULL;
    }
    return changed(edit_retyped(e, like, dtype),
                   json_pack("{so so s{si}}", "sizes", schema_sizes(shape), "strides",
                             schema_sizes((tch_ints){strides, shape.count}), "storage_offset",
                             "as_int", 0));
}

const char *edit_add_value(graph_editor *e, json_t *meta)
{
    const char *name = new_name(e);
    edit_check(e, json_object_set_new(json_object_get(e->graph, "tensor_values"), name, meta));
    return name;
}

/* ---- Nodes of the file ---- */

static const char *name_of(const json_t *argument)
{
    return json_text(json_object_get(argument, "as_tensor"), "name");
}

json_t *edit_find_argument(const json_t *node, const char *parameter)
{
    const json_t *inputs = json_object_get(node, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *name = json_text(json_array_get(inputs, i), "name");
        if (name != NULL && strcmp(name, parameter) == 0)
            return json_object_get(json_array_get(inputs, i), "arg");
    }
    return NULL;
}

const char *edit_find_tensor(const json_t *node, const char *parameter)
{
    return name_of(edit_find_argument(node, parameter));
}

const char *edit_result_name(const json_t *node, size_t index)
{
    return name_of(json_array_get(json_object_get(node, "outputs"), index));
}

bool edit_calls(const json_t *node, const char *space, const char *operators)
{
    const char *rest = json_text(node, "target");
    const char *const parts[] = {"torch.ops.", space, "."};
    for (size_t i = 0; i < COUNT_OF(parts) && rest != NULL; i++)
        rest = text_after(rest, parts[i]);
    return rest != NULL &&
           (operators == NULL || is_among_words(operators, rest, strcspn(rest, ".")));
}

static bool has_record(const graph_editor *e, const char *name)
{
    const json_t *sizes = json_object_get(edit_meta(e, name), "sizes");
    const json_t *strides = json_object_get(edit_meta(e, name), "strides");
    return json_is_array(sizes) && json_is_array(strides) &&
           json_array_size(sizes) == json_array_size(strides) &&
           edit_dtype_of(e, name) != TCH_DTYPE_DEFAULT;
}

bool edit_is_described(const graph_editor *e, const json_t *node, size_t result_count)
{
    const json_t *inputs = json_object_get(node, "inputs");
    bool is_described = json_array_size(json_object_get(node, "outputs")) == result_count;
    for (size_t i = 0; i < result_count; i++)
        is_described &= has_record(e, edit_result_name(node, i));
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *name = name_of(json_object_get(json_array_get(inputs, i), "arg"));
        is_described &= name == NULL || has_record(e, name);
    }
    return is_described;
}

/* ---- New nodes ---- */

static json_t *tensor_named(const char *name)
{
    return json_pack("{s{ss}}", "as_tensor", "name", name);
}

json_t *edit_argument(const char *parameter, json_t *content)
{
    const int positional = 1;
    return json_pack("{so ss si}", "arg", content, "name", parameter, "kind", positional);
}

json_t *edit_tensor(const char *parameter, const char *name)
{
    return edit_argument(parameter, tensor_named(name));
}

json_t *edit_int(const char *parameter, int64_t integer)
{
    return edit_argument(parameter, json_pack("{sI}", "as_int", (json_int_t)integer));
}

json_t *edit_ints(const char *parameter, tch_ints ints)
{
    json_t *array = json_array();
    for (size_t i = 0; i < ints.count; i++) {
        if (json_array_append_new(array, json_integer(ints.data[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return edit_argument(parameter, json_pack("{so}", "as_ints", array));
}

json_t *edit_dtype(const char *parameter, tch_dtype dtype)
{
    return edit_argument(parameter,
                         json_pack("{si}", "as_scalar_type", schema_dtype_number(dtype)));
}

void edit_keep_node(graph_editor *e, json_t *node)
{
    if (scope_ok(e->scope))
        edit_check(e, json_array_append(json_object_get(e->graph, "nodes"), node));
}

static void append_node(graph_editor *e, const char *target, const char *result, json_t **arguments,
                        size_t count)
{
    json_t *inputs = json_array();
    for (size_t i = 0; i < count; i++)
        edit_check(e, json_array_append_new(inputs, arguments[i]));
    const char *modules = json_text(json_object_get(e->origin, "metadata"), "nn_module_stack");
    json_t *node = json_pack("{so s[o] ss+ s{ss}}", "inputs", inputs, "outputs",
                             tensor_named(result), "target", "torch.ops.aten.", target, "metadata",
                             "nn_module_stack", modules != NULL ? modules : "");
    if (scope_check_memory(e->scope, node))
        edit_keep_node(e, node);
    json_decref(node);
}

const char *edit_add_node(graph_editor *e, const char *target, json_t *meta, json_t **arguments,
                          size_t count)
{
    const char *name = edit_add_value(e, meta);
    append_node(e, target, name, arguments, count);
    return name;
}

const char *edit_convert(graph_editor *e, const char *name, tch_dtype dtype)
{
    return edit_dtype_of(e, name) == dtype
               ? name
               : EDIT_ADD_NODE(e, "to.dtype", edit_retyped(e, name, dtype),
                               edit_tensor("self", name), edit_dtype("dtype", dtype));
}

const char *edit_reshape(graph_editor *e, const char *name, tch_ints shape)
{
    return EDIT_ADD_NODE(e, "reshape.default",
                         edit_reshaped(e, name, edit_dtype_of(e, name), shape),
                         edit_tensor("self", name), edit_ints("shape", shape));
}

void edit_add_alias(graph_editor *e, const char *name, const char *alias)
{
    append_node(e, "alias.default", alias, (json_t *[]){edit_tensor("self", name)}, 1);
}

/* ---- Weights ---- */

const char *edit_input_name(const graph_editor *e, size_t position)
{
    return name_of(json_array_get(e->inputs, position));
}

size_t edit_add_weight(graph_editor *e, const char *path, const char *name, bool is_parameter)
{
    size_t position = json_array_size(e->specs);
    for (; position > 0; position--) {
        const json_t *before = json_array_get(e->specs, position - 1);
        if (!json_object_get(before, "user_input") && !json_object_get(before, "constant_input"))
            break;
    }
    edit_check(e, json_array_insert_new(e->inputs, position, tensor_named(name)));
    json_t *spec = is_parameter ? json_pack("{s{s{ss} ss}}", "parameter", "arg", "name", name,
                                            "parameter_name", path)
                                : json_pack("{s{s{ss} ss sb}}", "buffer", "arg", "name", name,
                                            "buffer_name", path, "persistent", true);
    edit_check(e, json_array_insert_new(e->specs, position, spec));
    return position;
}

const char *edit_rename_weight(graph_editor *e, size_t position, json_t *meta)
{
    const char *name = edit_add_value(e, meta), *tag = NULL;
    json_t *spec = schema_union(json_array_get(e->specs, position), &tag);
    edit_check(e, json_array_set_new(e->inputs, position, tensor_named(name)));
    edit_check(e, json_object_set_new(spec, "arg", json_pack("{ss}", "name", name)));
    return name;
}
