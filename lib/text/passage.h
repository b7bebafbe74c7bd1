/* Text on its way through a tokenizer, with the place in the user's text that each byte came from.
 */
#ifndef TEXT_PASSAGE_H
#define TEXT_PASSAGE_H

#include "scope/scope.h"
#include "text/unicode.h"

typedef struct {
    uint32_t start, end;
} byte_range;

typedef struct {
    const char *bytes;
    size_t length;
    const byte_range *origins; /* one for each byte, or NULL if they are not tracked */
} passage;

static inline passage passage_of(const char *text)
{
    return (passage){text, strlen(text), NULL};
}

static inline passage passage_slice(passage text, size_t start, size_t end)
{
    return (passage){text.bytes + start, end - start,
                     text.origins != NULL ? text.origins + start : NULL};
}

static inline byte_range passage_origin(passage text, size_t at)
{
    return text.origins != NULL ? text.origins[at] : (byte_range){0, 0};
}

static inline bool passage_starts_with(passage text, passage prefix)
{
    return text.length >= prefix.length && memcmp(text.bytes, prefix.bytes, prefix.length) == 0;
}

static inline bool passage_equals(passage a, passage b)
{
    return a.length == b.length && passage_starts_with(a, b);
}

/* Where the white space that starts at `start`, or ends at `end`, has its other end. */
size_t passage_skip_spaces(passage text, size_t start);
size_t passage_skip_spaces_back(passage text, size_t end);

/* A growing array of any type. All zeros is an empty one. */
typedef struct {
    void *items;
    size_t capacity; /* in bytes */
} scratch_array;

void *scratch_grow(tch_scope *s, scratch_array *array, size_t bytes);

/* The items, with room for `count`, which is not 0. NULL after failing. */
static inline void *scratch_reserve(tch_scope *s, scratch_array *array, size_t count, size_t size)
{
    return LIKELY(count * size <= array->capacity) ? array->items
                                                   : scratch_grow(s, array, count * size);
}

enum {
    BUFFER_PADDING = 24 /* bytes past a buffer's capacity, so that a word is moved with no loop */
};

/* A passage being written. A write that finds no memory, or passes the limit, fails the scope and
 * is dropped, so a writer checks only once, at its end. */
typedef struct {
    tch_scope *s;
    char *bytes;
    byte_range *origins;
    size_t length, capacity, limit;
    bool tracks_origins;
} text_buffer;

/* An empty buffer for what a tokenizer makes of `length` bytes. */
text_buffer buffer_for(tch_scope *s, size_t length, bool tracks_origins);

/* As buffer_for, but keeps the memory of `b`, which was all zeros or had the same `tracks_origins`.
 */
void buffer_reuse(text_buffer *b, tch_scope *s, size_t length, bool tracks_origins);
void buffer_free(text_buffer *b);
bool buffer_grow(text_buffer *b, size_t more);

static inline bool buffer_reserve(text_buffer *b, size_t more)
{
    return LIKELY(more < b->capacity - b->length) || buffer_grow(b, more);
}

static inline passage buffer_passage(const text_buffer *b)
{
    return b->length > 0 ? (passage){b->bytes, b->length, b->origins} : passage_of("");
}

static inline void buffer_put_byte(text_buffer *b, char byte, byte_range origin)
{
    if (!buffer_reserve(b, 1))
        return;
    if (b->origins != NULL)
        b->origins[b->length] = origin;
    b->bytes[b->length++] = byte;
}

void buffer_put_character(text_buffer *b, int32_t c, byte_range origin);

/* Appends text. If it has no origins, each of its bytes gets `origin`. */
void buffer_insert(text_buffer *b, passage text, byte_range origin);

void buffer_append(text_buffer *b, passage text);

#endif
