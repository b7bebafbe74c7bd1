/* Many small allocations that are freed together. All zeros is an empty arena. */
#ifndef SCOPE_ARENA_H
#define SCOPE_ARENA_H

#include "scope/scope.h"

typedef struct {
    scope_block *blocks;
    char *next;
    size_t left, block_bytes;
} arena;

/* Zeroed memory that suits any pointer or number, or NULL after failing. */
void *arena_take(tch_scope *s, arena *from, size_t bytes);
void *arena_copy(tch_scope *s, arena *from, const void *data, size_t bytes);

/* NULL for NULL too. */
const char *arena_copy_text(tch_scope *s, arena *from, const char *text);

/* Replaces a malloc'd array, given by its address, with a copy. It is freed even on failure. */
void arena_adopt(tch_scope *s, arena *into, void *array, size_t bytes);

void arena_free(arena *from);

#endif
