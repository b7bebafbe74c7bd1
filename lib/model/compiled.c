/* An AOTInductor package as a model: an instance of a class that has a method, written in C, for
 * each model in the package. */
#include <fnmatch.h>

#include <torchc/classtype.h>
#include <torchc/function.h>
#include <torchc/object.h>

#include "bridge/compiled.h"
#include "bridge/device.h"
#include "model/compiled_inputs.h"
#include "model/compiled_nesting.h"
#include "model/model.h"
#include "scope/text.h"

#define MODELS_FOLDER "data/aotinductor/"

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
    free(method->rules.rules);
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
    tch_tensor **tensors = scope_reserve(local, method->input_leaves, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; tensors != NULL && i < arguments.count; i++)
        nesting_flatten(local, parameter_at(method, i), arguments.data[i], tensors, &count);
    if (!scope_ok(local) || !input_rules_apply(local, &method->rules, tensors, count))
        return false;
    bridge_tensor **impls =
        tensor_unwrap_all(local, (tch_tensors){tensors, count}, false, "inputs", NULL);
    impls = impls != NULL ? bridge_compiled_run(&local->context, method->code, impls, count, &count)
                          : NULL;
    tch_tensors outputs =
        impls != NULL ? tensor_adopt_all(local, impls, count) : FAILED_LIST(tch_tensors);
    if (scope_ok(local) &&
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
    bool has_only_tensors = method->rules.count == method->input_leaves;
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
    tch_value **texts = scope_reserve(s, all->count, sizeof(void *));
    for (size_t i = 0; texts != NULL && i < all->count; i++)
        texts[i] = tch_value_from_string(s, input_rule_text(s, &all->rules[i]));
    return tch_value_tuple(s, (tch_values){texts, all->count});
}

static void read_rules(tch_scope *s, zip_reader *zip, const char *library, input_rules *rules)
{
    zip_member member;
    const char *name = scope_printf(s, "%.*s.cpp", (int)(strlen(library) - strlen(".so")), library);
    const char *source =
        zip_reader_find(zip, name, &member) ? zip_reader_content(s, zip, member) : NULL;
    if (source != NULL)
        input_rules_read(s, source, member.size, rules);
}

static bool check_device(tch_scope *s, const char *label, const char *compiled_for)
{
    bridge_device device;
    return scope_parse_device(s, compiled_for, &device) &&
           scope_require(s, device.type == s->context.device.type, TCH_ERR_ARGUMENT,
                         "%s was compiled for %s: load it in a scope with that device", label,
                         compiled_for);
}

/* `library` is the member that has the code of the model `name`. */
static void add_method(tch_scope *s, tch_class *c, zip_reader *zip, const char *path, void *files,
                       const char *library, const char *name, bool is_forward)
{
    compiled_method *method = calloc(1, sizeof *method);
    if (!scope_check_memory(s, method))
        return;
    bridge_compiled_info info;
    method->device = s->context.device;
    method->files = method->device.type != BRIDGE_CPU ? handle_retain(files) : NULL;
    method->code = bridge_compiled_load(&s->context, path, zip->label, name, &info);
    if (method->code != NULL && check_device(s, zip->label, info.device)) {
        method->inputs = nesting_read(s, info.inputs);
        method->outputs = nesting_read(s, info.outputs);
        method->input_leaves = nesting_leaf_count(method->inputs);
        method->output_leaves = nesting_leaf_count(method->outputs);
        read_rules(s, zip, library, &method->rules);
    }
    name = is_forward ? "forward" : name;
    tch_class_add_constant(s, c, scope_printf(s, "%s_inputs", name),
                           describe_inputs(s, &method->rules));
    tch_class_add_method(s, c,
                         tch_function_new(s, schema_of(s, method, name), run, method, destroy));
}

/* From a member such as "data/aotinductor/NAME/code.so", or NULL if it is no such library. */
static const char *model_name(tch_scope *s, const char *member, const char *folder)
{
    size_t skipped = strlen(folder);
    if (strncmp(member, folder, skipped) != 0 ||
        fnmatch(MODELS_FOLDER "*/*.so", member + skipped, FNM_PATHNAME) != 0)
        return NULL;
    const char *name = member + skipped + strlen(MODELS_FOLDER);
    return scope_printf(s, "%.*s", (int)strcspn(name, "/"), name);
}

tch_model *model_load_compiled(tch_scope *local, zip_reader *zip, const char *folder,
                               const char *path, void *files)
{
    size_t count = 0;
    for (size_t i = 0; i < zip_reader_count(zip); i++)
        count += model_name(local, zip_reader_name(zip, i), folder) != NULL;
    if (!scope_require(
            local, count > 0, TCH_ERR_FORMAT,
            "%s has AOTInductor's source but no compiled library: leave package_cpp_only off",
            zip->label))
        return NULL;
    tch_class *c = tch_class_new(local, "AOTInductorModel", true);
    for (size_t i = 0; i < zip_reader_count(zip) && scope_ok(local); i++) {
        const char *library = zip_reader_name(zip, i);
        const char *name = model_name(local, library, folder);
        if (name != NULL)
            add_method(local, c, zip, path, files, library, name,
                       count == 1 || strcmp(name, "model") == 0);
    }
    tch_model *m = tch_model_from_value(local, tch_object_new(local, c, TCH_EMPTY(tch_values)));
    if (m != NULL)
        m->is_compiled = true;
    return m;
}
