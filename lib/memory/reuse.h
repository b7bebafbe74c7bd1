/* malloc and free, keeping large blocks for reuse. glibc would map and unmap a training step's
 * temporaries, and fault their pages in again, at every step. */
#ifndef MEMORY_REUSE_H
#define MEMORY_REUSE_H

#include "base/base.h"

void *reuse_take(size_t bytes);

/* `bytes` is what the block was taken for. */
void reuse_give(void *block, size_t bytes);

/* Frees one kept block that would serve for that size, if there is one. */
void reuse_drop(size_t bytes);

/* Frees the kept blocks, and returns their size. */
int64_t reuse_flush(void);

#endif
