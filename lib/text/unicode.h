/* UTF-8, and the classes of characters that Hugging Face's tokenizers use.
 *
 * That library takes some classes from the tables of Unicode 8.0, and its normal forms from 9.0. To
 * give the same ids, so do we: a newer character is then in no class, and stays as it is. */
#ifndef TEXT_UNICODE_H
#define TEXT_UNICODE_H

#include "base/base.h"

enum {
    ASCII_COUNT = 0x80,
    UTF8_LONGEST = 4
};

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static inline bool utf8_is_continuation(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* The length of the character that starts with this byte, in valid text. */
static inline size_t utf8_length(char first)
{
    uint8_t byte = (uint8_t)first;
    return byte < 0x80 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

/* Reads the character at `*at` of valid text, and moves past it. */
static inline int32_t utf8_next(const char *text, size_t *at)
{
    int32_t c = (uint8_t)text[(*at)++];
    if (LIKELY(c < ASCII_COUNT))
        return c;
    size_t length = utf8_length((char)c);
    c &= 0x7f >> length;
    while (--length > 0)
        c = c << 6 | (text[(*at)++] & 0x3f);
    return c;
}

/* Reads the character that ends at `*at` of valid text, and moves to its start. */
static inline int32_t utf8_previous(const char *text, size_t *at)
{
    while (utf8_is_continuation(text[--*at]))
        continue;
    size_t start = *at;
    return utf8_next(text, &start);
}

/* How many of the first bytes are ASCII. */
static inline size_t ascii_length(const char *text, size_t length)
{
    size_t at = 0;
    for (uint64_t eight = 0; at + sizeof eight <= length; at += sizeof eight) {
        memcpy(&eight, text + at, sizeof eight);
        if (eight & UINT64_C(0x8080808080808080))
            break;
    }
    while (at < length && (uint8_t)text[at] < ASCII_COUNT)
        at++;
    return at;
}

/* How many of the first bytes are valid. If not all are, `*invalid` is how many of the next ones
 * one U+FFFD replaces. */
size_t utf8_valid_length(const char *text, size_t length, size_t *invalid);

bool unicode_8_has(int32_t c);
bool unicode_9_has(int32_t c);

typedef bool character_class(int32_t c);
character_class unicode_is_space, unicode_is_letter, unicode_is_word, unicode_is_number,
    unicode_is_punctuation, unicode_is_control, unicode_is_mark, unicode_is_nonspacing_mark,
    unicode_is_ideograph;

/* Byte-level tokenizers spell each byte as a printable character. The second gives -1 for a
 * character that spells no byte. */
int32_t character_of_byte(uint8_t byte);
int byte_of_character(int32_t c);

#endif
