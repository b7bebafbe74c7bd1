/* Calling TorchScript's functions and methods. */
#ifndef CLASSTYPE_FUNCTION_H
#define CLASSTYPE_FUNCTION_H

#include "bridge/function.h"
#include "value/arguments.h"

/* `self` is NULL for a plain function. The arguments are checked here. */
bool function_run(tch_scope *s, bridge_function *function, const bridge_value *self,
                  const call_arguments *given, bridge_value *result);

/* NULL after failing. */
bridge_function *method_find(tch_scope *s, const bridge_value *object, const char *name);

#endif
