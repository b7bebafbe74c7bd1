/* The signature, which says what each input and output of the top graph stands for. */
#include "graph/reader.h"

static const json_t *specs_of(const json_t *graph_module, const char *key)
{
    return json_object_get(json_object_get(graph_module, "signature"), key);
}

static bool refuse(program_reader *r, const char *tag)
{
    const char *what = strcmp(tag, "custom_obj") == 0 ? "an object of a custom class"
                       : strcmp(tag, "token") == 0    ? "an operator with side effects"
                       : strcmp(tag, "loss_output") == 0 || text_after(tag, "gradient_to_") != NULL
                           ? "a backward pass"
                           : file_quote(r->scope, tag);
    return scope_fail(r->scope, TCH_ERR_UNSUPPORTED, "%s holds %s, which torchc cannot run",
                      r->label, what);
}

const char *spec_weight_path(const json_t *spec)
{
    static const char *const keys[] = {"parameter_name", "buffer_name", "tensor_constant_name"};
    const char *path = NULL;
    for (size_t i = 0; i < COUNT_OF(keys) && path == NULL; i++)
        path = json_text(spec, keys[i]);
    return path;
}

static void read_weight(program_reader *r, const json_t *graph, const char *tag, const json_t *spec,
                        program_weight *weight)
{
    const char *path = spec_weight_path(spec);
    const char *name = json_text(json_object_get(spec, "arg"), "name");
    const json_t *meta = json_object_get(json_object_get(graph, "tensor_values"), name);
    if (!reader_require(r, path != NULL && *path_last_name(path) != '\0', "a weight has no name"))
        return;
    const char *dot = strrchr(path, '.');
    weight->path = reader_keep(r, path);
    weight->module = reader_add_module(r, path, dot != NULL ? (size_t)(dot - path) : 0);
    weight->dtype = schema_dtype(json_object_get(meta, "dtype"));
    weight->kind = strcmp(tag, "parameter") == 0                        ? WEIGHT_PARAMETER
                   : strcmp(tag, "buffer") != 0                         ? WEIGHT_CONSTANT
                   : json_is_false(json_object_get(spec, "persistent")) ? WEIGHT_UNSAVED_BUFFER
                                                                        : WEIGHT_BUFFER;
}

bool read_weights(program_reader *r, const json_t *graph_module)
{
    program *p = r->program;
    reader_add_module(r, "", 0);
    const json_t *calls = json_object_get(graph_module, "module_call_graph");
    for (size_t i = 0; i < json_array_size(calls) && scope_ok(r->scope); i++) {
        /* "layer@1" stands for the second call of "layer". */
        const char *path = json_text(json_array_get(calls, i), "fqn");
        if (path != NULL && strchr(path, '@') == NULL)
            reader_add_module(r, path, strlen(path));
    }
    const json_t *specs = specs_of(graph_module, "input_specs");
    p->weights = reader_take(r, json_array_size(specs), sizeof *p->weights);
    for (size_t i = 0; i < json_array_size(specs) && scope_ok(r->scope); i++) {
        const char *tag = NULL;
        const json_t *spec = schema_union(json_array_get(specs, i), &tag);
        if (is_among_words("parameter buffer tensor_constant", tag, strlen(tag))) {
            p->weights[p->weight_count].input = i;
            read_weight(r, json_object_get(graph_module, "graph"), tag, spec,
                        &p->weights[p->weight_count++]);
        } else if (!is_among_words("user_input constant_input", tag, strlen(tag))) {
            refuse(r, tag);
        }
    }
    return scope_ok(r->scope);
}

static bool read_trees(program_reader *r, const json_t *graph_module)
{
    program *p = r->program;
    const json_t *call = json_array_get(json_object_get(graph_module, "module_call_graph"), 0);
    const json_t *signature = json_object_get(call, "signature");
    const json_t *named_tuples = json_object_get(graph_module, "treespec_namedtuple_fields");
    return tree_spec_read_parameters(
               r->scope, &p->memory, r->label, json_text(signature, "in_spec"), named_tuples,
               json_object_get(signature, "forward_arg_names"), &p->parameters) &&
           reader_check_limit(r, p->parameters.count, PROGRAM_MAX_PARAMETERS, "arguments") &&
           tree_spec_read(r->scope, &p->memory, r->label, json_text(signature, "out_spec"),
                          named_tuples, &p->result);
}

static bool is_leaf(const program_argument *argument)
{
    return argument->kind <= ARGUMENT_NUMBER || argument->kind == ARGUMENT_STRING;
}

/* Fills `targets` with the position of each input that may be written, by its path or name. */
static bool read_inputs(program_reader *r, const json_t *graph_module, json_t *targets[2])
{
    program *p = r->program;
    const json_t *specs = specs_of(graph_module, "input_specs");
    program_arguments inputs = p->graph.inputs;
    p->input_positions = reader_take(r, inputs.count, sizeof(size_t));
    if (!reader_require(r,
                        json_array_size(specs) == inputs.count &&
                            p->weight_count + p->parameters.leaf_count == inputs.count,
                        "its signature does not match the inputs of its graph"))
        return false;
    for (size_t i = 0, weights = 0; i < inputs.count && scope_ok(r->scope); i++) {
        bool is_weight = weights < p->weight_count && p->weights[weights].input == i;
        const json_t *user = json_object_get(json_array_get(specs, i), "user_input");
        const char *name =
            is_weight
                ? p->weights[weights++].path
                : json_text(json_object_get(json_object_get(user, "arg"), "as_tensor"), "name");
        if (!is_weight)
            p->input_positions[i - weights] = i;
        if (reader_require(
                r, name != NULL ? inputs.data[i].kind == ARGUMENT_TENSOR : is_leaf(&inputs.data[i]),
                "input %zu of its graph is of the wrong kind", i) &&
            name != NULL &&
            reader_require(r, json_object_get(targets[is_weight], name) == NULL,
                           "it has two inputs named %s", file_quote(r->scope, name)))
            (void)scope_require(
                r->scope,
                json_object_set_new(targets[is_weight], name, json_integer((json_int_t)i)) == 0,
                TCH_ERR_MEMORY, "out of memory");
    }
    return scope_ok(r->scope);
}

static void read_write(program_reader *r, const json_t *spec, size_t output, json_t *targets[2])
{
    program *p = r->program;
    const char *path = spec_weight_path(spec);
    const json_t *input = path != NULL
                              ? json_object_get(targets[true], path)
                              : json_object_get(targets[false], json_text(spec, "user_input_name"));
    if (reader_require(r, input != NULL && p->graph.outputs.data[output].kind == ARGUMENT_TENSOR,
                       "it writes to something that it does not take"))
        p->writes[p->write_count++] = (program_write){output, (size_t)json_integer_value(input)};
}

static bool read_outputs(program_reader *r, const json_t *graph_module, json_t *targets[2])
{
    program *p = r->program;
    const json_t *specs = specs_of(graph_module, "output_specs");
    program_arguments outputs = p->graph.outputs;
    p->writes = reader_take(r, outputs.count, sizeof *p->writes);
    p->result_positions = reader_take(r, outputs.count, sizeof(size_t));
    size_t count = 0;
    for (size_t i = 0; i < outputs.count && i < json_array_size(specs) && scope_ok(r->scope); i++) {
        const char *tag = NULL;
        const json_t *spec = schema_union(json_array_get(specs, i), &tag);
        if (is_among_words("buffer_mutation parameter_mutation user_input_mutation", tag,
                           strlen(tag)))
            read_write(r, spec, i, targets);
        else if (strcmp(tag, "user_output") != 0)
            refuse(r, tag);
        else if (reader_require(r, is_leaf(&outputs.data[i]),
                                "output %zu of its graph is of the wrong kind", i))
            p->result_positions[count++] = i;
    }
    return scope_ok(r->scope) &&
           reader_require(r,
                          json_array_size(specs) == outputs.count && count == p->result.leaf_count,
                          "its signature does not match the outputs of its graph");
}

bool read_signature(program_reader *r, const json_t *graph_module)
{
    json_t *targets[] = {json_object(), json_object()};
    bool is_read = scope_check_memory(r->scope, targets[0]) &&
                   scope_check_memory(r->scope, targets[1]) && read_trees(r, graph_module) &&
                   read_inputs(r, graph_module, targets) && read_outputs(r, graph_module, targets);
    json_decref(targets[0]);
    json_decref(targets[1]);
    return is_read;
}
