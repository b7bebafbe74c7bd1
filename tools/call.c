#include "program.h"

tch_dtype parse_precision(struct argp_state *state, tch_scope *s, const char *text)
{
    static const tch_dtype precisions[] = {TCH_FLOAT32, TCH_BFLOAT16, TCH_INT8, TCH_INT4};
    for (size_t i = 0; i < sizeof precisions / sizeof *precisions; i++) {
        if (strcmp(text, tch_dtype_name(precisions[i])) == 0)
            return precisions[i];
    }
    argp_error(state, "--precision is float32, bfloat16, int8 or int4, not %s", printable(s, text));
    return TCH_DTYPE_DEFAULT;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    model_call *call = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = call->scope;
    else if (key == 'm')
        call->options.method = text;
    else if (key == 'p')
        call->options.precision = parse_precision(state, call->scope, text);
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
     "Let layers round their operands to bfloat16, or quantize them to int8 or int4 (default: "
     "float32)",
     0},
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

void call_open(model_call *call)
{
    tch_scope *s = call->scope;
    tch_scope_set_grad(s, false);
    call->model = tch_model_map(s, call->model_path);
    call_read_arguments(call);
    call->plan = tch_plan_from_model(s, call->model, TCH_ABSENT(tch_tensors), &call->options);
}
