/* Counted memory for the elements of tensors and pointers. */
#ifndef MEMORY_HEAP_H
#define MEMORY_HEAP_H

#include "base/base.h"

enum {
    HEAP_ALIGNMENT = 64
};

/* Uninitialised memory, or NULL after writing why into `reason`. */
void *heap_allocate(size_t bytes, char *reason, size_t reason_size);

/* False, and nothing is done, if `data` came from malloc's family rather than from here. */
bool heap_free(void *data);

/* Freed memory is kept for the next request of its size. This undoes that, after freeing something
 * of a size that is not likely to come again. */
void heap_forget_size(size_t bytes);

#endif
