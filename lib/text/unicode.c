#include "text/unicode.h"

#include <utf8proc.h>

static bool is_between(int32_t c, int32_t first, int32_t last)
{
    return c >= first && c <= last;
}

/* How many bytes could start a character that is not ASCII. `*is_whole` tells whether they do. */
static size_t scan_sequence(const uint8_t *bytes, size_t available, bool *is_whole)
{
    *is_whole = false;
    if (!is_between(bytes[0], 0xc2, 0xf4))
        return 1;
    /* The second byte's range excludes overlong forms, surrogates and all past U+10FFFF. */
    int32_t low = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
    int32_t high = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;
    size_t wanted = utf8_length((char)bytes[0]), found = 1;
    for (; found < wanted && found < available && is_between(bytes[found], low, high); found++)
        low = 0x80, high = 0xbf;
    *is_whole = found == wanted;
    return found;
}

size_t utf8_valid_length(const char *text, size_t length, size_t *invalid)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t at = 0;
    while ((at += ascii_length(text + at, length - at)) < length) {
        bool is_whole = false;
        size_t found = scan_sequence(bytes + at, length - at, &is_whole);
        if (!is_whole) {
            *invalid = found;
            return at;
        }
        at += found;
    }
    *invalid = 0;
    return at;
}

bool unicode_is_space(int32_t c)
{
    return is_between(c, '\t', '\r') || c == 0x85 ||
           is_between((int32_t)utf8proc_category(c), UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool unicode_is_letter(int32_t c)
{
    return is_between((int32_t)utf8proc_category(c), UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool unicode_is_word(int32_t c)
{
    int32_t category = (int32_t)utf8proc_category(c);
    bool is_joiner = c == 0x200c || c == 0x200d;
    bool is_enclosed_letter = is_between(c, 0x24b6, 0x24e9) || is_between(c, 0x1f130, 0x1f149) ||
                              is_between(c, 0x1f150, 0x1f169) || is_between(c, 0x1f170, 0x1f189);
    /* Letters, marks, digits and letter-like numbers are consecutive categories. */
    return is_between(category, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           category == UTF8PROC_CATEGORY_PC || is_joiner || is_enclosed_letter;
}

bool unicode_is_number(int32_t c)
{
    return is_between((int32_t)utf8proc_category(c), UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

/* As utf8proc_category, but for the characters whose category has changed since Unicode 8.0. */
static int32_t old_category(int32_t c)
{
    switch (c) {
    case 0x166d:
    case 0x111c9:
        return UTF8PROC_CATEGORY_PO;
    case 0x1734:
    case 0x1171e:
        return UTF8PROC_CATEGORY_MN;
    case 0x1cf2:
    case 0x1cf3:
    case 0xa9bd:
        return UTF8PROC_CATEGORY_MC;
    default:
        return (int32_t)utf8proc_category(c);
    }
}

bool unicode_is_punctuation(int32_t c)
{
    if (c < ASCII_COUNT)
        return is_between(c, '!', '/') || is_between(c, ':', '@') || is_between(c, '[', '`') ||
               is_between(c, '{', '~');
    return is_between(old_category(c), UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO) &&
           unicode_8_has(c);
}

bool unicode_is_control(int32_t c)
{
    return is_between(old_category(c), UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO) &&
           unicode_8_has(c);
}

bool unicode_is_mark(int32_t c)
{
    return is_between(old_category(c), UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) &&
           unicode_9_has(c);
}

bool unicode_is_nonspacing_mark(int32_t c)
{
    bool was_letter_until_9 = c == 0x1885 || c == 0x1886;
    return old_category(c) == UTF8PROC_CATEGORY_MN && unicode_8_has(c) && !was_letter_until_9;
}

/* The ranges that BERT's normalizer takes for Chinese. */
bool unicode_is_ideograph(int32_t c)
{
    return is_between(c, 0x3400, 0x4dbf) || is_between(c, 0x4e00, 0x9fff) ||
           is_between(c, 0xf900, 0xfaff) || is_between(c, 0x20000, 0x2a6df) ||
           is_between(c, 0x2a700, 0x2b81f) || is_between(c, 0x2b920, 0x2ceaf) ||
           is_between(c, 0x2f800, 0x2fa1f);
}

/* A printable byte of Latin-1 spells itself. The others take the characters from U+0100, in order.
 */
enum {
    FOR_CONTROLS = 0x100,
    FOR_DELETE = FOR_CONTROLS + ' ' + 1,
    FOR_SOFT_HYPHEN = FOR_DELETE + 0xa0 - 0x7f + 1,
    SOFT_HYPHEN = 0xad
};

int32_t character_of_byte(uint8_t byte)
{
    if (byte <= ' ')
        return FOR_CONTROLS + byte;
    if (is_between(byte, 0x7f, 0xa0))
        return FOR_DELETE + byte - 0x7f;
    return byte == SOFT_HYPHEN ? FOR_SOFT_HYPHEN : byte;
}

int byte_of_character(int32_t c)
{
    if (c < FOR_CONTROLS)
        return character_of_byte((uint8_t)c) == c ? c : -1;
    if (c < FOR_SOFT_HYPHEN)
        return c < FOR_DELETE ? c - FOR_CONTROLS : c - FOR_DELETE + 0x7f;
    return c == FOR_SOFT_HYPHEN ? SOFT_HYPHEN : -1;
}
