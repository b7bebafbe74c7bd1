/* Reading and writing a pointer's elements. */
#include "pointer/pointer.h"

void *tch_pointer_span(tch_scope *s, tch_pointer *p, const tch_element *element, size_t *count)
{
    bool is_valid = pointer_enter(s, p) &&
                    scope_check_handle(s, element, HANDLE_ELEMENT, "element") &&
                    scope_check_pointer(s, count, "count") && pointer_check_element(s, p, element);
    pointer_span span = pointer_span_of(is_valid ? p : NULL);
    if (count != NULL)
        *count = span.count;
    return span.data;
}

void *tch_pointer_byte_span(tch_scope *s, tch_pointer *p, size_t *bytes)
{
    bool is_valid = pointer_enter(s, p) && scope_check_pointer(s, bytes, "bytes") &&
                    element_check_plain(s, p->element);
    pointer_span span = pointer_span_of(is_valid ? p : NULL);
    if (bytes != NULL)
        *bytes = span.bytes;
    return span.data;
}

tch_status tch_pointer_put(tch_scope *s, tch_pointer *p, const tch_pointer *source)
{
    if (!pointer_enter(s, p) || !scope_check_handle(s, source, HANDLE_POINTER, "source") ||
        !pointer_check_element(s, source, p->element))
        return scope_outcome(s);
    pointer_span to = pointer_span_of(p);
    pointer_span from = pointer_span_of(source);
    if (scope_require(s, from.count <= to.count, TCH_ERR_RANGE,
                      "the source has %zu elements, but only %zu fit before the limit", from.count,
                      to.count))
        element_copy_all(s, p->element, from.data, to.data, from.count);
    return s->status;
}

/* The first of `bytes` bytes. NULL after failing, and when there is nothing to do. */
static char *reach(tch_scope *s, const tch_pointer *p, const char *name, size_t bytes)
{
    if (!scope_check_handle(s, p, HANDLE_POINTER, name) || !element_check_plain(s, p->element))
        return NULL;
    pointer_span span = pointer_span_of(p);
    bool fits =
        scope_require(s, bytes <= span.bytes, TCH_ERR_RANGE,
                      "'%s' has %zu bytes before its limit, not %zu", name, span.bytes, bytes);
    return fits && bytes > 0 && scope_ok(s) ? span.data : NULL;
}

static tch_status set_bytes(tch_scope *s, tch_pointer *p, int byte, size_t bytes)
{
    char *to = reach(s, p, "p", bytes);
    if (to != NULL)
        memset(to, byte, bytes);
    return s->status;
}

tch_status tch_pointer_fill(tch_scope *s, tch_pointer *p, int byte)
{
    return scope_enter(s) ? set_bytes(s, p, byte, pointer_span_of(p).bytes) : scope_outcome(s);
}

tch_status tch_pointer_zero(tch_scope *s, tch_pointer *p)
{
    return scope_enter(s) ? set_bytes(s, p, 0, pointer_span_of(p).bytes) : scope_outcome(s);
}

tch_status tch_pointer_memset(tch_scope *s, tch_pointer *p, int byte, size_t bytes)
{
    return scope_enter(s) ? set_bytes(s, p, byte, bytes) : scope_outcome(s);
}

int64_t tch_pointer_memchr(tch_scope *s, const tch_pointer *p, int byte, size_t bytes)
{
    const char *start = scope_enter(s) ? reach(s, p, "p", bytes) : NULL;
    const char *found = start != NULL ? memchr(start, byte, bytes) : NULL;
    return found != NULL ? found - start : -1;
}

int tch_pointer_memcmp(tch_scope *s, const tch_pointer *p, const tch_pointer *other, size_t bytes)
{
    if (!scope_enter(s))
        return 0;
    const char *a = reach(s, p, "p", bytes);
    const char *b = reach(s, other, "other", bytes);
    int order = a != NULL && b != NULL ? memcmp(a, b, bytes) : 0;
    return (order > 0) - (order < 0);
}

static tch_status move_bytes(tch_scope *s, tch_pointer *p, const tch_pointer *source, size_t bytes,
                             bool may_overlap)
{
    char *to = reach(s, p, "p", bytes);
    const char *from = reach(s, source, "source", bytes);
    bool overlaps =
        (uintptr_t)to - (uintptr_t)from < bytes || (uintptr_t)from - (uintptr_t)to < bytes;
    if (to != NULL && from != NULL &&
        scope_require(s, may_overlap || !overlaps, TCH_ERR_ARGUMENT,
                      "the ranges overlap: use tch_pointer_memmove"))
        memmove(to, from, bytes);
    return s->status;
}

tch_status tch_pointer_memcpy(tch_scope *s, tch_pointer *p, const tch_pointer *source, size_t bytes)
{
    return scope_enter(s) ? move_bytes(s, p, source, bytes, false) : scope_outcome(s);
}

tch_status tch_pointer_memmove(tch_scope *s, tch_pointer *p, const tch_pointer *source,
                               size_t bytes)
{
    return scope_enter(s) ? move_bytes(s, p, source, bytes, true) : scope_outcome(s);
}
