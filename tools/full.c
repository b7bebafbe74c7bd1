/* torchc's own part: all that libtorchc offers, with values of any kind as arguments. */
#include "dot.h"
#include "program.h"
#include "trace.h"

static bool run_planned(tch_scope *s, const model_call *call)
{
    return tch_plan_call(s, call->plan, call->arguments) != NULL &&
           tch_scope_synchronize(s) == TCH_OK;
}

static bool run_unplanned(tch_scope *s, const model_call *call)
{
    return tch_model_call(s, call->model, call->options.method, call->arguments) != NULL &&
           tch_scope_synchronize(s) == TCH_OK;
}

static const command commands[] = {{"bench", bench_main}, {"convert", convert_main},
                                   {"info", info_main},   {"inspect", inspect_main},
                                   {"run", run_main},     {0}};

const program_facts this_program = {
    "torchc",
    "Look into PyTorch's files, convert them and run models, without Python.\v"
    "Commands:\n"
    "  bench      Describe a model's plan, and time it\n"
    "  convert    Write a file of tensors in another format\n"
    "  info       Show versions, devices, threads and memory\n"
    "  inspect    List a file's tensors, or a model's classes and their members\n"
    "  run        Run a model on tensors from files\n"
    "\n"
    "\"torchc COMMAND --help\" describes each. " EXIT_STATUS_HELP,
    commands,
    run_planned,
    run_unplanned,
    .trace = trace_runs,
    .draw = print_dot};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = state->input;
    else if (key == 'd')
        tch_scope_set_device(state->input, text);
    else if (key == 'l')
        tch_load_library(state->input, text);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option options[] = {
    {"device", 'd', "NAME", 0, "Load onto this device, such as cuda (default: cpu)", 0},
    {"library", 'l', "FILE", 0, "Load extension operators first; may be repeated", 0},
    {0},
};
static const struct argp_child children[] = {{.argp = &limit_options}, {0}};
static const struct argp parser = {
    .options = options, .parser = parse_option, .children = children};
const struct argp_child model_options[] = {{.argp = &parser}, {0}};

const char *printable(tch_scope *s, const char *text)
{
    const char *quoted = tch_value_str(s, tch_value_from_string(s, text));
    if (quoted == NULL)
        return "";
    return strlen(quoted) == strlen(text) + strlen("''") ? text : quoted;
}

/* A file of several tensors is a dict. */
static tch_value *argument_from(tch_scope *s, const tch_state *file)
{
    tch_tensors tensors = tch_state_tensors(s, file);
    return tensors.count == 1 ? tch_value_from_tensor(s, tensors.data[0])
                              : tch_value_from_state(s, file);
}

/* Whether the file's tensors are named after the method's first parameters, which come after
 * `self`. They are then its arguments. */
static bool take_named_arguments(model_call *call, const tch_state *file)
{
    tch_scope *s = call->scope;
    size_t count = tch_state_names(s, file).count;
    if (count < 2)
        return false;
    tch_strings names = tch_function_param_names(
        s, tch_class_method(s, tch_model_class(s, call->model), call->options.method));
    tch_value **arguments = allocate_addresses(s, count);
    for (size_t i = 0; i < count; i++) {
        if (arguments == NULL || i + 1 >= names.count || !tch_state_has(s, file, names.data[i + 1]))
            return false;
        arguments[i] = tch_value_from_tensor(s, tch_state_get(s, file, names.data[i + 1]));
    }
    call->arguments = (tch_values){arguments, count};
    return true;
}

void call_read_arguments(model_call *call)
{
    tch_scope *s = call->scope;
    tch_value **arguments = allocate_addresses(s, call->input_paths.count);
    call->arguments = (tch_values){arguments, call->input_paths.count};
    for (size_t i = 0; arguments != NULL && i < call->input_paths.count; i++) {
        const tch_state *file = tch_state_load_copy(s, call->input_paths.paths[i]);
        if (call->input_paths.count > 1 || !take_named_arguments(call, file))
            arguments[i] = argument_from(s, file);
    }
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

tch_tensors call_for_tensors(const model_call *call)
{
    tch_scope *s = call->scope;
    const tch_value *result = tch_plan_call(s, call->plan, call->arguments);
    size_t room = 0, count = 0;
    find_tensors(s, result, NULL, 0, &room);
    tch_tensor **tensors = allocate_addresses(s, room);
    if (tensors != NULL)
        find_tensors(s, result, tensors, room, &count);
    return (tch_tensors){tensors, count};
}

void call_and_print(const model_call *call)
{
    const char *text =
        tch_value_str(call->scope, tch_plan_call(call->scope, call->plan, call->arguments));
    if (text != NULL)
        puts(text);
}

const char *call_describe(const model_call *call)
{
    return tch_plan_describe_call(call->scope, call->plan, call->arguments);
}
