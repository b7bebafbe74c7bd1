#include "classtype/function.h"

enum {
    MAX_PARAMS = 256
};

static const char *describe(tch_scope *s, const void *object)
{
    return tch_function_schema(s, object);
}

const handle_class function_class = {.kind = HANDLE_FUNCTION,
                                     .finalize = type_finalize,
                                     .equals = type_equals,
                                     .hash = type_hash,
                                     .describe = describe};

static bridge_function *impl_of(const tch_function *f)
{
    return bridge_function_in(&f->as_type.impl);
}

/* `self` is NULL for a plain function. */
static tch_value *run(tch_scope *s, bridge_function *function, const bridge_value *self,
                      const call_arguments *given, bool with_hooks)
{
    bridge_param params[MAX_PARAMS];
    const bridge_value *arranged[MAX_PARAMS];
    size_t count = MAX_PARAMS;
    size_t bound = self != NULL;
    bridge_value result;
    arranged[0] = self;
    bool worked = arguments_check(s, given) &&
                  bridge_function_params(&s->context, function, params, &count) &&
                  scope_require(s, count >= bound, TCH_ERR_TYPE,
                                "the method has no parameter for its object") &&
                  arguments_arrange(s, given, params + bound, count - bound, arranged + bound) &&
                  bridge_function_call(&s->context, function, arranged, with_hooks, &result);
    return worked ? value_adopt(s, &result) : NULL;
}

tch_value *method_call(tch_scope *s, const bridge_value *object, const char *name,
                       const call_arguments *given)
{
    if (!scope_check_pointer(s, name, "method"))
        return NULL;
    bridge_function *method = bridge_method_find(object, name);
    if (!scope_require(s, method != NULL, TCH_ERR_ARGUMENT, "%s has no method '%s'",
                       value_type_name(s, object), name))
        return NULL;
    return run(s, method, object, given, strcmp(name, "forward") == 0);
}

#define function_enter(s, f) (scope_enter(s) && function_check(s, f, "f"))

tch_value *tch_function_call(tch_scope *s, tch_function *f, tch_values arguments)
{
    return function_enter(s, f)
               ? run(s, impl_of(f), NULL, &(call_arguments){.values = arguments}, false)
               : NULL;
}

tch_value *tch_function_call_with(tch_scope *s, tch_function *f, tch_values arguments,
                                  tch_strings keywords)
{
    return function_enter(s, f)
               ? run(s, impl_of(f), NULL, &(call_arguments){arguments, keywords}, false)
               : NULL;
}

tch_function *tch_function_compile(tch_scope *s, const char *source, const char *name)
{
    bridge_type function;
    if (!scope_enter(s) || !scope_check_pointer(s, source, "source") ||
        !scope_check_pointer(s, name, "name"))
        return NULL;
    return bridge_function_compile(&s->context, source, name, &function)
               ? type_adopt_as(s, &function_class, &function)
               : NULL;
}

const char *tch_function_name(const tch_function *f)
{
    return handle_is(f, HANDLE_FUNCTION) ? bridge_function_name(impl_of(f)) : NULL;
}

const char *tch_function_schema(tch_scope *s, const tch_function *f)
{
    return function_enter(s, f) ? bridge_function_schema(&s->context, impl_of(f)) : NULL;
}

tch_strings tch_function_param_names(tch_scope *s, const tch_function *f)
{
    bridge_param params[MAX_PARAMS];
    size_t count = MAX_PARAMS;
    if (!function_enter(s, f) || !bridge_function_params(&s->context, impl_of(f), params, &count))
        return FAILED_LIST(tch_strings);
    const char **names = scope_reserve(s, count, sizeof *names);
    for (size_t i = 0; names != NULL && i < count; i++)
        names[i] = scope_copy_text(s, params[i].name);
    return scope_ok(s) ? (tch_strings){names, count} : FAILED_LIST(tch_strings);
}

tch_types tch_function_param_types(tch_scope *s, const tch_function *f)
{
    bridge_types types;
    return function_enter(s, f) && bridge_function_param_types(&s->context, impl_of(f), &types)
               ? type_adopt_all(s, types)
               : FAILED_LIST(tch_types);
}

const tch_type *tch_function_result_type(tch_scope *s, const tch_function *f)
{
    bridge_type type;
    return function_enter(s, f) && bridge_function_result_type(&s->context, impl_of(f), &type)
               ? type_adopt(s, &type)
               : NULL;
}

const tch_type *tch_function_type(tch_scope *s, const tch_function *f)
{
    return function_enter(s, f) ? type_copy_as(s, &type_class, &f->as_type) : NULL;
}
