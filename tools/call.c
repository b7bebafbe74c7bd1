#include "call.h"

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    model_call *call = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = call->scope;
    else if (key == 'm')
        call->options.method = text;
    else if (key == 'p' && strcmp(text, "float32") == 0)
        call->options.precision = TCH_DTYPE_DEFAULT;
    else if (key == 'p' && strcmp(text, "bfloat16") == 0)
        call->options.precision = TCH_BFLOAT16;
    else if (key == 'p')
        argp_error(state, "--precision is float32 or bfloat16, not %s",
                   printable(call->scope, text));
    else if (key == ARGP_KEY_ARG && call->model_path == NULL)
        call->model_path = text;
    else if (key == ARGP_KEY_ARG)
        call->input_paths.paths[call->input_paths.count++] = text;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "a model is missing");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option options[] = {
    {"method", 'm', "NAME", 0, "Call this method (default: forward)", 0},
    {"precision", 'p', "NAME", 0,
     "With bfloat16, layers may round their operands (default: float32)", 0},
    {0},
};
static const struct argp parser = {.options = options,
                                   .parser = parse_option,
                                   .args_doc = "MODEL [INPUT.npy...]",
                                   .children = model_options};
const struct argp_child call_options[] = {{.argp = &parser}, {0}};

void *allocate_addresses(tch_scope *s, size_t count)
{
    return tch_pointer_data(tch_pointer_alloc(s, tch_element_address(), count));
}

model_call call_new(tch_scope *s, int argc)
{
    model_call call = {s, .input_paths = {allocate_addresses(s, (size_t)argc), 0},
                       .options = TCH_PLAN_OPTIONS_INIT};
    call.options.method = "forward";
    return call;
}

/* A file of several tensors is a dict. */
static tch_value *load_argument(tch_scope *s, const char *path)
{
    tch_state *state = tch_state_load_copy(s, path);
    tch_tensors tensors = tch_state_tensors(s, state);
    return tensors.count == 1 ? tch_value_from_tensor(s, tensors.data[0])
                              : tch_value_from_state(s, state);
}

void call_open(model_call *call)
{
    tch_scope *s = call->scope;
    tch_scope_set_grad(s, false);
    call->model = tch_model_load(s, call->model_path);
    tch_value **arguments = allocate_addresses(s, call->input_paths.count);
    for (size_t i = 0; arguments != NULL && i < call->input_paths.count; i++)
        arguments[i] = load_argument(s, call->input_paths.paths[i]);
    call->arguments = (tch_values){arguments, call->input_paths.count};
    call->plan = tch_plan_from_model(s, call->model, TCH_ABSENT(tch_tensors), &call->options);
}
