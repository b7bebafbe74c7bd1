#include "text/passage.h"

#include <utf8proc.h>

/* A file could chain replacements so that text grows exponentially. Real normalizers, byte-level
 * spelling included, stay far below this factor. */
enum {
    MOST_GROWTH = 64,
    SPARE_GROWTH = 64 << 10,
    FIRST_CAPACITY = 256
};

size_t passage_skip_spaces(passage text, size_t start)
{
    for (size_t next = start; next < text.length && unicode_is_space(utf8_next(text.bytes, &next));)
        start = next;
    return start;
}

size_t passage_skip_spaces_back(passage text, size_t end)
{
    for (size_t next = end; next > 0 && unicode_is_space(utf8_previous(text.bytes, &next));)
        end = next;
    return end;
}

void *scratch_grow(tch_scope *s, scratch_array *array, size_t bytes)
{
    size_t capacity = 2 * bytes + FIRST_CAPACITY;
    void *grown = realloc(array->items, capacity);
    if (!scope_check_memory(s, grown))
        return NULL;
    *array = (scratch_array){grown, capacity};
    return grown;
}

text_buffer buffer_for(tch_scope *s, size_t length, bool tracks_origins)
{
    text_buffer b = {0};
    buffer_reuse(&b, s, length, tracks_origins);
    return b;
}

void buffer_reuse(text_buffer *b, tch_scope *s, size_t length, bool tracks_origins)
{
    b->s = s;
    b->length = 0;
    b->limit = (size_t)min_int((int64_t)length * MOST_GROWTH + SPARE_GROWTH, INT32_MAX);
    b->capacity = b->capacity < b->limit ? b->capacity : b->limit;
    b->tracks_origins = tracks_origins;
}

void buffer_free(text_buffer *b)
{
    free(b->bytes);
    free(b->origins);
}

bool buffer_grow(text_buffer *b, size_t more)
{
    if (!scope_ok(b->s) ||
        !scope_require(b->s, more < b->limit - b->length, TCH_ERR_RANGE,
                       "the tokenizer makes more than %zu bytes of this text, the limit", b->limit))
        return false;
    size_t capacity =
        (size_t)min_int((int64_t)(2 * b->length + more) + FIRST_CAPACITY, (int64_t)b->limit);
    char *bytes = realloc(b->bytes, capacity + BUFFER_PADDING);
    if (!scope_check_memory(b->s, bytes))
        return false;
    b->bytes = bytes;
    if (b->tracks_origins) {
        byte_range *origins = reallocarray(b->origins, capacity, sizeof *origins);
        if (!scope_check_memory(b->s, origins))
            return false;
        b->origins = origins;
    }
    b->capacity = capacity;
    return true;
}

void buffer_put_character(text_buffer *b, int32_t c, byte_range origin)
{
    if (!buffer_reserve(b, UTF8_LONGEST))
        return;
    size_t length = (size_t)utf8proc_encode_char(c, (uint8_t *)b->bytes + b->length);
    for (size_t i = 0; b->origins != NULL && i < length; i++)
        b->origins[b->length + i] = origin;
    b->length += length;
}

void buffer_insert(text_buffer *b, passage text, byte_range origin)
{
    if (!buffer_reserve(b, text.length))
        return;
    memcpy(b->bytes + b->length, text.bytes, text.length);
    for (size_t i = 0; b->origins != NULL && i < text.length; i++)
        b->origins[b->length + i] = text.origins != NULL ? text.origins[i] : origin;
    b->length += text.length;
}

void buffer_append(text_buffer *b, passage text)
{
    buffer_insert(b, text, (byte_range){0, 0});
}
