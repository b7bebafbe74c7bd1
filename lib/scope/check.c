/* Checks of arguments that every module needs. */
#include <stdio.h>

#include "scope/scope.h"

/* A list of this many one-byte items would not fit in memory: the count is garbage or negative. */
#define MAX_LIST_COUNT ((size_t)1 << 40)

void scope_refuse_handle(tch_scope *s, const void *handle, handle_kind wanted, const char *name)
{
    if (!scope_check_pointer(s, handle, name))
        return;
    handle_kind kind = handle_kind_of(handle);
    if (kind == HANDLE_KIND_COUNT)
        scope_fail(s, TCH_ERR_TYPE,
                   "argument '%s' must be a handle of kind %s, but is not a live handle", name,
                   handle_kind_name(wanted));
    else
        scope_fail(s, TCH_ERR_TYPE, "argument '%s' must be a handle of kind %s, not %s", name,
                   handle_kind_name(wanted), tch_handle_kind(handle));
}

bool scope_check_items(tch_scope *s, const void *data, size_t count, const char *name)
{
    return scope_require(s, count != SIZE_MAX, TCH_ERR_ARGUMENT, "argument '%s' cannot be absent",
                         name) &&
           scope_require(s, count < MAX_LIST_COUNT, TCH_ERR_RANGE,
                         "argument '%s' claims to have %zu items", name, count) &&
           scope_require(s, data != NULL || count == 0, TCH_ERR_ARGUMENT,
                         "argument '%s' has %zu items but its data is NULL", name, count);
}

bool scope_check_handle_items(tch_scope *s, const void *data, size_t count, handle_kind kind,
                              const char *name)
{
    if (!scope_check_items(s, data, count, name))
        return false;
    for (size_t i = 0; i < count; i++) {
        const void *item = ((const void *const *)data)[i];
        if (!handle_is(item, kind)) {
            char place[128];
            snprintf(place, sizeof place, "%s[%zu]", name, i);
            scope_refuse_handle(s, item, kind, place);
            return false;
        }
    }
    return true;
}

bool scope_read_options(tch_scope *s, void *out, const void *given)
{
    char reason[OPTIONS_REASON_SIZE];
    tch_status status = options_read(out, given, reason);
    return scope_require(s, status == TCH_OK, status, "%s", reason);
}

bool scope_check_strings(tch_scope *s, tch_strings list, const char *name)
{
    if (!scope_check_list(s, list, name))
        return false;
    for (size_t i = 0; i < list.count; i++) {
        if (!scope_require(s, list.data[i] != NULL, TCH_ERR_ARGUMENT, "argument '%s[%zu]' is NULL",
                           name, i))
            return false;
    }
    return true;
}
