#include "graph/write_program.h"

#include <math.h>

#include "file/json.h"
#include "graph/schema.h"

typedef struct {
    tch_scope *scope;
    const program *program;
    const program_settings *settings;
    const char *device;
} writer;

static void set(const writer *w, json_t *object, const char *key, json_t *value)
{
    (void)scope_require(w->scope, json_object_set_new(object, key, value) == 0, TCH_ERR_MEMORY,
                        "out of memory");
}

static void update_graph(const writer *w, const program_graph *graph, json_t *json);

static void update_argument(const writer *w, const program_node *node,
                            const program_argument *argument, json_t *json)
{
    const char *tag = NULL;
    json_t *content = schema_union(json, &tag);
    tch_scalar number = argument_number(w->program, w->settings, node, argument);
    if (argument->kind == ARGUMENT_GRAPH)
        update_graph(w, argument->graph, json_object_get(content, "graph"));
    else if (argument->kind == ARGUMENT_DEVICE && argument->text == NULL)
        set(w, json, tag, schema_device(w->device));
    else if (argument->kind == ARGUMENT_DTYPE)
        set(w, json, tag, json_integer(schema_dtype_number((tch_dtype)number.integer)));
    else if (json_is_boolean(content) && argument->kind == ARGUMENT_MODE)
        set(w, json, tag, json_boolean(number.integer));
    else if (json_is_integer(content) && argument->kind == ARGUMENT_MODE)
        set(w, json, tag, json_integer(number.integer));
    else if (json_is_real(content) && number.kind == TCH_SCALAR_FLOAT && isfinite(number.real))
        json_real_set(content, number.real);
}

static void update_graph(const writer *w, const program_graph *graph, json_t *json)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        const program_node *node = &graph->nodes[i];
        json_t *inputs =
            json_object_get(json_array_get(json_object_get(json, "nodes"), i), "inputs");
        for (size_t k = 0; k < node->inputs.count; k++)
            update_argument(w, node, &node->inputs.data[k],
                            json_object_get(json_array_get(inputs, k), "arg"));
    }
    const char *name = NULL;
    json_t *meta = NULL;
    json_object_foreach(json_object_get(json, "tensor_values"), name, meta) {
        json_t *dtype = json_object_get(meta, "dtype");
        if (schema_dtype(dtype) == w->settings->exported_dtype)
            json_integer_set(dtype, schema_dtype_number(w->settings->dtype));
        const char *type = json_text(json_object_get(meta, "device"), "type");
        if (type != NULL && strcmp(type, w->program->home_device) == 0)
            set(w, meta, "device", schema_device(w->device));
    }
}

static json_t *top_graph(const json_t *root)
{
    return json_object_get(json_object_get(root, "graph_module"), "graph");
}

json_t *program_to_json(tch_scope *s, const program *p, const program_settings *settings,
                        const char *device)
{
    json_error_t ignored;
    json_t *root = json_parse(s, p->json, p->json_bytes, &ignored);
    if (root != NULL)
        update_graph(&(writer){s, p, settings, device}, &p->graph, top_graph(root));
    if (scope_ok(s))
        return root;
    json_decref(root);
    return NULL;
}

json_t *program_weight_meta(const json_t *root, const program_weight *weight)
{
    const json_t *input = json_array_get(json_object_get(top_graph(root), "inputs"), weight->input);
    return json_object_get(json_object_get(top_graph(root), "tensor_values"),
                           json_text(json_object_get(input, "as_tensor"), "name"));
}
