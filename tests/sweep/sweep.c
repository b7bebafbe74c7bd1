/* Calls every function in api.json with arguments that are valid but for one.
 *
 * No call may crash, hang or leak, and one that cannot be right must fail.
 *     top_srcdir=... tests/sweep/sweep [-v] [PATTERN...] */
#include <stdio.h>
#include <string.h>

#include <torchc/scope.h>

#include "call.h"
#include "recipes.h"
#include "script.h"

typedef enum {
    MAY_WORK,
    MUST_FAIL,
    UNLESS_OPTIONAL
} expectation;

typedef struct {
    const char *script; /* @ stands for the valid value */
    expectation expected;
} bad_value;

#define TWO_TO_THE_32 "4294967296"
#define TWO_TO_THE_62 "4611686018427387904"
#define EXTREME_INTEGERS                                                                \
    {"MIN", MAY_WORK}, {"-1", MAY_WORK}, {"0", MAY_WORK}, {"100", MAY_WORK},            \
        {"2147483647", MAY_WORK}, {TWO_TO_THE_32, MAY_WORK}, {TWO_TO_THE_62, MAY_WORK}, \
    {                                                                                   \
        "MAX", MAY_WORK                                                                 \
    }
#define EXTREME_REALS                                           \
    {"nan", MAY_WORK}, {"inf", MAY_WORK}, {"-1e300", MAY_WORK}, \
    {                                                           \
        "1e-300", MAY_WORK                                      \
    }

static const bad_value bad_values[][16] = {
    [TYPE_BOOL] = {{"true", MAY_WORK}, {"false", MAY_WORK}},
    [TYPE_SIGNED] = {EXTREME_INTEGERS},
    [TYPE_UNSIGNED] = {{"0", MAY_WORK},
                       {TWO_TO_THE_32, MAY_WORK},
                       {TWO_TO_THE_62, MAY_WORK},
                       {"-1", MAY_WORK}},
    [TYPE_REAL] = {EXTREME_REALS, {"0", MAY_WORK}, {"1e18", MAY_WORK}},
    [TYPE_ENUM] = {{"-1", MUST_FAIL}, {"MIN", MUST_FAIL}, {"MAX", MUST_FAIL}},
    [TYPE_STRING] = {{"NULL", UNLESS_OPTIONAL}, {"''", MAY_WORK}, {"'%n%s.\xff:['", MAY_WORK}},
    [TYPE_HANDLE] = {{"NULL", UNLESS_OPTIONAL}, {"s", MUST_FAIL}, {"memory", MUST_FAIL}},
    [TYPE_CALLBACK] = {{"NULL", UNLESS_OPTIONAL}},
    [TYPE_OPTIONS] = {{"NULL", MAY_WORK}, {"memory", MUST_FAIL}, {"{size=4096}", MUST_FAIL}},
    [TYPE_ADDRESS] = {{"NULL", UNLESS_OPTIONAL}},
    [TYPE_SCALAR] = {EXTREME_INTEGERS,
                     EXTREME_REALS,
                     {"None", UNLESS_OPTIONAL},
                     {"true", MAY_WORK},
                     {"scalar_complex(1, 1)", MAY_WORK},
                     {"{kind=99}", MUST_FAIL}},
    [TYPE_LIST] = {{"[]", MAY_WORK},
                   {"None", UNLESS_OPTIONAL},
                   {"NULL*2", MUST_FAIL},
                   {"NULL*MAX", MUST_FAIL}},
    [TYPE_STRUCT] = {{NULL, MAY_WORK}},
};

static const bad_value bad_tensors[] = {
    {"NULL", MUST_FAIL},
    {"None", UNLESS_OPTIONAL},
    {"f32[0]", MAY_WORK},
    {"f32[]", MAY_WORK},
    {"narrow(@, 0, 0, 0)", MAY_WORK},
    {"narrow(@, -1, 0, 0)", MAY_WORK},
    {"narrow(@, -1, 0, 1)", MAY_WORK},
};

/* For a tensor of indices or sizes. */
static const bad_value bad_elements[] = {
    {"full_like(@, -1000000000)", MAY_WORK},
    {"full_like(@, 1000000000)", MAY_WORK},
};

/* Where in a valid call a bad value goes. */
typedef struct {
    const scripted_call *valid;
    size_t param;
    char before[MAX_SCRIPT], after[MAX_SCRIPT];
    bool is_optional;
} site;

static void check_failure(tch_scope *s, const api_function *function, datum result)
{
    const char *blamed = tch_scope_function(s);
    /* A callback among the fixtures may be what failed. */
    if (!matches_any("tch_neg tch_module_forward tch_backward", blamed) && *blamed != '\0' &&
        strcmp(blamed + strlen("tch_"), function->name) != 0)
        step_fail("blames another function: %s", tch_scope_message(s));
    call_check_failed(function, result, tch_scope_status(s));
}

static void attempt(const scripted_call *call, bool must_fail)
{
    if (!step_begin("%s", call_text(call)))
        return;
    const api_function *function = call->function;
    tch_scope *s = step_open_scope();
    datum arguments[MAX_PARAMS];
    if (call_prepare(s, call, arguments)) {
        datum result = call_make(call, arguments);
        bool has_failed = tch_scope_status(s) != TCH_OK;
        if (has_failed)
            check_failure(s, function, result);
        else if (must_fail && api_takes_scope(function))
            step_fail("should have failed");
        call_finish(s, call, result);
        call_use(s, function->result, result);
        /* It may have changed its object. */
        if (!has_failed && function->param_count > 2 &&
            strcmp(function->result->name, "status") == 0)
            call_use(s, function->params[1].type, arguments[1]);
    }
    step_close_scope(s, call->leaves_handles);
}

static void try_value(const site *at, const char *valid, bad_value bad)
{
    static scripted_call call;
    const char *mark = strchr(bad.script, '@');
    call = *at->valid;
    if (snprintf(call.arguments[at->param], MAX_SCRIPT, "%s%.*s%s%s%s", at->before,
                 (int)strcspn(bad.script, "@"), bad.script, mark != NULL ? valid : "",
                 mark != NULL ? mark + 1 : "", at->after) >= MAX_SCRIPT)
        give_up("an argument of %s is too long", call.function->name);
    attempt(&call,
            bad.expected == MUST_FAIL || (bad.expected == UNLESS_OPTIONAL && !at->is_optional));
}

static void try_values(const site *at, const char *valid, const bad_value *values, size_t count)
{
    for (size_t i = 0; i < count && values[i].script != NULL; i++)
        try_value(at, valid, values[i]);
}

static site within(const site *at, const char *start, size_t length, const char *closing)
{
    site inner = *at;
    strncat(inner.before, start, length);
    if (snprintf(inner.after, MAX_SCRIPT, "%s%s", closing, at->after) >= MAX_SCRIPT)
        give_up("an argument is too long");
    return inner;
}

static void spoil(const site *at, const api_type *type, const char *valid);

static void spoil_members(const site *at, const api_type *type, const char *valid)
{
    for (size_t i = 0; i < type->member_count; i++) {
        const api_variable *member = &type->members[i];
        char place[128];
        snprintf(place, sizeof place, "%s.%s", at->valid->function->name, member->name);
        if (matches_any("size reserved members member_count", member->name) ||
            matches_any(ignored_members, place))
            continue;
        char start[MAX_SCRIPT];
        char usual[MAX_SCRIPT];
        snprintf(start, sizeof start, "%.*s, %s=", (int)strlen(valid) - 1, valid, member->name);
        call_usual_value(NULL, member->type, usual);
        site inner = within(at, start, strlen(start), "}");
        inner.is_optional = true;
        spoil(&inner, member->type, usual);
    }
}

/* The last item, then each of them at once, then their number. */
static void spoil_items(const site *at, const api_type *type, const char *valid)
{
    const char *last = valid + 1;
    size_t count = 1;
    for (; last[script_value_length(last)] == ','; count++) {
        last += script_value_length(last) + 1;
        last += strspn(last, " ");
    }
    char item[MAX_SCRIPT];
    snprintf(item, sizeof item, "%.*s", (int)script_value_length(last), last);
    site inner = within(at, valid, (size_t)(last - valid), "]");
    /* Lists of indices and of gradients may have gaps. */
    inner.is_optional = strcmp(type->item->name, "tensor") == 0;
    spoil(&inner, type->item, item);

    inner = within(at, "[", 1, "]");
    for (const bad_value *bad = bad_values[TYPE_SIGNED];
         type->item->kind == TYPE_SIGNED && count > 1 && bad->script != NULL; bad++) {
        char all[MAX_SCRIPT];
        char *end = all;
        for (size_t i = 0; i < count; i++)
            end = stpcpy(stpcpy(end, bad->script), ",");
        try_value(&inner, NULL, (bad_value){all, MAY_WORK});
    }
    if (count > 1)
        try_value(&inner, item, (bad_value){"@", MAY_WORK});
    inner = within(at, valid, strlen(valid) - 1, "]");
    try_value(&inner, item, (bad_value){", @", MAY_WORK});
}

static void spoil_handle(const site *at, const api_type *type, const char *valid)
{
    bool is_tensor = strcmp(type->name, "tensor") == 0;
    try_value(at, valid, (bad_value){is_tensor ? "value_none()" : "tensor", MUST_FAIL});
    if (!is_tensor) {
        try_values(at, valid, bad_values[TYPE_HANDLE], COUNT_OF(bad_values[0]));
        return;
    }
    try_values(at, valid, bad_tensors, COUNT_OF(bad_tensors));
    if (matches_any("i32* i64*", valid) &&
        strcmp(at->valid->function->params[at->param].name, "out") != 0)
        try_values(at, valid, bad_elements, COUNT_OF(bad_elements));
}

static void spoil(const site *at, const api_type *type, const char *valid)
{
    char usual[MAX_SCRIPT];
    if (type->kind == TYPE_HANDLE) {
        spoil_handle(at, type, valid);
        return;
    }
    try_values(at, valid, bad_values[type->kind], COUNT_OF(bad_values[0]));
    for (int value = 0; type->kind == TYPE_ENUM && value <= type->last_enumerator + 1; value++) {
        snprintf(usual, sizeof usual, "%d", value);
        try_value(at, valid,
                  (bad_value){usual, value > type->last_enumerator ? MUST_FAIL : MAY_WORK});
    }
    if (type->kind == TYPE_LIST) {
        call_usual_value(NULL, type, usual);
        spoil_items(at, type, *valid == '[' && valid[1] != ']' ? valid : usual);
    } else if (*valid == '{') {
        spoil_members(at, type->kind == TYPE_OPTIONS ? type->item : type, valid);
    }
}

/* Any kind of handle will do for some functions. */
static void spoil_any_handle(const site *at)
{
    static const bad_value values[] = {
        {"NULL", UNLESS_OPTIONAL}, {"s", UNLESS_OPTIONAL}, {"memory", UNLESS_OPTIONAL}};
    try_values(at, NULL, values, COUNT_OF(values));
}

/* Nothing can tell that a buffer is smaller than its size says, unless no buffer is that large. */
static bool is_size_of_buffer(const api_function *function, size_t param)
{
    return function->params[param].type->kind == TYPE_UNSIGNED && param > 0 &&
           function->params[param - 1].type->kind == TYPE_ADDRESS;
}

static void spoil_argument(const scripted_call *valid, size_t index)
{
    const api_variable *param = &valid->function->params[index];
    site at = {.valid = valid, .param = index};
    at.is_optional = param->may_be_absent || matches_any("context destructor", param->name) ||
                     matches_any("value_from_capsule value_from_scalar", valid->function->name);
    if (is_size_of_buffer(valid->function, index))
        try_values(&at, NULL, (bad_value[]){{"0", MAY_WORK}, {"1", MAY_WORK}, {"-1", MAY_WORK}}, 3);
    else if (param->type->kind == TYPE_ADDRESS &&
             matches_any("handle a b old replacement part", param->name))
        spoil_any_handle(&at);
    else
        spoil(&at, param->type, valid->arguments[index]);
}

static void try_scope(const scripted_call *valid, const char *kind)
{
    if (!step_begin("%s in a scope that is %s", call_text(valid), kind))
        return;
    const api_function *function = valid->function;
    tch_scope *s = step_open_scope();
    datum arguments[MAX_PARAMS];
    if (call_prepare(s, valid, arguments)) {
        bool is_failed = strcmp(kind, "failed") == 0;
        /* A recipe may have opened a scope for the call, which it now does not get. */
        if (!is_failed && arguments[0].address != s)
            tch_scope_close(arguments[0].address);
        if (is_failed)
            tch_scope_fail(s, TCH_ERR_IO, "earlier");
        else
            arguments[0] = script_evaluate(kind, NULL);
        datum result = call_make(valid, arguments);
        if (!matches_any(works_in_any_scope, function->name)) {
            call_check_failed(function, result, is_failed ? TCH_ERR_IO : TCH_ERR_ARGUMENT);
            if (strcmp(tch_scope_message(s), is_failed ? "earlier" : "") != 0)
                step_fail("changes the error to: %s", tch_scope_message(s));
        }
        call_finish(s, valid, result);
    }
    step_close_scope(s, valid->leaves_handles);
}

static void sweep(size_t item, item_notes *notes)
{
    static scripted_call valid;
    const api_function *function = &api_functions[item];
    if (!call_find_valid(function, notes, &valid) && !matches_any(never_valid, function->name) &&
        step_begin("%s", call_text(&valid)))
        step_fail("no recipe gives arguments that it accepts");
    if (api_takes_scope(function)) {
        try_scope(&valid, "NULL");
        try_scope(&valid, "tensor");
        try_scope(&valid, "failed");
    }
    for (size_t i = api_takes_scope(function); i < function->param_count; i++)
        spoil_argument(&valid, i);
}

static const char *name_of(size_t item)
{
    return api_functions[item].name;
}

static size_t group_of(size_t item)
{
    return api_functions[item].group;
}

int main(int argc, char **argv)
{
    runner_start(argc, argv);
    return runner_run(&(test_plan){api_function_count, name_of, sweep, group_of, NULL});
}
