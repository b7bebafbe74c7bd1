/* Functions and operators that are written in C. */
#include <stdio.h>

#include "classtype/function.h"
#include "ops/lookup.h"
#include "runtime/modes.h"
#include "scope/callback.h"

static void call_user(tch_scope *temporary, const closure *c, bridge_invocation *invocation)
{
    tch_values arguments = value_adopt_all(temporary, invocation->arguments, invocation->count);
    if (!scope_ok(temporary))
        return;
    size_t bound = invocation->has_self;
    tch_value *result = tch_value_none();
    bool returned = ((tch_function_callback)c->function)(
        temporary, bound ? arguments.data[0] : tch_value_none(),
        (tch_values){arguments.data + bound, arguments.count - bound}, &result, c->context);
    if (callback_succeeded(temporary, returned, invocation->name) &&
        scope_check_handle(temporary, result, HANDLE_VALUE, "*result"))
        bridge_value_copy(&result->box.value, &invocation->result);
}

bool function_end_invocation(tch_scope *temporary, bridge_invocation *invocation)
{
    if (!scope_ok(temporary) && temporary->parent == NULL)
        snprintf(invocation->reason, sizeof invocation->reason, "%s", tch_scope_message(temporary));
    return callback_end(temporary);
}

static bool invoke(void *owner, bridge_invocation *invocation)
{
    tch_scope *temporary = callback_begin(scope_open_in_callback());
    if (scope_ok(temporary))
        call_user(temporary, owner, invocation);
    return function_end_invocation(temporary, invocation);
}

void function_release_owner(void *owner)
{
    handle_release(owner);
}

/* Releases the closure unless there is a schema to go with it. */
static bool check_schema(tch_scope *s, closure *c, const char *schema)
{
    if (c != NULL && scope_check_pointer(s, schema, "schema"))
        return true;
    handle_release(c);
    return false;
}

tch_function *tch_function_new(tch_scope *s, const char *schema, tch_function_callback callback,
                               void *context, tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    bridge_type function;
    if (!check_schema(s, c, schema) ||
        !bridge_function_new(&s->context, schema,
                             (bridge_callback){invoke, function_release_owner, c}, &function))
        return NULL;
    return type_adopt_as(s, &function_class, &function);
}

tch_status tch_operator_register(tch_scope *s, const char *schema, tch_function_callback callback,
                                 void *context, tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    if (check_schema(s, c, schema) &&
        bridge_operator_register(&s->context, schema,
                                 (bridge_callback){invoke, function_release_owner, c}))
        op_lookup_invalidate();
    return scope_outcome(s);
}
