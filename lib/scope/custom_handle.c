/* Handles for users' objects. */
#include <torchc/handle_custom.h>

#include "scope/scope.h"

typedef struct {
    handle_header header;
    const char *kind;
    void *context;
    tch_destructor destructor;
} custom_handle;

static void finalize(void *object)
{
    custom_handle *h = object;
    if (h->destructor != NULL)
        h->destructor(h->context);
}

static const char *kind_name(const void *object)
{
    return ((const custom_handle *)object)->kind;
}

static const handle_class custom_class = {
    .kind = HANDLE_CUSTOM, .finalize = finalize, .kind_name = kind_name};

void *tch_handle_new(tch_scope *s, const char *kind, void *context, tch_destructor destructor)
{
    custom_handle *h = NULL;
    if (scope_enter(s) && scope_check_pointer(s, kind, "kind") &&
        scope_check_pointer(s, context, "context"))
        h = scope_allocate_handle(s, &custom_class, sizeof *h);
    if (h == NULL) {
        finalize(&(custom_handle){.context = context, .destructor = destructor});
        return NULL;
    }
    h->kind = kind;
    h->context = context;
    h->destructor = destructor;
    return scope_adopt(s, h);
}

void *tch_handle_context(const void *handle, const char *kind)
{
    const custom_handle *h = handle;
    return handle_is(h, HANDLE_CUSTOM) && kind != NULL && strcmp(h->kind, kind) == 0 ? h->context
                                                                                     : NULL;
}
