#include "value/arguments.h"

bool arguments_check(tch_scope *s, const call_arguments *given)
{
    if (!scope_check_handles(s, given->values, HANDLE_VALUE, "arguments") ||
        !scope_check_strings(s, given->keywords, "keywords"))
        return false;
    return scope_require(s, given->keywords.count <= given->values.count, TCH_ERR_RANGE,
                         "there are %zu keywords for %zu arguments", given->keywords.count,
                         given->values.count);
}

#define REFUSE(s, ...) ((s) != NULL && scope_fail(s, TCH_ERR_ARGUMENT, __VA_ARGS__))

bool arguments_arrange(tch_scope *s, const call_arguments *given, const bridge_param *params,
                       size_t param_count, const bridge_value **arranged)
{
    size_t positional = given->values.count - given->keywords.count;
    if (positional > param_count)
        return REFUSE(s, "there are %zu arguments, but at most %zu are taken", given->values.count,
                      param_count);
    for (size_t i = 0; i < param_count; i++)
        arranged[i] = i < positional ? &given->values.data[i]->box.value : NULL;

    for (size_t k = 0; k < given->keywords.count; k++) {
        const char *keyword = given->keywords.data[k];
        size_t i = 0;
        while (i < param_count && strcmp(params[i].name, keyword) != 0)
            i++;
        if (i == param_count)
            return REFUSE(s, "there is no argument named '%s'", keyword);
        if (arranged[i] != NULL)
            return REFUSE(s, "argument '%s' is given twice", keyword);
        arranged[i] = &given->values.data[positional + k]->box.value;
    }
    for (size_t i = 0; i < param_count; i++) {
        if (arranged[i] == NULL && !params[i].has_default)
            return REFUSE(s, "argument '%s' is missing", params[i].name);
    }
    return true;
}
