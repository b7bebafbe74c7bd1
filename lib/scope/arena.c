#include "scope/arena.h"

enum {
    ALIGNMENT = sizeof(int64_t),
    FIRST_BLOCK = 512,
    LARGEST_BLOCK = 1 << 20
};

void *arena_take(tch_scope *s, arena *from, size_t bytes)
{
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > from->left || from->blocks == NULL) {
        from->block_bytes =
            (size_t)min_int(2 * (int64_t)from->block_bytes + FIRST_BLOCK, LARGEST_BLOCK);
        size_t size = bytes > from->block_bytes ? bytes : from->block_bytes;
        scope_block *block = calloc(1, sizeof *block + size);
        if (!scope_check_memory(s, block))
            return NULL;
        block->next = from->blocks;
        *from = (arena){block, block->data, size, from->block_bytes};
    }
    from->left -= bytes;
    from->next += bytes;
    return from->next - bytes;
}

void *arena_copy(tch_scope *s, arena *from, const void *data, size_t bytes)
{
    void *copy = arena_take(s, from, bytes);
    return copy != NULL && bytes > 0 ? memcpy(copy, data, bytes) : copy;
}

const char *arena_copy_text(tch_scope *s, arena *from, const char *text)
{
    return text != NULL ? arena_copy(s, from, text, strlen(text) + 1) : NULL;
}

void arena_adopt(tch_scope *s, arena *into, void *array, size_t bytes)
{
    void *items = NULL;
    memcpy(&items, array, sizeof items);
    void *copy = arena_copy(s, into, items, items != NULL ? bytes : 0);
    memcpy(array, &copy, sizeof copy);
    free(items);
}

void arena_free(arena *from)
{
    while (from->blocks != NULL) {
        scope_block *block = from->blocks;
        from->blocks = block->next;
        free(block);
    }
}
