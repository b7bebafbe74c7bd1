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
                   handle_kind_name(wanted), handle_kind_name(kind));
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

static size_t size_member(const void *options)
{
    return *(const size_t *)options;
}

bool scope_read_options(tch_scope *s, void *out, const void *given)
{
    if (given == NULL)
        return true;
    size_t ours = size_member(out);
    size_t theirs = size_member(given);
    if (!scope_require(s, theirs > sizeof(size_t) && theirs % sizeof(size_t) == 0, TCH_ERR_ARGUMENT,
                       "the options have size %zu: start from their TCH_..._OPTIONS_INIT value",
                       theirs) ||
        !scope_require(s, theirs <= ours, TCH_ERR_UNSUPPORTED,
                       "the options have size %zu, but this torchc knows only %zu bytes of them",
                       theirs, ours))
        return false;
    memcpy((size_t *)out + 1, (const size_t *)given + 1, theirs - sizeof(size_t));
    return true;
}

void options_init(void *options, size_t size, const void *defaults)
{
    if (options == NULL || size < sizeof(size_t))
        return;
    size_t known = size < size_member(defaults) ? size : size_member(defaults);
    memset(options, 0, size);
    memcpy(options, defaults, known);
    *(size_t *)options = size;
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
