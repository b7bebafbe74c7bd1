/* The function handle, and calling TorchScript's functions and methods. */
#ifndef CLASSTYPE_FUNCTION_H
#define CLASSTYPE_FUNCTION_H

#include <torchc/function.h>

#include "bridge/function.h"
#include "typeptr/type.h"
#include "value/arguments.h"

struct tch_function {
    tch_type as_type;
};

extern const handle_class function_class;

/* Checks the name and the arguments. A call of "forward" runs its hooks too. */
tch_value *method_call(tch_scope *s, const bridge_value *object, const char *name,
                       const call_arguments *given);

#define function_check(s, f, name) scope_check_handle(s, f, HANDLE_FUNCTION, name)

/* For a bridge_callback whose owner is a handle. The first closes the scope from
 * scope_open_in_callback(), and returns what `invoke` should. */
bool function_end_invocation(tch_scope *temporary, bridge_invocation *invocation);
void function_release_owner(void *owner);

#endif
