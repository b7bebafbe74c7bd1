#include "classtype/function.h"

enum {
    MAX_PARAMS = 256
};

bool function_run(tch_scope *s, bridge_function *function, const bridge_value *self,
                  const call_arguments *given, bridge_value *result)
{
    bridge_param params[MAX_PARAMS];
    const bridge_value *arranged[MAX_PARAMS];
    size_t count = MAX_PARAMS;
    size_t bound = self != NULL;
    arranged[0] = self;
    return arguments_check(s, given) &&
           bridge_function_params(&s->context, function, params, &count) &&
           scope_require(s, count >= bound, TCH_ERR_TYPE,
                         "the method has no parameter for its object") &&
           arguments_arrange(s, given, params + bound, count - bound, arranged + bound) &&
           bridge_function_call(&s->context, function, arranged, result);
}

bridge_function *method_find(tch_scope *s, const bridge_value *object, const char *name)
{
    if (!scope_check_pointer(s, name, "method"))
        return NULL;
    bridge_function *method = bridge_method_find(object, name);
    if (method == NULL)
        scope_fail(s, TCH_ERR_ARGUMENT, "%s has no method '%s'", value_type_name(s, object), name);
    return method;
}
