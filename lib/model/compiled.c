/* An AOTInductor package as a model: an instance of a class that has a method, written in C, for
 * each model in the package. */
#include <torchc/classtype.h>
#include <torchc/function.h>
#include <torchc/object.h>

#include "model/compiled_inputs.h"
#include "model/compiled_nesting.h"
#include "model/compiled_package.h"
#include "model/model.h"
#include "scope/text.h"

typedef struct {
    bridge_compiled *code;
    bridge_device device;
    json_t *inputs, *outputs;
    size_t input_leaves, output_leaves;
    input_rules rules;
    void *files; /* a GPU's kernels are read when they first run */
} compiled_method;

static void destroy(void *context)
{
    compiled_method *method = context;
    bridge_compiled_free(method->code);
    handle_release(method->files);
    json_decref(method->inputs);
    json_decref(method->outputs);
    input_rules_free(&method->rules);
    free(method);
}

/* The inputs are a pair: a tuple of the positional arguments, and a dict of the others. */
static json_t *parameters(const compiled_method *method, bool by_keyword)
{
    return json_array_get(nesting_children(method->inputs), by_keyword);
}

static json_t *parameter_at(const compiled_method *method, size_t index)
{
    json_t *positional = nesting_children(parameters(method, false));
    return index < json_array_size(positional)
               ? json_array_get(positional, index)
               : json_array_get(nesting_children(parameters(method, true)),
                                index - json_array_size(positional));
}

static bool run(tch_scope *s, tch_value *self, tch_values arguments, tch_value **result,
                void *context)
{
    (void)self;
    const compiled_method *method = context;
    if (!scope_enter_as(s, "forward"))
        return false;
    SCOPE_LOCAL(local, s);
    local->context.device = method->device;
    local->context.grad = false;
    tch_value **leaves = scope_reserve(local, method->input_leaves, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; leaves != NULL && i < arguments.count; i++)
        nesting_flatten(local, parameter_at(method, i), arguments.data[i], leaves, &count);
    compiled_inputs inputs;
    if (!scope_ok(local) ||
        !compiled_inputs_prepare(local, &method->rules, (tch_values){leaves, count}, &inputs))
        return false;
    bridge_tensor **impls = tensor_unwrap_all(local, (tch_tensors){inputs.tensors, inputs.count},
                                              false, "inputs", NULL);
    if (impls != NULL)
        impls = bridge_compiled_run(&local->context, method->code, impls, inputs.count, &count);
    tch_tensors outputs =
        impls != NULL ? tensor_adopt_all(local, impls, count) : FAILED_LIST(tch_tensors);
    if (scope_ok(local) && compiled_inputs_write_back(local, &inputs) &&
        scope_require(local, outputs.count == method->output_leaves, TCH_ERR_FORMAT,
                      "the model returned %zu tensors, and promised %zu", outputs.count,
                      method->output_leaves))
        *result = scope_share(s, nesting_build(local, method->outputs, &outputs.data));
    return scope_ok(local);
}

/* The package has lost the names of the positional parameters. */
static const char *schema_of(tch_scope *s, const compiled_method *method, const char *name)
{
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return NULL;
    size_t positional = json_array_size(nesting_children(parameters(method, false)));
    bool has_only_tensors = method->rules.inputs.count == method->input_leaves;
    fprintf(out, "%s(Any self", name);
    for (size_t i = 0; parameter_at(method, i) != NULL; i++) {
        fputs(has_only_tensors && nesting_is_leaf(parameter_at(method, i)) ? ", Tensor " : ", Any ",
              out);
        const char *keyword =
            json_string_value(nesting_key(parameters(method, true), i - positional));
        if (keyword != NULL)
            fputs(keyword, out);
        else
            fprintf(out, "input%zu", i);
    }
    fputs(") -> Any", out);
    return text_end(s, &text);
}

static tch_value *describe_inputs(tch_scope *s, const input_rules *all)
{
    tch_value **texts = scope_reserve(s, all->inputs.count, sizeof(void *));
    for (size_t i = 0; texts != NULL && i < all->inputs.count; i++)
        texts[i] = tch_value_from_string(s, input_rule_text(s, &all->rules[i]));
    return tch_value_tuple(s, (tch_values){texts, all->inputs.count});
}

/* `library` is the member that has the code of the model `name`. */
static void add_method(tch_scope *s, tch_class *c, const compiled_package *package, void *files,
                       const char *library, const char *name, bool is_forward)
{
    compiled_method *method = calloc(1, sizeof *method);
    if (!scope_check_memory(s, method))
        return;
    bridge_compiled_files paths;
    bridge_compiled_info info = {0};
    method->device = s->context.device;
    method->files = method->device.type != BRIDGE_CPU ? handle_retain(files) : NULL;
    if (compiled_package_prepare(s, package, library, &paths, &method->rules))
        method->code = bridge_compiled_load(&s->context, &paths, &info);
    if (method->code == NULL) {
        destroy(method);
        return;
    }
    method->inputs = nesting_read(s, info.inputs);
    method->outputs = nesting_read(s, info.outputs);
    method->input_leaves = nesting_leaf_count(method->inputs);
    method->output_leaves = nesting_leaf_count(method->outputs);
    name = is_forward ? "forward" : name;
    tch_class_add_constant(s, c, scope_printf(s, "%s_inputs", name),
                           describe_inputs(s, &method->rules));
    tch_class_add_method(s, c,
                         tch_function_new(s, schema_of(s, method, name), run, method, destroy));
}

tch_model *model_load_compiled(tch_scope *local, zip_reader *zip, const char *folder,
                               const char *path, void *files)
{
    compiled_package package = {zip, folder, path};
    size_t count = 0;
    for (size_t i = 0; i < zip_reader_count(zip); i++)
        count += compiled_package_model_name(local, &package, zip_reader_name(zip, i)) != NULL;
    if (!scope_require(
            local, count > 0, TCH_ERR_FORMAT,
            "%s has AOTInductor's source but no compiled library: leave package_cpp_only off",
            zip->label))
        return NULL;
    tch_class *c = tch_class_new(local, "AOTInductorModel", true);
    for (size_t i = 0; i < zip_reader_count(zip) && scope_ok(local); i++) {
        const char *library = zip_reader_name(zip, i);
        const char *name = compiled_package_model_name(local, &package, library);
        if (name != NULL)
            add_method(local, c, &package, files, library, name,
                       count == 1 || strcmp(name, "model") == 0);
    }
    tch_model *m = tch_model_from_value(local, tch_object_new(local, c, TCH_EMPTY(tch_values)));
    if (m != NULL)
        m->is_compiled = true;
    return m;
}
