/* TorchScript's functions and methods. */
#ifndef BRIDGE_FUNCTION_H
#define BRIDGE_FUNCTION_H

#include "bridge/operator.h"

TCH_BEGIN_DECLS

/* A torch::jit::Function. It belongs to a compilation unit, which the caller must keep alive. */
typedef struct bridge_function bridge_function;

/* NULL, and no failure, if the object's class has no such method. */
bridge_function *bridge_method_find(const bridge_value *object, const char *name);

/* Fills in only `name` and `has_default`, of at most `*count` parameters, and sets that count. */
bool bridge_function_params(bridge_context *context, bridge_function *function,
                            bridge_param *params, size_t *count);

/* One argument for each parameter, or NULL for its default. Converts them, or says why not. */
bool bridge_function_call(bridge_context *context, bridge_function *function,
                          const bridge_value *const *arguments, bridge_value *result);

TCH_END_DECLS

#endif
