/* torchc run */
#include "overwrite.h"
#include "program.h"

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

static void save(tch_scope *s, tch_tensors results, path_list outputs)
{
    if (results.count != outputs.count)
        fail(s, TCH_ERR_RANGE,
             "the model returns %zu tensors, so it needs that many --output files, not %zu",
             results.count, outputs.count);
    for (size_t i = 0; i < results.count && !has_failed(s); i++)
        tch_tensor_save(s, results.data[i], outputs.paths[i]);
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
    if (wanted.outputs.count > 0)
        save(s, call_for_tensors(&wanted.call), wanted.outputs);
    else
        call_and_print(&wanted.call);
}
