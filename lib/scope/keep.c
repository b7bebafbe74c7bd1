/* Adding and removing the owners of a handle. */
#include "scope/internal.h"

/* Unlike scope_enter, this also admits a scope that has failed. */
static bool enter_with_handle(tch_scope *s, const char *function, const void *handle,
                              const char *name)
{
    if (!scope_is_usable(s))
        return false;
    scope_enter_as(s, function);
    return scope_check_pointer(s, handle, name) &&
           scope_require(s, handle_is_ownable(handle), TCH_ERR_TYPE,
                         "argument '%s' is not a live handle that can be owned", name);
}

/* Results lie in a plain array until someone needs to look one up. Each moves only once. */
static bool index_results(tch_scope *s)
{
    for (; s->result_count > 0; s->result_count--) {
        hold *held = hold_set_insert(&s->holds, s->results[s->result_count - 1]);
        if (!scope_check_memory(s, held))
            return false;
        held->count++;
        held->as_results++;
    }
    return true;
}

static void *add_hold(tch_scope *s, void *handle, bool may_take_over_result)
{
    hold *held = hold_set_insert(&s->holds, handle);
    if (!scope_check_memory(s, held))
        return NULL;
    if (may_take_over_result && held->as_results > 0) {
        held->as_results--;
        return handle;
    }
    held->count++;
    return handle_retain(handle);
}

void *tch_keep(tch_scope *owner, void *handle)
{
    return enter_with_handle(owner, __func__, handle, "handle") ? add_hold(owner, handle, false)
                                                                : NULL;
}

void tch_drop(tch_scope *owner, void *handle)
{
    if (!enter_with_handle(owner, __func__, handle, "handle") || !index_results(owner))
        return;
    hold *held = hold_set_find(&owner->holds, handle);
    if (scope_require(owner, held != NULL, TCH_ERR_ARGUMENT, "the scope does not own this %s",
                      tch_handle_kind(handle)))
        hold_set_release_one(&owner->holds, held);
}

void *tch_replace(tch_scope *owner, void *old, void *replacement)
{
    if (!enter_with_handle(owner, __func__, replacement, "replacement") || !index_results(owner))
        return NULL;
    hold *held = hold_set_find(&owner->holds, old);
    bool owns_old = held != NULL;
    /* Without this, taking over the only reference and then dropping it would free the handle. */
    if (owns_old && old == replacement && held->count == 1)
        return replacement;
    if (add_hold(owner, replacement, true) == NULL)
        return NULL;
    if (owns_old)
        hold_set_release_one(&owner->holds, hold_set_find(&owner->holds, old));
    return replacement;
}

void *tch_retain(void *handle)
{
    if (!handle_is_ownable(handle))
        return NULL;
    handle_give_to_user(handle_retain(handle));
    return handle;
}

bool tch_release(void *handle)
{
    if (handle_is_ownable(handle) && handle_take_from_user(handle))
        return handle_release(handle);
    if (handle != NULL)
        log_message(TCH_LOG_WARNING,
                    "tch_release: ignored, because there is no tch_retain to undo");
    return false;
}

const char *tch_handle_str(tch_scope *s, const void *handle)
{
    if (!enter_with_handle(s, __func__, handle, "handle") || !scope_ok(s))
        return NULL;
    const handle_class *type = ((const handle_header *)handle)->type;
    return type->describe != NULL ? type->describe(s, handle)
                                  : scope_printf(s, "<%s at %p>", tch_handle_kind(handle), handle);
}
