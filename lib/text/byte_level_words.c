/* How GPT-2 splits text. It is this regular expression, which takes several times as long:
 *
 *     's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
 */
#include <endian.h>
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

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

static size_t word_end(passage text, size_t start)
{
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

/* ---- Many words of ASCII at once, with no branch on their lengths ---- */

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

/* A bit for each byte that lies in a range. */
static inline uint64_t between(sixteen_bytes bytes, uint8_t first, uint8_t last)
{
    const sixteen_bytes is_in =
        (sixteen_bytes)((sixteen_bytes)(bytes - first) <= (uint8_t)(last - first));
#if defined(__SSE2__)
    return (uint64_t)_mm_movemask_epi8((__m128i)is_in);
#else
    /* The product gathers the top bit of each byte in its own top byte. */
    const uint64_t tops = UINT64_C(0x8080808080808080), gatherer = UINT64_C(0x0002040810204081);
    uint64_t halves[2];
    memcpy(halves, &is_in, sizeof halves);
    return (le64toh(halves[0]) & tops) * gatherer >> 56 |
           (le64toh(halves[1]) & tops) * gatherer >> 56 << 8;
#endif
}

/* A bit for each later byte that starts a word, as far as all are ASCII and none an apostrophe. */
static uint64_t find_starts(const char block[WORD_BLOCK])
{
    uint64_t letters = 0, digits = 0, blanks = 0, spaces = 0, unusual = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < WORD_BLOCK; i += sizeof(sixteen_bytes)) {
        sixteen_bytes bytes;
        memcpy(&bytes, block + i, sizeof bytes);
        unusual |= (between(bytes, '\'', '\'') | between(bytes, ASCII_COUNT, UINT8_MAX)) << i;
        if (i == 0 && (unusual & 7) != 0)
            return 0;
        letters |= between(bytes | 0x20, 'a', 'z') << i;
        digits |= between(bytes, '0', '9') << i;
        blanks |= between(bytes, ' ', ' ') << i;
        spaces |= between(bytes, '\t', '\r') << i;
    }
    spaces |= blanks;
    const uint64_t changes =
        (letters ^ letters << 1) | (digits ^ digits << 1) | (spaces ^ spaces << 1);
    const uint64_t starts = (changes & ~(blanks << 1)) | (spaces & ~(spaces >> 1));
    /* Whether a byte starts a word depends on the next one too. */
    const uint64_t usual = (unusual - 1) & ~unusual;
    return starts & usual >> 1 & ~UINT64_C(1);
}

size_t byte_level_word_ends(passage text, size_t start, size_t ends[WORD_BLOCK])
{
    char padded[WORD_BLOCK];
    const char *block = text.bytes + start;
    if (text.length - start < WORD_BLOCK)
        block = memcpy(memset(padded, '\'', sizeof padded), block, text.length - start);
    size_t count = 0;
    for (uint64_t starts = find_starts(block); starts != 0; starts &= starts - 1)
        ends[count++] = start + (size_t)__builtin_ctzll(starts);
    if (count == 0)
        ends[count++] = word_end(text, start);
    return count;
}
