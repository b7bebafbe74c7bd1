/* torchc-lite's own part: exported programs, whose arguments and results are lists of tensors. */
#include "program.h"

static bool run_planned(tch_scope *s, const model_call *call)
{
    tch_plan_run(s, call->plan, call->inputs);
    return !has_failed(s);
}

static const command commands[] = {
    {"bench", bench_main}, {"inspect", inspect_main}, {"run", run_main}, {0}};

const program_facts this_program = {
    "torchc-lite",
    "Run programs from torch.export, without Python and without libtorch.\v"
    "Commands:\n"
    "  bench      Describe a model's plan, and time it\n"
    "  inspect    List a file's tensors, or a model's inputs and outputs\n"
    "  run        Run a model on tensors from files\n"
    "\n"
    "\"torchc-lite COMMAND --help\" describes each. " EXIT_STATUS_HELP,
    commands, .run_planned = run_planned};

const struct argp_child model_options[] = {{.argp = &limit_options}, {0}};

/* The control characters are ASCII's, and U+0080 to U+009F, which follow the byte 0xc2. */
const char *printable(tch_scope *s, const char *text)
{
    const size_t escape_length = strlen("\\x00");
    char *shown = tch_pointer_data(
        tch_pointer_alloc(s, tch_element_byte(), strlen(text) * escape_length + 1));
    char *end = shown;
    for (const unsigned char *at = (const unsigned char *)text; end != NULL && *at != '\0'; at++) {
        bool is_upper_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        at += is_upper_control;
        bool is_control = is_upper_control || *at < ' ' || *at == 0x7f;
        end += snprintf(end, escape_length + 1, is_control ? "\\x%02x" : "%c", *at);
    }
    return shown != NULL ? shown : "";
}

/* Each file holds one input, unless there is one file that has them all by name. */
void call_read_arguments(model_call *call)
{
    tch_scope *s = call->scope;
    const path_list files = call->input_paths;
    const tch_state *only = files.count == 1 ? tch_state_load_copy(s, files.paths[0]) : NULL;
    bool has_names = only != NULL && tch_state_names(s, only).count > 1;
    tch_strings names = tch_model_input_names(s, call->model);
    size_t count = has_names ? names.count : files.count;
    tch_tensor **inputs = allocate_addresses(s, count);
    for (size_t i = 0; inputs != NULL && i < count; i++) {
        if (has_names)
            inputs[i] = tch_model_input_dtype(s, call->model, i) != TCH_DTYPE_DEFAULT
                            ? tch_state_get(s, only, names.data[i])
                            : tch_tensor_none();
        else if (only != NULL && tch_state_names(s, only).count == 1)
            inputs[i] = tch_state_tensors(s, only).data[0];
        else
            inputs[i] = tch_tensor_load(s, files.paths[i]);
    }
    call->inputs = (tch_tensors){inputs, count};
}

tch_tensors call_for_tensors(const model_call *call)
{
    return tch_plan_run(call->scope, call->plan, call->inputs);
}

void call_and_print(const model_call *call)
{
    tch_tensors results = call_for_tensors(call);
    for (size_t i = 0; i < results.count; i++) {
        const char *text = tch_tensor_str(call->scope, results.data[i]);
        if (text != NULL)
            puts(text);
    }
}

const char *call_describe(const model_call *call)
{
    return tch_plan_describe(call->scope, call->plan, call->inputs);
}

/* A model that has been loaded lacks nothing. */
void describe_contents(tch_scope *s, tch_model *m, json_t *description)
{
    (void)s, (void)m;
    json_object_set_new(description, "missing_in_lite", json_array());
}
