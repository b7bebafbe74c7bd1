/* Resizing, freeing and giving away a pointer's memory. */
#include "pointer/pointer.h"

static bool check_no_tensor(tch_scope *s, const tch_pointer *p)
{
    return scope_require(s, p->memory == NULL || p->memory->tensors == 0, TCH_ERR_ARGUMENT,
                         "a tensor still uses the memory");
}

static bool check_not_disowned(tch_scope *s, const tch_pointer *p)
{
    return scope_require(s, p->memory == NULL || !p->memory->is_disowned, TCH_ERR_ARGUMENT,
                         "the memory has been disowned");
}

tch_status tch_pointer_set_null(tch_scope *s, tch_pointer *p)
{
    if (!pointer_enter(s, p))
        return scope_outcome(s);
    buffer *memory = p->memory;
    p->memory = NULL;
    buffer_release(memory);
    return TCH_OK;
}

tch_status tch_pointer_resize(tch_scope *s, tch_pointer *p, size_t count)
{
    size_t bytes = 0;
    if (!pointer_enter(s, p) || !check_no_tensor(s, p) || !check_not_disowned(s, p) ||
        !buffer_bytes_for(s, p->element, count, &bytes) ||
        !scope_require(s, !tch_pointer_is_null(p) && p->memory->home != BUFFER_WRAPPED,
                       TCH_ERR_ARGUMENT, "only memory that the library allocated can be resized"))
        return scope_outcome(s);
    size_t position = pointer_bounds_of(p).position;
    if (buffer_resize(s, p->memory, bytes))
        p->bounds = (pointer_bounds){position < count ? position : count, count, count};
    return s->status;
}

tch_status tch_pointer_deallocate(tch_scope *s, tch_pointer *p)
{
    if (pointer_enter(s, p) && check_no_tensor(s, p) && check_not_disowned(s, p) &&
        p->memory != NULL)
        buffer_empty(p->memory);
    return scope_outcome(s);
}

static void release_disowned(void *data, void *memory)
{
    (void)data;
    buffer_release(memory);
}

tch_status tch_pointer_disown(tch_scope *s, tch_pointer *p, tch_deallocator *deallocator,
                              void **context)
{
    if (deallocator != NULL)
        *deallocator = NULL;
    if (!pointer_enter(s, p) || !scope_check_pointer(s, deallocator, "deallocator") ||
        !scope_check_pointer(s, context, "context") || !check_no_tensor(s, p) ||
        !check_not_disowned(s, p) || tch_pointer_is_null(p))
        return scope_outcome(s);
    buffer *memory = p->memory;
    memory->is_disowned = memory->home != BUFFER_WRAPPED;
    *deallocator = memory->is_disowned ? release_disowned : memory->deallocator;
    *context = memory->is_disowned ? buffer_retain(memory) : memory->context;
    memory->deallocator = NULL;
    return TCH_OK;
}

tch_status tch_pointer_set_deallocator(tch_scope *s, tch_pointer *p, tch_deallocator deallocator,
                                       void *context)
{
    if (pointer_enter(s, p) && scope_check_pointer(s, deallocator, "deallocator") &&
        scope_require(s,
                      !tch_pointer_is_null(p) && p->memory->home == BUFFER_WRAPPED &&
                          p->memory->deallocator == NULL,
                      TCH_ERR_ARGUMENT,
                      "only wrapped memory without a deallocator can be given one")) {
        p->memory->deallocator = deallocator;
        p->memory->context = context;
    }
    return scope_outcome(s);
}

tch_deallocator tch_pointer_deallocator(const tch_pointer *p, void **context)
{
    tch_deallocator deallocator = tch_pointer_is_null(p) ? NULL : p->memory->deallocator;
    if (context != NULL)
        *context = deallocator != NULL ? p->memory->context : NULL;
    return deallocator;
}
