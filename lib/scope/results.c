/* What a scope owns: handles, and the memory of strings and lists. */
#include <stdarg.h>
#include <stdio.h>

#include "scope/internal.h"

static const tch_scalar failed_items[TCH_FAILED_LIST_ITEMS]; /* the widest kind of item */
const void *const scope_failed_items = failed_items;

void *scope_allocate_handle(tch_scope *s, const handle_class *type, size_t size)
{
    void *handle = handle_new(type, size);
    return scope_check_memory(s, handle) ? handle : NULL;
}

static COLD bool grow_results(tch_scope *s, size_t wanted)
{
    size_t capacity = 2 * wanted;
    bool was_inline = s->results == s->inline_results;
    void **grown = reallocarray(was_inline ? NULL : s->results, capacity, sizeof *grown);
    if (!scope_check_memory(s, grown))
        return false;
    if (was_inline)
        memcpy(grown, s->inline_results, sizeof s->inline_results);
    s->results = grown;
    s->result_capacity = capacity;
    return true;
}

static bool make_room(tch_scope *s, size_t count)
{
    size_t wanted = s->result_count + count;
    return scope_ok(s) && (s->is_manual || wanted <= s->result_capacity || grow_results(s, wanted));
}

void *scope_adopt(tch_scope *s, void *handle)
{
    if (handle == NULL || !make_room(s, 1)) {
        handle_release(handle);
        return NULL;
    }
    if (s->is_manual)
        handle_give_to_user(handle);
    else
        s->results[s->result_count++] = handle;
    return handle;
}

bool scope_adopt_all(tch_scope *s, void *handles, size_t count)
{
    void **items = handles;
    bool adopt = make_room(s, count);
    for (size_t i = 0; i < count; i++)
        adopt = adopt && items[i] != NULL;
    for (size_t i = 0; i < count; i++) {
        if (adopt)
            scope_adopt(s, items[i]);
        else
            handle_release(items[i]);
    }
    return adopt;
}

void *scope_share_all(tch_scope *s, const void *handles, size_t count)
{
    void **items = scope_copy(s, handles, count, sizeof *items);
    if (items == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++)
        handle_retain(items[i]);
    return scope_adopt_all(s, items, count) ? items : NULL;
}

void *scope_reserve(tch_scope *s, size_t count, size_t size)
{
    if (!scope_is_usable(s))
        return NULL;
    size_t bytes = 0;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX / 2;
    scope_block *block = fits ? malloc(sizeof *block + bytes) : NULL;
    if (!scope_check_memory(s, block))
        return NULL;
    block->next = s->blocks;
    s->blocks = block;
    return block->data;
}

void *scope_copy(tch_scope *s, const void *items, size_t count, size_t size)
{
    void *copy = scope_reserve(s, count, size);
    if (copy != NULL && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

const char *scope_printf(tch_scope *s, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (!scope_require(s, length >= 0, TCH_ERR_MEMORY, "out of memory"))
        return NULL;
    const char *copy = scope_copy(s, text, (size_t)length + 1, 1);
    free(text);
    return copy;
}

void scope_free_blocks(scope_block **blocks)
{
    while (*blocks != NULL) {
        scope_block *block = *blocks;
        *blocks = block->next;
        free(block);
    }
}

void scope_release_results(tch_scope *s)
{
    while (s->result_count > 0)
        handle_release(s->results[--s->result_count]);
    if (s->holds.slots != NULL)
        hold_set_release_all(&s->holds);
    scope_free_blocks(&s->blocks);
}
