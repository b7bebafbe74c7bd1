/* TorchScript's functions and methods, and C callbacks that stand in for them. */
#ifndef BRIDGE_FUNCTION_H
#define BRIDGE_FUNCTION_H

#include "bridge/operator.h"
#include "bridge/type.h"

TCH_BEGIN_DECLS

/* A torch::jit::Function. The object or the type that it came from keeps it alive. */
typedef struct bridge_function bridge_function;

typedef struct {
    const char *name;
    bridge_value *arguments; /* for the callee to take over; what it leaves is cleared */
    size_t count;
    bool has_self;
    bridge_value result;
    char reason[512]; /* of a failure, if there was no context to report it to */
} bridge_invocation;

/* Whatever takes one calls `release(owner)` exactly once, even on failure. */
typedef struct {
    bool (*invoke)(void *owner, bridge_invocation *invocation);
    void (*release)(void *owner);
    void *owner;
} bridge_callback;

bool bridge_function_new(bridge_context *context, const char *schema, bridge_callback callback,
                         bridge_type *function);

/* A parameter of bridge_method_new. */
typedef struct {
    const char *name;
    const bridge_value *example; /* any value of its type */
    bool has_default;            /* if true, the example is the default */
} bridge_example_param;

/* Like bridge_function_new for a function of `self` and these, which may have any names. */
bool bridge_method_new(bridge_context *context, const char *name,
                       const bridge_example_param *params, size_t count,
                       const bridge_value *example_result, bridge_callback callback,
                       bridge_type *function);

bool bridge_function_compile(bridge_context *context, const char *source, const char *name,
                             bridge_type *function);
bool bridge_operator_register(bridge_context *context, const char *schema,
                              bridge_callback callback);

bridge_function *bridge_function_in(const bridge_type *type);

/* NULL, and no failure, if the object's class has no such method. */
bridge_function *bridge_method_find(const bridge_value *object, const char *name);

const char *bridge_function_name(bridge_function *function);
const char *bridge_function_schema(bridge_context *context, bridge_function *function);

/* Fills in only `name` and `has_default`, of at most `*count` parameters, and sets that count. */
bool bridge_function_params(bridge_context *context, bridge_function *function,
                            bridge_param *params, size_t *count);
bool bridge_function_param_types(bridge_context *context, bridge_function *function,
                                 bridge_types *types);
bool bridge_function_result_type(bridge_context *context, bridge_function *function,
                                 bridge_type *type);

/* One argument for each parameter, or NULL for its default. Converts them, or says why not.
 * `with_hooks` runs the forward hooks of the first argument's class too. */
bool bridge_function_call(bridge_context *context, bridge_function *function,
                          const bridge_value *const *arguments, bool with_hooks,
                          bridge_value *result);

TCH_END_DECLS

#endif
