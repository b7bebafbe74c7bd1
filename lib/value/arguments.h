/* Positional and keyword arguments, as operators, functions and methods take them. */
#ifndef VALUE_ARGUMENTS_H
#define VALUE_ARGUMENTS_H

#include "bridge/operator.h"
#include "value/value.h"

typedef struct {
    tch_values values;
    tch_strings keywords; /* name the last of the values */
} call_arguments;

bool arguments_check(tch_scope *s, const call_arguments *given);

/* Puts each argument at its parameter's position, and NULL where there is none. If they do not
 * match it returns false, and tells the scope why unless that is NULL. */
bool arguments_arrange(tch_scope *s, const call_arguments *given, const bridge_param *params,
                       size_t param_count, const bridge_value **arranged);

#endif
