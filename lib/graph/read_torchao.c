/* A program that torchao has quantized is rewritten as it is read, to need only ATen's operators.
 * What cannot be rewritten stays, and is refused as any operator is that libtorch lacks. */
#include "backend/model.h"
#include "file/json.h"
#include "graph/affine.h"
#include "graph/layers.h"
#include "graph/reader.h"

/* Each member but the editor is a JSON object. */
typedef struct {
    graph_editor editor;
    json_t *uses;    /* how often each name is still to be read */
    json_t *makers;  /* the node that makes each name */
    json_t *rounded; /* the names of activations that have been quantized */
    json_t *inner;   /* for the path of each tensor inside a subclass, its name */
} rewriter;

static json_int_t add_uses(rewriter *w, const char *name, json_int_t change)
{
    json_int_t count = json_integer_value(json_object_get(w->uses, name)) + change;
    edit_check(&w->editor, json_object_set_new(w->uses, name, json_integer(count)));
    return count;
}

/* Any name in an argument counts, so a count may be too high but never too low. */
static void count_uses(rewriter *w, json_t *json)
{
    const char *key = NULL;
    json_t *member = NULL;
    for (size_t i = 0; i < json_array_size(json); i++)
        count_uses(w, json_array_get(json, i));
    json_object_foreach(json, key, member) {
        if (strcmp(key, "name") == 0 && json_is_string(member))
            add_uses(w, json_string_value(member), 1);
        count_uses(w, member);
    }
}

/* The tensor inside a subclass becomes a weight, with a path such as "layer.weight.qdata". */
static bool lift_inner_tensor(rewriter *w, const json_t *node)
{
    graph_editor *e = &w->editor;
    if (!edit_calls(node, "export", "access_subclass_inner_tensor"))
        return false;
    const char *outer = edit_find_tensor(node, "src_subclass_tensor"), *tag = NULL;
    const char *attribute = json_text(edit_find_argument(node, "attr"), "as_string");
    size_t position = 0;
    while (
        outer != NULL && position < json_array_size(e->inputs) &&
        (edit_input_name(e, position) == NULL || strcmp(edit_input_name(e, position), outer) != 0))
        position++;
    const char *path = spec_weight_path(schema_union(json_array_get(e->specs, position), &tag));
    const char *name = edit_result_name(node, 0);
    if (outer == NULL || attribute == NULL || path == NULL || name == NULL)
        return false;
    path = scope_printf(e->scope, "%s.%s", path, attribute);
    if (json_text(w->inner, path) != NULL) {
        edit_add_alias(e, json_text(w->inner, path), name);
    } else {
        edit_add_weight(e, path, name, false);
        edit_check(e, json_object_set_new(w->inner, path, json_string(name)));
    }
    if (add_uses(w, outer, -1) == 0) {
        json_array_remove(e->inputs, position);
        json_array_remove(e->specs, position);
    }
    return true;
}

static bool is_rounded(const rewriter *w, const json_t *node, const char *parameter)
{
    return json_object_get(w->rounded, edit_find_tensor(node, parameter)) != NULL;
}

/* As a product of floats it is a layer like any other, and an old libtorch can run it. */
static bool expand_integer_product(rewriter *w, const json_t *node)
{
    graph_editor *e = &w->editor;
    const char *right = edit_find_tensor(node, "mat2"), *result = edit_result_name(node, 0);
    if (!edit_calls(node, "aten", "_int_mm") || !is_rounded(w, node, "self") || right == NULL ||
        !edit_is_described(e, node, 1))
        return false;
    const char *left = edit_convert(e, edit_find_tensor(node, "self"), TCH_FLOAT32);
    right = edit_convert(e, right, TCH_FLOAT32);
    const char *product = EDIT_ADD_NODE(e, "mm.default", edit_retyped(e, result, TCH_FLOAT32),
                                        edit_tensor("self", left), edit_tensor("mat2", right));
    const json_t *nodes = json_object_get(e->graph, "nodes");
    layer_mark_as_rounding(e->scope, json_array_get(nodes, json_array_size(nodes) - 1));
    edit_add_alias(e, edit_convert(e, product, TCH_INT32), result);
    return true;
}

/* The node that makes another's `self`, if it calls that operator and nothing else reads it. */
static const json_t *sole_source(const rewriter *w, const json_t *node, const char *operator)
{
    const char *name = edit_find_tensor(node, "self");
    const json_t *maker = json_object_get(w->makers, name);
    return json_integer_value(json_object_get(w->uses, name)) == 1 &&
                   edit_calls(maker, "aten", operator)
               ? maker
               : NULL;
}

/* torchao adds a bias in place, through a reshape. That would keep a plan from scheduling it. */
static void add_bias_out_of_place(rewriter *w, json_t *node)
{
    const char *target = json_text(node, "target");
    const char *bias = edit_find_tensor(node, "other"), *sum = edit_result_name(node, 0);
    if (target != NULL && strcmp(target, "torch.ops.aten.add_.Tensor") == 0 &&
        sole_source(w, sole_source(w, node, "reshape"), "mul") != NULL &&
        edit_dtype_of(&w->editor, bias) == edit_dtype_of(&w->editor, sum))
        edit_check(&w->editor,
                   json_object_set_new(node, "target", json_string("torch.ops.aten.add.Tensor")));
}

static void rewrite_node(rewriter *w, json_t *node)
{
    graph_editor *e = &w->editor;
    e->origin = node;
    if (lift_inner_tensor(w, node) || expand_integer_product(w, node))
        return;
    affine_kind kind = affine_expand(e, node);
    bool reads_rounded =
        is_rounded(w, node, "input") || is_rounded(w, node, "self") || is_rounded(w, node, "mat1");
    bool passes_on = kind == AFFINE_DEQUANTIZE || edit_calls(node, "aten", "reshape view flatten");
    const char *result = edit_result_name(node, 0);
    if (result != NULL)
        edit_check(e, json_object_set(w->makers, result, node));
    if (result != NULL && (kind == AFFINE_QUANTIZE || (passes_on && reads_rounded)))
        edit_check(e, json_object_set(w->rounded, result, json_true()));
    if (kind != AFFINE_NONE)
        return;
    /* Only a layer heeds the mark. */
    if (reads_rounded && !passes_on)
        layer_mark_as_rounding(e->scope, node);
    add_bias_out_of_place(w, node);
    edit_keep_node(e, node);
}

static bool needs_python(const json_t *nodes)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (edit_calls(node, "torchao", NULL) || edit_calls(node, "quantized_decomposed", NULL) ||
            edit_calls(node, "export", NULL))
            return true;
    }
    return false;
}

bool read_torchao(program_reader *r, json_t *root)
{
    tch_scope *s = r->scope;
    json_t *graph_module = json_object_get(root, "graph_module");
    if (!needs_python(json_object_get(json_object_get(graph_module, "graph"), "nodes")))
        return true;
    rewriter w = {edit_begin(s, graph_module), json_object(), json_object(), json_object(),
                  json_object()};
    const json_t *nodes = w.editor.old_nodes;
    edit_check(&w.editor, !w.uses || !w.makers || !w.rounded || !w.inner);
    for (size_t i = 0; i < json_array_size(nodes) && scope_ok(s); i++)
        count_uses(&w, json_object_get(json_array_get(nodes, i), "inputs"));
    count_uses(&w, json_object_get(w.editor.graph, "outputs"));
    for (size_t i = 0; i < json_array_size(nodes) && scope_ok(s); i++)
        rewrite_node(&w, json_array_get(nodes, i));
    edit_end(&w.editor);
    json_t *tables[] = {w.uses, w.makers, w.rounded, w.inner};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        json_decref(tables[i]);

    if (!backend_saves_programs())
        return scope_ok(s);
    SCOPE_LOCAL(local, s);
    program *p = r->program;
    const char *text = json_print(local, root, &p->json_bytes);
    p->json = text != NULL ? arena_copy(local, &p->memory, text, p->json_bytes) : NULL;
    return p->json != NULL;
}
