#include "pointer/buffer.h"

#include "pointer/budget.h"
#include "pointer/heap.h"

enum {
    MAX_INLINE_BYTES = 256,
    REASON_SIZE = 160
};

bool buffer_bytes_for(tch_scope *s, const tch_element *element, size_t count, size_t *bytes)
{
    return scope_require(
        s, !__builtin_mul_overflow(count, element->size, bytes) && *bytes <= PTRDIFF_MAX,
        TCH_ERR_RANGE, "%zu elements of %zu bytes are more than memory can hold", count,
        element->size);
}

static buffer *new_buffer(tch_scope *s, size_t inline_bytes)
{
    buffer *b = malloc(sizeof *b + inline_bytes);
    if (scope_check_memory(s, b))
        *b = (buffer){.references = 1};
    return b;
}

static char *allocate_on_heap(tch_scope *s, size_t bytes)
{
    char reason[REASON_SIZE];
    char *data = heap_allocate(bytes, reason, sizeof reason);
    return scope_require(s, data != NULL, TCH_ERR_MEMORY, "%s", reason) ? data : NULL;
}

buffer *buffer_allocate(tch_scope *s, const tch_element *element, size_t count, bool prepare)
{
    size_t bytes = 0;
    if (!buffer_bytes_for(s, element, count, &bytes))
        return NULL;
    bool is_inline =
        bytes <= MAX_INLINE_BYTES && element->options.alignment <= _Alignof(max_align_t);
    buffer *b = new_buffer(s, is_inline ? bytes : 0);
    if (b == NULL)
        return NULL;
    char reason[REASON_SIZE];
    if (!is_inline)
        b->data = allocate_on_heap(s, bytes);
    else if (scope_require(s, budget_take(bytes, reason, sizeof reason), TCH_ERR_MEMORY, "%s",
                           reason))
        b->data = b->inline_data;
    b->home = is_inline ? BUFFER_INLINE : BUFFER_HEAP;
    b->bytes = bytes;
    if (b->data == NULL || (prepare && !element_init_all(s, element, b->data, count))) {
        buffer_release(b);
        return NULL;
    }
    b->element = handle_retain(element);
    return b;
}

buffer *buffer_wrap(tch_scope *s, void *data, size_t bytes, tch_deallocator deallocator,
                    void *context)
{
    buffer *b = new_buffer(s, 0);
    if (b != NULL)
        *b = (buffer){1, .data = data, .bytes = bytes, .deallocator = deallocator,
                      .context = context};
    return b;
}

buffer *buffer_retain(buffer *b)
{
    if (b != NULL)
        atomic_fetch_add_explicit(&b->references, 1, memory_order_relaxed);
    return b;
}

void buffer_release(buffer *b)
{
    if (b == NULL || (b->references != 1 && atomic_fetch_sub(&b->references, 1) != 1))
        return;
    buffer_empty(b);
    handle_release(b->element);
    free(b);
}

void buffer_empty(buffer *b)
{
    /* Null first, because the callbacks may look at it. */
    char *data = b->data;
    size_t bytes = b->bytes;
    tch_deallocator deallocator = b->deallocator;
    b->data = NULL;
    b->bytes = 0;
    b->deallocator = NULL;
    if (deallocator != NULL)
        deallocator(data, b->context);
    if (data == NULL || b->home == BUFFER_WRAPPED)
        return;
    if (b->element != NULL && b->element->options.destroy != NULL)
        element_destroy_all(b->element, data, bytes / b->element->size);
    if (b->home == BUFFER_INLINE)
        budget_give(bytes);
    else
        heap_free(data);
}

/* By copying, since an element may point into itself. */
bool buffer_resize(tch_scope *s, buffer *b, size_t bytes)
{
    const tch_element *element = b->element;
    if (!scope_require(s, bytes % element->size == 0, TCH_ERR_RANGE,
                       "%zu bytes are no whole number of the %s elements that were allocated",
                       bytes, element->name))
        return false;
    char *data = allocate_on_heap(s, bytes);
    if (data == NULL)
        return false;
    size_t count = bytes / element->size;
    size_t kept = (bytes < b->bytes ? bytes : b->bytes) / element->size;
    size_t unprepared = element_is_plain(element) ? kept : 0;
    if (element_init_all(s, element, data + unprepared * element->size, count - unprepared)) {
        if (element_copy_all(s, element, b->data, data, kept)) {
            buffer_empty(b);
            b->home = BUFFER_HEAP;
            b->data = data;
            b->bytes = bytes;
            return true;
        }
        element_destroy_all(element, data, count);
    }
    heap_free(data);
    return false;
}
