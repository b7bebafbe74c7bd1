/* torchc run */
#include "call.h"
#include "overwrite.h"

typedef struct {
    model_call call;
    path_list outputs;
} request;

static void add_output(struct argp_state *state, request *wanted, const char *path)
{
    for (size_t i = 0; i < wanted->outputs.count; i++) {
        if (strcmp(wanted->outputs.paths[i], path) == 0)
            argp_error(state, "%s is named for two outputs", printable(wanted->call.scope, path));
    }
    wanted->outputs.paths[wanted->outputs.count++] = path;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    request *wanted = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &wanted->call;
    else if (key == 'o')
        add_output(state, wanted, text);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* Counts the tensors inside a value, in order, and puts those that fit into `found`. */
static void find_tensors(tch_scope *s, const tch_value *v, tch_tensor **found, size_t room,
                         size_t *count)
{
    tch_value_kind kind = tch_value_kind_of(v);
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

void run_main(tch_scope *s, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", 0,
         "Save a result; repeat it for each tensor that the model returns", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .children = call_options,
        .doc = "Run a model on tensors from files. Without --output, print the result."};
    request wanted = {call_new(s, argc), {allocate_addresses(s, (size_t)argc), 0}};
    if (has_failed(s))
        return;
    argp_parse(&parser, argc, argv, 0, NULL, &wanted);

    for (size_t i = 0; i < wanted.outputs.count; i++)
        refuse_to_overwrite_model(s, wanted.outputs.paths[i]);
    call_open(&wanted.call);
    tch_value *result = tch_plan_call(s, wanted.call.plan, wanted.call.arguments);
    if (wanted.outputs.count > 0) {
        save(s, result, wanted.outputs);
    } else {
        const char *text = tch_value_str(s, result);
        if (text != NULL)
            puts(text);
    }
}
