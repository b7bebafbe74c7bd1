/* ASCII letter case. tolower() and strncasecmp() follow the locale: in Turkish, I is not the
 * capital of i. */
#ifndef BASE_ASCII_H
#define BASE_ASCII_H

#include "base/base.h"

static inline int ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Reads no further in `text` than its first difference. */
static inline bool ascii_starts_with(const char *text, const char *start)
{
    while (*start != '\0' && ascii_lower(*text) == ascii_lower(*start))
        text++, start++;
    return *start == '\0';
}

#endif
