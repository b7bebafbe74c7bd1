/* torchc run */
#include "command.h"

typedef struct {
    const char **paths;
    size_t count;
} path_list;

typedef struct {
    tch_scope *scope;
    const char *model, *method;
    path_list inputs, outputs;
} request;

static void add_output(struct argp_state *state, request *wanted, const char *path)
{
    for (size_t i = 0; i < wanted->outputs.count; i++) {
        if (strcmp(wanted->outputs.paths[i], path) == 0)
            argp_error(state, "%s is named for two outputs", printable(wanted->scope, path));
    }
    wanted->outputs.paths[wanted->outputs.count++] = path;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    request *wanted = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = wanted->scope;
    else if (key == 'o')
        add_output(state, wanted, text);
    else if (key == 'm')
        wanted->method = text;
    else if (key == ARGP_KEY_ARG && wanted->model == NULL)
        wanted->model = text;
    else if (key == ARGP_KEY_ARG)
        wanted->inputs.paths[wanted->inputs.count++] = text;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "a model is missing");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void *allocate_addresses(tch_scope *s, size_t count)
{
    return tch_pointer_data(tch_pointer_alloc(s, tch_element_address(), count));
}

/* Counts the tensors inside a value, in order, and puts as many as there is room for into `found`.
 */
static void find_tensors(tch_scope *s, const tch_value *v, tch_tensor **found, size_t room,
                         size_t *count)
{
    tch_value_kind kind = tch_value_kind_of(s, v);
    if (kind == TCH_VALUE_LIST || kind == TCH_VALUE_TUPLE || kind == TCH_VALUE_DICT) {
        tch_values items =
            kind == TCH_VALUE_DICT ? tch_value_dict_items(s, v) : tch_value_items(s, v);
        for (size_t i = 0; i < items.count; i++)
            find_tensors(s, items.data[i], found, room, count);
    } else if (kind != TCH_VALUE_NONE) {
        if (kind != TCH_VALUE_TENSOR)
            fail(s, TCH_ERR_TYPE,
                 "the model returns something other than tensors: leave out --output to see it");
        if (*count < room)
            found[*count] = tch_value_to_tensor(s, v);
        ++*count;
    }
}

static void save(tch_scope *s, const tch_value *result, path_list outputs)
{
    tch_tensor **tensors = allocate_addresses(s, outputs.count);
    size_t count = 0;
    if (tensors == NULL)
        return;
    find_tensors(s, result, tensors, outputs.count, &count);
    if (count != outputs.count)
        fail(s, TCH_ERR_RANGE,
             "the model returns %zu tensors, so it needs that many --output files, not %zu", count,
             outputs.count);
    for (size_t i = 0; i < outputs.count; i++)
        tch_tensor_save(s, tensors[i], outputs.paths[i]);
}

static tch_value *call(tch_scope *s, const request *wanted)
{
    tch_model *model = tch_model_load(s, wanted->model);
    tch_value **inputs = allocate_addresses(s, wanted->inputs.count);
    for (size_t i = 0; inputs != NULL && i < wanted->inputs.count; i++)
        inputs[i] = tch_value_from_tensor(s, tch_tensor_load(s, wanted->inputs.paths[i]));
    return tch_model_call(s, model, wanted->method, (tch_values){inputs, wanted->inputs.count});
}

void run_main(tch_scope *s, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", 0,
         "Save a result; repeat it for each tensor that the model returns", 0},
        {"method", 'm', "NAME", 0, "Call this method (default: forward)", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "MODEL [INPUT.npy...]",
        .children = model_options,
        .doc = "Run a model on tensors from files. Without --output, print the result."};
    request wanted = {s,
                      NULL,
                      "forward",
                      {allocate_addresses(s, (size_t)argc), 0},
                      {allocate_addresses(s, (size_t)argc), 0}};
    if (has_failed(s))
        return;
    argp_parse(&parser, argc, argv, 0, NULL, &wanted);

    tch_scope_set_grad(s, false);
    tch_value *result = call(s, &wanted);
    if (wanted.outputs.count > 0) {
        save(s, result, wanted.outputs);
    } else {
        const char *text = tch_value_str(s, result);
        if (text != NULL)
            puts(text);
    }
}
