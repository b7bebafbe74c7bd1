#include "pointer/buffer.h"

#include "memory/budget.h"
#include "memory/heap.h"

enum {
    REASON_SIZE = 160
};

static char *allocate_on_heap(tch_scope *s, size_t bytes)
{
    char reason[REASON_SIZE];
    char *data = heap_allocate(bytes, reason, sizeof reason);
    return scope_require(s, data != NULL, TCH_ERR_MEMORY, "%s", reason) ? data : NULL;
}

bool buffer_allocate(tch_scope *s, buffer *b, const tch_element *element, size_t bytes,
                     bool prepare)
{
    char reason[REASON_SIZE];
    b->home = buffer_inline_bytes(element, bytes) > 0 ? BUFFER_INLINE : BUFFER_HEAP;
    if (b->home == BUFFER_HEAP)
        b->data = allocate_on_heap(s, bytes);
    else if (scope_require(s, budget_take(bytes, reason, sizeof reason), TCH_ERR_MEMORY, "%s",
                           reason))
        b->data = b->inline_data;
    if (b->data == NULL)
        return false;
    b->bytes = bytes;
    if (prepare && element->options.init == NULL)
        memset(b->data, 0, bytes);
    else if (prepare && !element_init_all(s, element, b->data, bytes / element->size))
        return false;
    b->element = handle_retain(element);
    return true;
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
    buffer_end(b);
    buffer_release_block(b);
}

void buffer_end(buffer *b)
{
    buffer_empty(b);
    handle_release(b->element);
}

void buffer_release_block(buffer *b)
{
    if (b->block_holders == 1 || atomic_fetch_sub(&b->block_holders, 1) == 1)
        free(b->block);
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

/* Resizes by copying, since an element may point into itself. */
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
