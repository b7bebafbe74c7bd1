#include "call.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <torchc/torchc.h>

#include "../faults/inject.h"
#include "fixtures.h"
#include "recipes.h"
#include "script.h"

/* Looks for `key=value` among settings that spaces separate. */
static bool find_setting(const char *settings, const char *key, char script[MAX_SCRIPT])
{
    while (*settings != '\0') {
        size_t key_length = strcspn(settings, "=");
        const char *value = settings + key_length + 1;
        size_t length = script_value_length(value);
        for (const char *name = settings; name < value; name += strcspn(name, ",=") + 1) {
            if (strcspn(name, ",=") == strlen(key) && strncmp(name, key, strlen(key)) == 0) {
                snprintf(script, MAX_SCRIPT, "%.*s", (int)length, value);
                return true;
            }
        }
        settings = value + length + strspn(value + length, " ");
    }
    return false;
}

/* A setting may be for a name, for a type and a name, or for a type in angle brackets. */
static bool find_by_name(const char *settings, const char *name, const api_type *type,
                         char script[MAX_SCRIPT])
{
    char key[128];
    snprintf(key, sizeof key, "<%s>%s", type->kind == TYPE_ADDRESS ? "void" : type->name, name);
    return find_setting(settings, key, script) || find_setting(settings, name, script);
}

static const char *maker_of(const api_type *handle)
{
    static char script[MAX_SCRIPT];
    for (size_t i = 0; i < api_function_count; i++) {
        const api_function *maker = &api_functions[i];
        if (strcmp(maker->result->name, handle->name) != 0)
            continue;
        scripted_call call = {.function = maker};
        size_t k = 0;
        for (; k < maker->param_count && strcmp(maker->params[k].type->name, handle->name) != 0;
             k++)
            call_usual_value(maker->params[k].name, maker->params[k].type, call.arguments[k]);
        if (k == maker->param_count) {
            snprintf(script, sizeof script, "%s", call_text(&call));
            return script;
        }
    }
    return "NULL";
}

void call_usual_value(const char *name, const api_type *type, char script[MAX_SCRIPT])
{
    static const char *const by_kind[] = {[TYPE_BOOL] = "false", [TYPE_SIGNED] = "2",
                                          [TYPE_UNSIGNED] = "1", [TYPE_REAL] = "0.5",
                                          [TYPE_ENUM] = "1",     [TYPE_STRING] = "'a'",
                                          [TYPE_SCOPE] = "s",    [TYPE_CALLBACK] = "callback",
                                          [TYPE_OPTIONS] = "{}", [TYPE_ADDRESS] = "memory",
                                          [TYPE_SCALAR] = "2",   [TYPE_STRUCT] = "{}"};
    char item[MAX_SCRIPT];
    if ((name != NULL && find_by_name(usual_settings, name, type, script)) ||
        find_by_name(usual_settings, "", type, script))
        return;
    if (type->kind == TYPE_LIST) {
        call_usual_value(NULL, type->item, item);
        snprintf(script, MAX_SCRIPT, "[%.400s]", item);
    } else if (type->kind == TYPE_HANDLE) {
        snprintf(script, MAX_SCRIPT, "%s",
                 fixture_script(type->name) != NULL ? type->name : maker_of(type));
    } else {
        snprintf(script, MAX_SCRIPT, "%s", by_kind[type->kind]);
    }
}

static void choose_value(const api_variable *param, const char *settings, char script[MAX_SCRIPT])
{
    const api_type *type = param->type;
    if (find_by_name(settings, param->name, type, script))
        return;
    if (param->fallback != NULL && type->kind != TYPE_ENUM) {
        bool is_one_for_many = type->kind == TYPE_LIST && strchr("[N", *param->fallback) == NULL;
        snprintf(script, MAX_SCRIPT, is_one_for_many ? "[%s]" : "%s", param->fallback);
    } else if (param->fallback != NULL && strcmp(type->name, "tag") != 0) {
        strcpy(script, "0");
    } else if (param->may_be_absent && strcmp(type->name, "tensor") == 0) {
        strcpy(script, "None");
    } else if (find_by_name(usual_settings, param->name, type, script) ||
               !find_by_name(settings, "", type, script)) {
        call_usual_value(param->name, type, script);
    }
}

static void compose(const api_function *function, const char *settings, scripted_call *call)
{
    char unused[MAX_SCRIPT];
    call->function = function;
    for (size_t i = 0; i < function->param_count; i++)
        choose_value(&function->params[i], settings, call->arguments[i]);
    call->leaves_handles = find_setting(settings, "leaves_handles", unused);
    strcpy(call->first, "0");
    strcpy(call->then, "0");
    find_setting(settings, "first", call->first);
    find_setting(settings, "then", call->then);
}

/* Some operators need an `out` just like what their plain form returns. */
static bool use_plain_result(scripted_call *call)
{
    const api_function *function = call->function;
    const char *suffix = strstr(function->name, "_out");
    if (suffix == NULL)
        return false;
    char name[128];
    snprintf(name, sizeof name, "%.*s%s", (int)(suffix - function->name), function->name,
             suffix + strlen("_out"));
    scripted_call plain = *call;
    plain.function = api_find(name);
    size_t last = function->param_count - 1;
    return plain.function != NULL && plain.function->param_count == last &&
           plain.function->result == function->params[last].type &&
           snprintf(call->arguments[last], MAX_SCRIPT, "%s", call_text(&plain)) < MAX_SCRIPT / 2;
}

/* False if it changes nothing. */
static bool vary(scripted_call *call, const char *settings)
{
    if (strcmp(settings, "plain") == 0)
        return use_plain_result(call);
    bool changes = *settings == '\0';
    for (size_t i = 0; i < call->function->param_count; i++) {
        const api_variable *param = &call->function->params[i];
        changes |= find_by_name(settings, param->name, param->type, call->arguments[i]);
    }
    return changes;
}

const char *call_text(const scripted_call *call)
{
    static char text[MAX_PARAMS * (MAX_SCRIPT + 2) + MAX_SCRIPT];
    char *end = stpcpy(stpcpy(text, call->function->name), "(");
    size_t first = api_takes_scope(call->function) && strcmp(call->arguments[0], "s") == 0;
    for (size_t i = first; i < call->function->param_count; i++)
        end = stpcpy(stpcpy(end, i > first ? ", " : ""), call->arguments[i]);
    stpcpy(end, ")");
    return text;
}

bool call_prepare(tch_scope *s, const scripted_call *call, datum *arguments)
{
    const api_function *function = call->function;
    script_evaluate(call->first, NULL);
    for (size_t i = 0; i < function->param_count; i++)
        arguments[i] = script_evaluate(call->arguments[i], function->params[i].type);
    if (tch_scope_status(s) == TCH_OK)
        return true;
    step_note(tch_scope_message(s));
    /* In a failed scope, it only gives back what it was lent. */
    call_finish(s, call, api_call(function, arguments));
    return false;
}

typedef struct {
    const api_function *function;
    datum *arguments;
    datum result;
    bool is_for_backward, is_in_backward;
} deferred_call;

static bool call_in_pass(tch_scope *s, tch_autograd_context *self, tch_tensors given,
                         tch_tensor **results, void *context)
{
    deferred_call *call = context;
    *results = tch_neg(s, given.data[0]);
    if (call->is_for_backward == call->is_in_backward) {
        call->arguments[1].address = self;
        inject_resume();
        call->result = api_call(call->function, call->arguments);
        inject_pause();
    }
    call->is_in_backward = true;
    return true;
}

/* An autograd context lives only inside a callback. */
datum call_make(const scripted_call *call, datum *arguments)
{
    const api_function *function = call->function;
    if (function->param_count < 2 || strcmp(call->arguments[1], "autograd_context") != 0) {
        inject_resume();
        datum result = api_call(function, arguments);
        inject_pause();
        return result;
    }
    deferred_call deferred = {function, arguments,
                              .is_for_backward = matches_any("*_saved *_grad", function->name)};
    TCH_SCOPE(s, NULL);
    tch_tensor *x = tch_ones(s, TCH_INTS(1));
    tch_tensor_set_requires_grad(s, x, true);
    tch_autograd_function *f =
        tch_autograd_function_new(s, "f", 1, call_in_pass, call_in_pass, &deferred, NULL);
    if (tch_backward(s, tch_autograd_apply(s, f, TCH_TENSORS(x)).data[0]) != TCH_OK)
        step_note(tch_scope_message(s));
    return deferred.result;
}

void call_check_failed(const api_function *function, datum result, tch_status status)
{
    const api_type *type = function->result;
    bool says_so = result.integer == 0;
    if (strcmp(type->name, "status") == 0)
        says_so = result.small == (int)status;
    else if (strcmp(function->name, "pointer_memchr") == 0)
        says_so = result.integer == -1;
    else if (type->kind == TYPE_SCOPE)
        says_so = tch_scope_status(result.address) != TCH_OK;
    else if (type->kind == TYPE_REAL)
        says_so = isnan(result.real);
    else if (type->kind == TYPE_LIST)
        says_so = result.list.count == 0 && result.list.data[TCH_FAILED_LIST_ITEMS - 1] == 0;
    if (!says_so)
        step_fail("fails, but its result does not say so");
}

void call_finish(tch_scope *s, const scripted_call *call, datum result)
{
    tch_scope_clear_error(s);
    if (call->function->result->kind == TYPE_SCOPE)
        tch_scope_close(result.address);
    if (result.address != NULL) {
        script_define("it", result);
        script_evaluate(call->then, NULL);
    }
    tch_scope_clear_error(s);
}

void call_use(tch_scope *s, const api_type *type, datum value)
{
    for (size_t i = 0; type->kind == TYPE_LIST && type->item->kind == TYPE_HANDLE &&
                       i < value.list.count && i < 4;
         i++)
        call_use(s, type->item, (datum){.address = ((void *const *)value.list.data)[i]});
    if (type->kind != TYPE_HANDLE || value.address == NULL)
        return;
    script_define("it", value);
    for (const recipe *use = uses; use->names != NULL; use++) {
        if (matches_any(use->names, type->name))
            script_evaluate(use->settings, NULL);
        tch_scope_clear_error(s);
    }
}

/* A step. What this libtorch lacks is as valid as it can be. */
static bool is_accepted(const scripted_call *call)
{
    tch_scope *s = step_open_scope();
    datum arguments[MAX_PARAMS];
    bool works = call_prepare(s, call, arguments);
    if (works) {
        datum result = call_make(call, arguments);
        works = tch_scope_status(s) == TCH_OK ||
                strstr(tch_scope_message(s), "has no operator") != NULL;
        if (!works)
            step_note(tch_scope_message(s));
        call_finish(s, call, result);
    }
    step_close_scope(s, call->leaves_handles);
    return works;
}

bool call_find_valid(const api_function *function, item_notes *notes, scripted_call *call)
{
    const char *first = NULL;
    size_t choice = 0;
    for (const recipe *row = recipes; row->names != NULL; row++) {
        if (!matches_any(row->names, function->name))
            continue;
        first = first != NULL ? first : row->settings;
        for (const char *const *variation = variations; *variation != NULL; variation++) {
            compose(function, row->settings, call);
            if (!vary(call, *variation))
                continue;
            choice++;
            if (step_begin("%s", call_text(call)) && is_accepted(call))
                notes->choice = choice;
            if (notes->choice == choice)
                return true;
        }
    }
    compose(function, first != NULL ? first : "", call);
    return false;
}
