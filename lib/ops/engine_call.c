#include "ops/engine_call.h"

#include "runtime/modes.h"

tch_scope *engine_call_begin(void)
{
    tch_scope *s = callback_begin(scope_open_in_callback());
    scope_enter_as(s, s->parent != NULL ? s->parent->function : "tch_backward");
    return s;
}

void engine_call_follow_device(tch_scope *s, bridge_tensors grads)
{
    for (size_t i = 0; i < grads.count && scope_ok(s) && s->parent == NULL; i++) {
        bridge_tensor_info info;
        if (grads.data[i] != NULL && bridge_tensor_describe(&s->context, grads.data[i], &info)) {
            s->context.device = info.device;
            return;
        }
    }
}

void engine_call_end(tch_scope *temporary, bridge_outcome *outcome)
{
    outcome->status = temporary->status;
    /* A parent scope has the error already, and reading it here would keep it from the log. */
    if (!scope_ok(temporary) && temporary->parent == NULL)
        outcome->message = strdup(tch_scope_message(temporary));
    callback_end(temporary);
}

tch_tensors engine_call_borrow(tch_scope *s, bridge_tensors tensors)
{
    bridge_tensor **impls =
        scope_ok(s) ? scope_copy(s, tensors.data, tensors.count, sizeof(void *)) : NULL;
    if (impls == NULL)
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < tensors.count; i++)
        bridge_tensor_retain(impls[i]);
    return tensor_adopt_all(s, impls, tensors.count);
}

void engine_call_release(void *handle)
{
    handle_release(handle);
}
