/* Making pointers and views, and moving their bounds. */
#include "pointer/pointer.h"

static void finalize(void *object)
{
    tch_pointer *p = object;
    buffer_release(p->memory);
    handle_release(p->element);
}

static bool equals(const void *a, const void *b)
{
    return pointer_span_of(a).data == pointer_span_of(b).data &&
           tch_pointer_element(a) == tch_pointer_element(b);
}

static uint64_t hash(const void *object)
{
    return hash_address(pointer_span_of(object).data);
}

static const char *describe(tch_scope *s, const void *object)
{
    return tch_pointer_str(s, object);
}

/* A pointer that brings its own buffer has it at this offset. */
enum {
    BUFFER_OFFSET =
        (sizeof(tch_pointer) + _Alignof(buffer) - 1) / _Alignof(buffer) * _Alignof(buffer)
};

static buffer *buffer_behind(void *pointer)
{
    return (buffer *)((char *)pointer + BUFFER_OFFSET);
}

static void finalize_founder(void *object)
{
    tch_pointer *p = object;
    /* A sole user of the buffer has nobody to race with for the block. */
    if (p->memory != NULL && p->memory->references == 1) {
        atomic_store_explicit(&p->memory->block_holders, 1, memory_order_relaxed);
        buffer_end(p->memory);
        handle_release(p->element);
    } else {
        finalize(p);
    }
}

static void leave_block(void *object)
{
    buffer_release_block(buffer_behind(object));
}

static const handle_class view_class = {HANDLE_POINTER, finalize, equals, hash,
                                        .describe = describe};
static const handle_class founder_class = {HANDLE_POINTER, finalize_founder,      equals, hash,
                                           describe,       .dispose = leave_block};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t room_in(const tch_pointer *p)
{
    return p->memory != NULL ? p->memory->bytes / p->element->size : 0;
}

pointer_bounds pointer_bounds_of(const tch_pointer *p)
{
    size_t room = room_in(p);
    return (pointer_bounds){smaller(p->bounds.position, room), smaller(p->bounds.limit, room),
                            smaller(p->bounds.capacity, room)};
}

pointer_span pointer_span_of(const tch_pointer *p)
{
    if (tch_pointer_is_null(p))
        return (pointer_span){0};
    pointer_bounds bounds = pointer_bounds_of(p);
    size_t count = bounds.limit - bounds.position;
    return (pointer_span){p->memory->data + bounds.position * p->element->size, count,
                          count * p->element->size};
}

bool pointer_check_element(tch_scope *s, const tch_pointer *p, const tch_element *wanted)
{
    return scope_require(s, p->element == wanted, TCH_ERR_TYPE,
                         "the pointer's elements are %s, not %s", p->element->name, wanted->name);
}

static tch_pointer *new_view(tch_scope *s, buffer *memory, const tch_element *element,
                             pointer_bounds bounds)
{
    tch_pointer *p = scope_allocate_handle(s, &view_class, sizeof *p);
    if (p == NULL)
        return NULL;
    p->memory = buffer_retain(memory);
    p->element = handle_retain(element);
    p->bounds = bounds;
    return scope_adopt(s, p);
}

/* A pointer that the scope does not own yet, over a buffer that is still empty. */
static inline tch_pointer *new_founder(tch_scope *s, const tch_element *element, size_t count,
                                       size_t inline_bytes)
{
    tch_pointer *p =
        handle_new_unzeroed(&founder_class, BUFFER_OFFSET + sizeof(buffer) + inline_bytes);
    if (!scope_check_memory(s, p))
        return NULL;
    p->memory = buffer_behind(p);
    *p->memory = (buffer){.block = p, .block_holders = 2, .references = 1};
    p->element = handle_retain(element);
    p->bounds = (pointer_bounds){0, count, count};
    return p;
}

static tch_pointer *allocate(tch_scope *s, const tch_element *element, size_t count, bool prepare)
{
    size_t bytes = 0;
    tch_pointer *p = buffer_bytes_for(s, element, count, &bytes)
                         ? new_founder(s, element, count, buffer_inline_bytes(element, bytes))
                         : NULL;
    if (p != NULL)
        buffer_allocate(s, p->memory, element, bytes, prepare);
    return scope_adopt(s, p);
}

tch_pointer *tch_pointer_alloc(tch_scope *s, const tch_element *element, size_t count)
{
    return scope_enter(s) && scope_check_handle(s, element, HANDLE_ELEMENT, "element")
               ? allocate(s, element, count, true)
               : NULL;
}

tch_pointer *tch_pointer_malloc(tch_scope *s, size_t bytes)
{
    return scope_enter(s) ? allocate(s, tch_element_byte(), bytes, false) : NULL;
}

static bool check_aligned(tch_scope *s, const void *data, const tch_element *element)
{
    return scope_require(s, (uintptr_t)data % element->options.alignment == 0, TCH_ERR_ARGUMENT,
                         "%s elements must be aligned to %zu bytes", element->name,
                         element->options.alignment);
}

tch_pointer *tch_pointer_wrap(tch_scope *s, const tch_element *element, void *data, size_t count,
                              tch_deallocator deallocator, void *context)
{
    size_t bytes = 0;
    tch_pointer *p = NULL;
    if (scope_enter(s) && scope_check_handle(s, element, HANDLE_ELEMENT, "element") &&
        buffer_bytes_for(s, element, count, &bytes) &&
        (count == 0 || scope_check_pointer(s, data, "data")) && check_aligned(s, data, element))
        p = new_founder(s, element, count, 0);
    if (p != NULL) {
        p->memory->data = data;
        p->memory->bytes = bytes;
        p->memory->deallocator = deallocator;
        p->memory->context = context;
    } else if (deallocator != NULL) {
        deallocator(data, context);
    }
    return scope_adopt(s, p);
}

static bool step(tch_scope *s, pointer_bounds *bounds, int64_t offset)
{
    if (!scope_require(s,
                       offset >= -(int64_t)bounds->position &&
                           offset <= (int64_t)(bounds->limit - bounds->position),
                       TCH_ERR_RANGE,
                       "an offset of %" PRId64 " from position %zu is outside 0 to the limit, %zu",
                       offset, bounds->position, bounds->limit))
        return false;
    bounds->position += (size_t)offset;
    return true;
}

tch_pointer *tch_pointer_at(tch_scope *s, tch_pointer *p, int64_t offset)
{
    if (!pointer_enter(s, p))
        return NULL;
    pointer_bounds bounds = pointer_bounds_of(p);
    return step(s, &bounds, offset) ? new_view(s, p->memory, p->element, bounds) : NULL;
}

tch_status tch_pointer_advance(tch_scope *s, tch_pointer *p, int64_t offset)
{
    if (!pointer_enter(s, p))
        return scope_outcome(s);
    pointer_bounds bounds = pointer_bounds_of(p);
    if (step(s, &bounds, offset))
        p->bounds = bounds;
    return s->status;
}

tch_pointer *tch_pointer_cast(tch_scope *s, tch_pointer *p, const tch_element *element)
{
    if (!pointer_enter(s, p) || !scope_check_handle(s, element, HANDLE_ELEMENT, "element"))
        return NULL;
    pointer_bounds old = pointer_bounds_of(p);
    size_t from = p->element->size;
    size_t to = element->size;
    if ((element != p->element &&
         (!element_check_plain(s, p->element) || !element_check_plain(s, element))) ||
        !check_aligned(s, tch_pointer_address(p), element) ||
        !scope_require(s, old.position * from % to == 0 && old.limit * from % to == 0,
                       TCH_ERR_RANGE, "bytes %zu to %zu are no whole number of %s elements",
                       old.position * from, old.limit * from, element->name))
        return NULL;
    pointer_bounds scaled = {old.position * from / to, old.limit * from / to,
                             old.capacity * from / to};
    return new_view(s, p->memory, element, scaled);
}

const tch_element *tch_pointer_element(const tch_pointer *p)
{
    return handle_is(p, HANDLE_POINTER) ? p->element : NULL;
}

bool tch_pointer_is_null(const tch_pointer *p)
{
    return !handle_is(p, HANDLE_POINTER) || p->memory == NULL || p->memory->data == NULL;
}

void *tch_pointer_address(tch_pointer *p)
{
    return tch_pointer_is_null(p) ? NULL : p->memory->data;
}

void *tch_pointer_data(tch_pointer *p)
{
    return pointer_span_of(p).data;
}

static void set_bounds(tch_scope *s, tch_pointer *p, pointer_bounds b)
{
    if (scope_require(s, b.position <= b.limit && b.limit <= b.capacity && b.capacity <= room_in(p),
                      TCH_ERR_RANGE,
                      "position (%zu) <= limit (%zu) <= capacity (%zu) <= the memory's elements "
                      "(%zu) would not hold",
                      b.position, b.limit, b.capacity, room_in(p)))
        p->bounds = b;
}

#define DEFINE_BOUND(name)                                                       \
    size_t tch_pointer_##name(const tch_pointer *p)                              \
    {                                                                            \
        return handle_is(p, HANDLE_POINTER) ? pointer_bounds_of(p).name : 0;     \
    }                                                                            \
    tch_status tch_pointer_set_##name(tch_scope *s, tch_pointer *p, size_t name) \
    {                                                                            \
        if (!pointer_enter(s, p))                                                \
            return scope_outcome(s);                                             \
        pointer_bounds bounds = pointer_bounds_of(p);                            \
        bounds.name = name;                                                      \
        set_bounds(s, p, bounds);                                                \
        return s->status;                                                        \
    }

DEFINE_BOUND(position)
DEFINE_BOUND(limit)
DEFINE_BOUND(capacity)

const char *tch_pointer_str(tch_scope *s, const tch_pointer *p)
{
    if (!pointer_enter(s, p))
        return NULL;
    pointer_bounds b = pointer_bounds_of(p);
    return scope_printf(s, "%s[address=0x%" PRIxPTR ",position=%zu,limit=%zu,capacity=%zu]",
                        p->element->name, (uintptr_t)tch_pointer_address((tch_pointer *)p),
                        b.position, b.limit, b.capacity);
}
