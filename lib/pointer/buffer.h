/* The memory that a pointer and its views share. They hold no address of their own, so none can
 * dangle when it moves or goes. */
#ifndef POINTER_BUFFER_H
#define POINTER_BUFFER_H

#include "pointer/element.h"

enum {
    BUFFER_MAX_INLINE_BYTES = 256
};

typedef enum {
    BUFFER_WRAPPED,
    BUFFER_INLINE, /* small, and in the same block as this struct */
    BUFFER_HEAP
} buffer_home;

typedef struct {
    /* One malloc serves a new pointer and its buffer. The buffer's users hold the block together,
     * and the pointer holds it by itself. */
    void *block;
    _Atomic int32_t block_holders;
    _Atomic int32_t tensors; /* how many hold the address */
    _Atomic int64_t references;
    buffer_home home : 8;
    bool is_disowned;
    char *data;
    size_t bytes;
    const tch_element *element; /* to destroy, if the memory was allocated here */
    tch_deallocator deallocator;
    void *context;
    _Alignas(max_align_t) char inline_data[];
} buffer;

/* How much room a new buffer for these elements needs after it, for those that fit there. */
static inline size_t buffer_inline_bytes(const tch_element *element, size_t bytes)
{
    return bytes <= BUFFER_MAX_INLINE_BYTES && element->options.alignment <= _Alignof(max_align_t)
               ? bytes
               : 0;
}

/* Gives an empty buffer its memory. The elements are prepared only if `prepare`. */
bool buffer_allocate(tch_scope *s, buffer *b, const tch_element *element, size_t bytes,
                     bool prepare);

/* Retaining and releasing take NULL. */
buffer *buffer_retain(buffer *b);
void buffer_release(buffer *b);

/* The two halves of the last buffer_release. */
void buffer_end(buffer *b);
void buffer_release_block(buffer *b);

/* Frees the memory, and leaves the buffer null. */
void buffer_empty(buffer *b);

bool buffer_resize(tch_scope *s, buffer *b, size_t bytes);

/* Refuses a product that overflows. */
static inline bool buffer_bytes_for(tch_scope *s, const tch_element *element, size_t count,
                                    size_t *bytes)
{
    return scope_require(
        s, !__builtin_mul_overflow(count, element->size, bytes) && *bytes <= PTRDIFF_MAX,
        TCH_ERR_RANGE, "%zu elements of %zu bytes are more than memory can hold", count,
        element->size);
}

#endif
