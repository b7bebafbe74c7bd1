#include "scope/callback.h"

#include "backend/network.h"
#include "scope/internal.h"

static void finalize(void *object)
{
    closure *c = object;
    if (c->destructor != NULL)
        c->destructor(c->context);
}

static const handle_class closure_class = {.kind = HANDLE_CLOSURE, .finalize = finalize};

closure *closure_new_as(tch_scope *s, const char *caller, any_function function, void *context,
                        tch_destructor destructor)
{
    closure *c = NULL;
    if (scope_enter_as(s, caller) && scope_check_pointer(s, function, "callback"))
        c = scope_allocate_handle(s, &closure_class, sizeof *c);
    if (c == NULL) {
        finalize(&(closure){.context = context, .destructor = destructor});
        return NULL;
    }
    c->function = function;
    c->context = context;
    c->destructor = destructor;
    return c;
}

tch_scope *callback_begin(tch_scope *temporary)
{
    if (scope_is_usable(temporary))
        temporary->is_lent = true;
    if (!backend_allows_callback() && scope_ok(temporary))
        scope_fail(temporary, TCH_ERR_UNSUPPORTED, "this cannot be recorded for a plan");
    return temporary;
}

bool callback_succeeded(tch_scope *temporary, bool returned, const char *what)
{
    const char *caller = temporary->parent != NULL ? temporary->parent->function : "callback";
    return scope_enter_as(temporary, caller) &&
           scope_require(temporary, returned, TCH_ERR_TORCH,
                         "the callback of %s failed, and gave no reason", what);
}

bool callback_end(tch_scope *temporary)
{
    if (scope_is_usable(temporary))
        temporary->is_lent = false;
    return tch_scope_close(temporary) == TCH_OK;
}
