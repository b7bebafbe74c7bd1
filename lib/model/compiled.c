/* An AOTInductor package as a model: an instance of a class that has a method, written in C, for
 * each model in the package. */
#include <torchc/classtype.h>
#include <torchc/function.h>
#include <torchc/object.h>

#include "file/unpack.h"
#include "model/compiled_inputs.h"
#include "model/compiled_package.h"
#include "model/model.h"
#include "model/nesting.h"
#include "scope/text.h"

typedef struct {
    bridge_compiled *code;
    bridge_device device;
    tree_spec parameters, result;
    arena memory; /* of those two */
    compiled_rules rules;
    void *files; /* a GPU's kernels are read when they first run */
} compiled_method;

static void destroy(void *context)
{
    compiled_method *method = context;
    bridge_compiled_free(method->code);
    handle_release(method->files);
    arena_free(&method->memory);
    compiled_rules_free(&method->rules);
    free(method);
}

static tch_value *result_of(tch_scope *s, const compiled_method *method, tch_tensors outputs)
{
    tch_value **leaves = scope_reserve(s, outputs.count, sizeof(void *));
    for (size_t i = 0; leaves != NULL && i < outputs.count; i++)
        leaves[i] = is_given(outputs.data[i]) ? tch_value_from_tensor(s, outputs.data[i])
                                              : tch_value_none();
    return leaves != NULL ? tree_unflatten(s, &method->result, leaves) : NULL;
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
    tch_value **leaves = tree_flatten(local, &method->parameters, arguments);
    size_t count = method->parameters.leaf_count;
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
        scope_require(local, outputs.count == method->result.leaf_count, TCH_ERR_FORMAT,
                      "the model returned %zu tensors, and promised %zu", outputs.count,
                      method->result.leaf_count))
        *result = scope_share(s, result_of(local, method, outputs));
    return scope_ok(local);
}

static const char *schema_of(tch_scope *s, const compiled_method *method, const char *name)
{
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return NULL;
    bool has_only_tensors = method->rules.inputs.count == method->parameters.leaf_count;
    fprintf(out, "%s(Any self", name);
    for (size_t i = 0; i < method->parameters.count; i++) {
        const tree_spec *parameter = &method->parameters.children[i];
        fprintf(out, ", %s %s", has_only_tensors && parameter->kind == TREE_LEAF ? "Tensor" : "Any",
                parameter->name);
    }
    fputs(") -> Any", out);
    return text_end(s, &text);
}

static tch_value *describe_inputs(tch_scope *s, const compiled_rules *all)
{
    tch_value **texts = scope_reserve(s, all->inputs.count, sizeof(void *));
    for (size_t i = 0; texts != NULL && i < all->inputs.count; i++)
        texts[i] = tch_value_from_string(s, compiled_rule_text(s, &all->rules[i]));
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
    /* The package has lost the names of the positional parameters. */
    const char *label = package->zip->label;
    if (method->code == NULL ||
        !tree_spec_read_parameters(s, &method->memory, label, info.inputs, NULL, NULL,
                                   &method->parameters) ||
        !tree_spec_read(s, &method->memory, label, info.outputs, NULL, &method->result)) {
        destroy(method);
        return;
    }
    name = is_forward ? "forward" : name;
    tch_class_add_constant(s, c, scope_printf(s, "%s_inputs", name),
                           describe_inputs(s, &method->rules));
    tch_class_add_method(s, c,
                         tch_function_new(s, schema_of(s, method, name), run, method, destroy));
}

tch_model *model_load_compiled(tch_scope *local, zip_reader *zip, const char *folder)
{
    void *files =
        bridge_compiled_check_support(&local->context, zip->label) ? zip_unpack(local, zip) : NULL;
    if (files == NULL)
        return NULL;
    compiled_package package = {zip, folder, unpacked_path(files)};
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
