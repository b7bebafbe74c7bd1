/* The modes that a scope carries. The backend applies them around each call. */
#include "scope/scope.h"

tch_status tch_scope_set_grad(tch_scope *s, bool enabled)
{
    if (scope_enter(s))
        s->context.grad = enabled;
    return scope_outcome(s);
}

bool tch_scope_grad(const tch_scope *s)
{
    return handle_is(s, HANDLE_SCOPE) && s->context.grad && !s->context.inference;
}

tch_status tch_scope_set_inference(tch_scope *s, bool enabled)
{
    if (scope_enter(s))
        s->context.inference = enabled;
    return scope_outcome(s);
}

bool tch_scope_inference(const tch_scope *s)
{
    return handle_is(s, HANDLE_SCOPE) && s->context.inference;
}

tch_status tch_scope_set_threads(tch_scope *s, int count)
{
    if (scope_enter(s) &&
        scope_require(s, count >= 0 && count <= TCH_MAX_THREADS, TCH_ERR_RANGE,
                      "argument 'count' must be from 0 to %d, not %d", TCH_MAX_THREADS, count))
        s->context.threads = count;
    return scope_outcome(s);
}

int tch_scope_threads(tch_scope *s)
{
    return scope_enter(s) ? bridge_thread_count(&s->context) : 0;
}

tch_status tch_scope_set_loop_limit(tch_scope *s, uint32_t rounds)
{
    if (scope_enter(s))
        s->context.loop_limit = rounds;
    return scope_outcome(s);
}
