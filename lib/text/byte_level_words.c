/* How GPT-2 splits text. It is this regular expression, which takes several times as long:
 *
 *     's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
 */
#include <endian.h>

#include "text/step.h"

typedef enum {
    LETTER,
    NUMBER,
    SPACE,
    SIGN
} character_kind;

static inline character_kind next_kind(passage text, size_t *at)
{
    int32_t c = utf8_next(text.bytes, at);
    if (LIKELY(c < ASCII_COUNT)) {
        if ((c | 0x20) >= 'a' && (c | 0x20) <= 'z')
            return LETTER;
        return c == ' ' || (c >= '\t' && c <= '\r') ? SPACE : c >= '0' && c <= '9' ? NUMBER : SIGN;
    }
    if (unicode_is_letter(c))
        return LETTER;
    return unicode_is_space(c) ? SPACE : unicode_is_number(c) ? NUMBER : SIGN;
}

static size_t contraction_length(passage text)
{
    static const char *const contractions[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (size_t i = 0; *text.bytes == '\'' && i < COUNT_OF(contractions); i++) {
        if (passage_starts_with(text, passage_of(contractions[i])))
            return strlen(contractions[i]);
    }
    return 0;
}

/* How many of 8 bytes are letters of ASCII, before the first that is not. */
static inline size_t count_letters(const char *bytes)
{
    const uint64_t ones = UINT64_MAX / 255, tops = 0x80 * ones;
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    word = le64toh(word);
    const uint64_t lower = (word | 0x20 * ones) & ~tops;
    const uint64_t letters = (lower + (0x80 - 'a') * ones) & ~(lower + (0x7f - 'z') * ones) & ~word;
    const uint64_t others = ~letters & tops;
    return others != 0 ? (size_t)__builtin_ctzll(others) / 8 : 8;
}

size_t byte_level_word_end(passage text, size_t start)
{
    /* Most words are a few letters of ASCII, whose end is found with no branch on their length. */
    const size_t first = start + (text.bytes[start] == ' '), window = 16;
    if (first + window < text.length) {
        const size_t head = count_letters(text.bytes + first);
        const size_t count = head + (count_letters(text.bytes + first + 8) & -(head / 8));
        if (count > 0 && count < window && (uint8_t)text.bytes[first + count] < ASCII_COUNT)
            return first + count;
    }
    size_t end = start + contraction_length(passage_slice(text, start, text.length));
    if (end > start)
        return end;
    end += text.bytes[start] == ' ' && start + 1 < text.length;
    size_t last = end;
    character_kind kind = next_kind(text, &end);
    for (size_t next = end; next < text.length && next_kind(text, &next) == kind; end = next)
        last = end;
    /* The last of several spaces is left for the word after them. */
    return kind == SPACE && end < text.length && last > start ? last : end;
}
