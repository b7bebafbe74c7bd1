/* The pointer handle. */
#ifndef POINTER_POINTER_H
#define POINTER_POINTER_H

#include <torchc/pointer.h>

#include "pointer/buffer.h"

typedef struct {
    size_t position, limit, capacity;
} pointer_bounds;

struct tch_pointer {
    handle_header header;
    buffer *memory; /* NULL after tch_pointer_set_null */
    const tch_element *element;
    pointer_bounds bounds; /* as last set: the memory may have shrunk since */
};

/* The elements from the position to the limit. */
typedef struct {
    char *data;
    size_t count, bytes;
} pointer_span;

/* Cut to what the memory holds now. */
pointer_bounds pointer_bounds_of(const tch_pointer *p);
pointer_span pointer_span_of(const tch_pointer *p);

bool pointer_check_element(tch_scope *s, const tch_pointer *p, const tch_element *wanted);

#define pointer_enter(s, p) (scope_enter(s) && scope_check_handle(s, p, HANDLE_POINTER, "p"))

#endif
