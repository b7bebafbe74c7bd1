/* The memory that a pointer and its views share. They hold no address of their own, so none can
 * dangle when it moves or goes. */
#ifndef POINTER_BUFFER_H
#define POINTER_BUFFER_H

#include "pointer/element.h"

typedef enum {
    BUFFER_WRAPPED,
    BUFFER_INLINE, /* small, and in the same block as this struct */
    BUFFER_HEAP
} buffer_home;

typedef struct {
    _Atomic int64_t references;
    _Atomic int32_t tensors; /* that hold the address */
    buffer_home home : 8;
    bool is_disowned;
    char *data;
    size_t bytes;
    const tch_element *element; /* to destroy, if the memory was allocated here */
    tch_deallocator deallocator;
    void *context;
    _Alignas(max_align_t) char inline_data[];
} buffer;

/* The elements are prepared only if `prepare`. */
buffer *buffer_allocate(tch_scope *s, const tch_element *element, size_t count, bool prepare);

/* Does not call the deallocator on failure. */
buffer *buffer_wrap(tch_scope *s, void *data, size_t bytes, tch_deallocator deallocator,
                    void *context);

/* Both take NULL. */
buffer *buffer_retain(buffer *b);
void buffer_release(buffer *b);

/* Frees the memory, and leaves the buffer null. */
void buffer_empty(buffer *b);

bool buffer_resize(tch_scope *s, buffer *b, size_t bytes);

/* Refuses a product that overflows. */
bool buffer_bytes_for(tch_scope *s, const tch_element *element, size_t count, size_t *bytes);

#endif
