#include "scope/text.h"

FILE *text_begin(tch_scope *s, text_builder *text)
{
    *text = (text_builder){.c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!scope_check_memory(s, text->c_locale))
        return NULL;
    text->stream = open_memstream(&text->buffer, &text->length);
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
    complete = fclose(text->stream) == 0 && complete && text->buffer != NULL;
    const char *result = NULL;
    if (scope_ok(s) && scope_require(s, complete, TCH_ERR_MEMORY, "out of memory"))
        result = scope_copy(s, text->buffer, text->length + 1, 1);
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
