/* torchc inspect */
#include "describe.h"
#include "program.h"

typedef struct {
    tch_scope *scope;
    const char *path;
    bool as_json, as_weights, as_dot;
} request;

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    request *wanted = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = wanted->scope;
    else if (key == 'j')
        wanted->as_json = true;
    else if (key == 'w')
        wanted->as_weights = true;
    else if (key == 'D')
        wanted->as_dot = true;
    else if (key == ARGP_KEY_END && wanted->as_dot && (wanted->as_json || wanted->as_weights))
        argp_error(state, "--dot cannot be combined with --json or --weights");
    else if (key == ARGP_KEY_ARG && wanted->path == NULL)
        wanted->path = text;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "a file is missing");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const char *field(tch_scope *s, const json_t *entry, const char *key)
{
    const char *text = json_string_value(json_object_get(entry, key));
    return text != NULL ? printable(s, text) : "";
}

static json_int_t number(const json_t *entry, const char *key)
{
    return json_integer_value(json_object_get(entry, key));
}

static void print_shape(tch_scope *s, const json_t *tensor)
{
    const json_t *shape = json_object_get(tensor, "shape");
    printf(" %s[", field(s, tensor, "dtype"));
    for (size_t i = 0; i < json_array_size(shape); i++)
        printf("%s%" JSON_INTEGER_FORMAT, i > 0 ? ", " : "",
               json_integer_value(json_array_get(shape, i)));
    printf("]");
}

static void print_member(tch_scope *s, const char *kind, const json_t *member)
{
    printf("  %-10s %s: %s", kind, field(s, member, "name"), field(s, member, "type"));
    if (json_object_get(member, "shape") != NULL)
        print_shape(s, member);
    /* A value is quoted and escaped already. */
    if (json_object_get(member, "value") != NULL)
        printf(" = %s", json_string_value(json_object_get(member, "value")));
    else if (json_object_get(member, "count") != NULL)
        printf(" (%" JSON_INTEGER_FORMAT " items)", number(member, "count"));
    puts(json_is_false(json_object_get(member, "writable")) ? " (read-only)" : "");
}

static void print_module(tch_scope *outer, const json_t *module)
{
    TCH_SCOPE(s, outer);
    const char *name = field(s, module, "name");
    printf("\n%s: %s\n", *name != '\0' ? name : "(model)", field(s, module, "class"));
    size_t i = 0;
    const json_t *member = NULL;
    json_array_foreach(json_object_get(module, "attributes"), i, member)
        print_member(s, field(s, member, "kind"), member);
    json_array_foreach(json_object_get(module, "constants"), i, member)
        print_member(s, "constant", member);
    json_array_foreach(json_object_get(module, "properties"), i, member)
        print_member(s, "property", member);
    json_array_foreach(json_object_get(module, "methods"), i, member)
        printf("  %-10s %s\n", "method", field(s, member, "schema"));
}

static void print_interface(tch_scope *s, const json_t *model)
{
    size_t i = 0;
    const json_t *entry = NULL, *missing = json_object_get(model, "missing_in_lite");
    json_array_foreach(json_object_get(model, "inputs"), i, entry) {
        printf("input %s:", field(s, entry, "name"));
        if (json_object_get(entry, "shape") != NULL)
            print_shape(s, entry);
        puts(json_object_get(entry, "shape") != NULL ? "" : " no tensor");
    }
    json_array_foreach(json_object_get(model, "outputs"), i, entry)
        printf("returns %s\n", printable(s, json_string_value(entry)));
    if (missing != NULL)
        puts(json_array_size(missing) == 0 ? "libtorchc-lite has all of its operators"
                                           : "libtorchc-lite refuses it, for want of:");
    json_array_foreach(missing, i, entry)
        printf("  %s\n", printable(s, json_string_value(entry)));
}

static void print_model(tch_scope *s, const json_t *model)
{
    /* A compiled model's parameters are hidden in its code. */
    if (strcmp(field(s, model, "format"), "AOTInductor") == 0 ||
        json_object_get(model, "parameter_count") == NULL)
        printf("%s model\n", field(s, model, "format"));
    else
        printf("%s model with %" JSON_INTEGER_FORMAT " parameters\n", field(s, model, "format"),
               number(model, "parameter_count"));
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach(json_object_get(model, "extra_files"), i, entry)
        printf("extra file %s (%" JSON_INTEGER_FORMAT " bytes)\n", field(s, entry, "name"),
               number(entry, "bytes"));
    print_interface(s, model);
    json_array_foreach(json_object_get(model, "modules"), i, entry)
        print_module(s, entry);
}

static void print_state(tch_scope *s, const json_t *state)
{
    size_t count = json_array_size(json_object_get(state, "tensors"));
    printf("%s file with %zu tensor%s of %" JSON_INTEGER_FORMAT " elements\n",
           field(s, state, "format"), count, count != 1 ? "s" : "", number(state, "element_count"));
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach(json_object_get(state, "tensors"), i, entry) {
        printf("  %-10s %s:", "tensor", field(s, entry, "name"));
        print_shape(s, entry);
        putchar('\n');
    }
    json_array_foreach(json_object_get(state, "metadata"), i, entry)
        printf("  %-10s %s = %s\n", "metadata", field(s, entry, "name"), field(s, entry, "value"));
    json_array_foreach(json_object_get(state, "skipped"), i, entry)
        printf("  %-10s %s\n", "skipped", printable(s, json_string_value(entry)));
}

void inspect_main(tch_scope *s, int argc, char **argv)
{
    const struct argp_option dot = {
        "dot", 'D', NULL, 0, "Write an exported program's graph for Graphviz", 0};
    const struct argp_option options[] = {
        {"json", 'j', NULL, 0, "Write JSON", 0},
        {"weights", 'w', NULL, 0, "List only a model's weights, and load none of its code", 0},
        this_program.draw != NULL ? dot : (struct argp_option){0},
        {0},
    };
    const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "FILE",
        .children = model_options,
        .doc = "List a file's tensors and metadata, or what a model takes, returns and holds."};
    request wanted = {.scope = s};
    argp_parse(&parser, argc, argv, 0, NULL, &wanted);
    if (wanted.as_dot && this_program.draw != NULL) {
        this_program.draw(s, wanted.path);
        return;
    }

    const char *format = tch_file_format(s, wanted.path);
    if (format == NULL)
        return;
    bool is_model = !wanted.as_weights && is_model_format(format);
    json_t *description = is_model ? describe_model(s, wanted.path, format)
                                   : describe_state(s, tch_state_load(s, wanted.path), format);
    if (!has_failed(s) && wanted.as_json) {
        json_dumpf(description, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        putchar('\n');
    } else if (!has_failed(s)) {
        (is_model ? print_model : print_state)(s, description);
    }
    json_decref(description);
}
