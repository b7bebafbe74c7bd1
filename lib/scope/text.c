#include "scope/text.h"

/* open_memstream would not do: glibc's drops what it has no memory for, and reports no error. */
static ssize_t append(void *builder, const char *data, size_t bytes)
{
    text_builder *text = builder;
    if (bytes >= text->capacity - text->length) {
        size_t capacity = 2 * text->capacity + bytes + 1;
        char *grown = realloc(text->buffer, capacity);
        if (grown == NULL)
            return 0;
        text->buffer = grown;
        text->capacity = capacity;
    }
    memcpy(text->buffer + text->length, data, bytes);
    text->length += bytes;
    text->buffer[text->length] = '\0';
    return (ssize_t)bytes;
}

/* Enough for ftell. */
static int tell(void *builder, off64_t *offset, int whence)
{
    if (*offset != 0 || whence != SEEK_CUR)
        return -1;
    *offset = (off64_t)((const text_builder *)builder)->length;
    return 0;
}

FILE *text_begin(tch_scope *s, text_builder *text)
{
    *text = (text_builder){.c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!scope_check_memory(s, text->c_locale))
        return NULL;
    text->stream = fopencookie(text, "w", (cookie_io_functions_t){.write = append, .seek = tell});
    if (scope_check_memory(s, text->stream))
        text->locale_before = uselocale(text->c_locale);
    else
        freelocale(text->c_locale);
    return text->stream;
}

const char *text_end(tch_scope *s, text_builder *text)
{
    uselocale(text->locale_before);
    freelocale(text->c_locale);
    bool complete = ferror(text->stream) == 0;
    complete = fclose(text->stream) == 0 && complete;
    const char *result = NULL;
    if (scope_ok(s) && scope_require(s, complete, TCH_ERR_MEMORY, "out of memory"))
        result = scope_copy(s, text->length > 0 ? text->buffer : "", text->length + 1, 1);
    free(text->buffer);
    return result;
}

static const char *join(tch_scope *s, const char *opening, tch_ints ints, const char *closing)
{
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return "?";
    fputs(opening, out);
    for (size_t i = 0; i < ints.count; i++)
        fprintf(out, "%s%" PRId64, i > 0 ? ", " : "", ints.data[i]);
    fputs(closing, out);
    const char *result = text_end(s, &text);
    return result != NULL ? result : "?";
}

const char *text_of_ints(tch_scope *s, tch_ints ints)
{
    return join(s, "[", ints, "]");
}

const char *text_of_tuple(tch_scope *s, tch_ints ints)
{
    return join(s, "(", ints, ints.count == 1 ? ",)" : ")");
}
