/* SentencePiece's precompiled normalizer, applied as Hugging Face's library applies it.
 *
 * Its data is the size of a trie in bytes, the trie in the double-array layout of darts-clone, and
 * the replacements, each ended by a NUL. All numbers have 32 bits and are little-endian. */
#include <endian.h>
#include <utf8proc.h>

#include "text/step.h"

enum {
    UNIT_SIZE = sizeof(uint32_t),
    LONGEST_WHOLE_GRAPHEME = 5 /* in bytes; a longer one is looked up character by character */
};

#define UNIT_IS_VALUE UINT32_C(0x80000000)
#define UNIT_HAS_VALUE UINT32_C(0x100)

static uint32_t number_at(const uint8_t *data, size_t position)
{
    uint32_t number = 0;
    memcpy(&number, data + position * UNIT_SIZE, UNIT_SIZE);
    return le32toh(number);
}

/* Past the end lies a value that matches no byte and names no replacement. */
static uint32_t unit_at(const character_map *map, size_t position)
{
    return position < map->unit_count ? number_at(map->data, 1 + position) : UINT32_MAX;
}

static size_t offset_of(uint32_t unit)
{
    return (size_t)(unit >> 10) << (unit & 0x200 ? 8 : 0);
}

/* The replacement of the shortest prefix that has one, which then stands for all of `text`. */
static const char *look_up(const character_map *map, passage text)
{
    size_t position = offset_of(unit_at(map, 0));
    for (size_t i = 0; i < text.length; i++) {
        position ^= (uint8_t)text.bytes[i];
        uint32_t unit = unit_at(map, position);
        if ((unit & (UNIT_IS_VALUE | 0xff)) != (uint8_t)text.bytes[i])
            return NULL;
        position ^= offset_of(unit);
        if (unit & UNIT_HAS_VALUE) {
            size_t start = unit_at(map, position) & ~UNIT_IS_VALUE;
            bool is_sound = start < map->replacements.length &&
                            !utf8_is_continuation(map->replacements.bytes[start]);
            return is_sound ? map->replacements.bytes + start : NULL;
        }
    }
    return NULL;
}

/* Each new character takes the origin of the old one in its position, or else of the last. */
static bool replace(const character_map *map, passage old, text_buffer *out)
{
    const char *replacement = look_up(map, old);
    if (replacement == NULL)
        return false;
    for (size_t at = 0, from = 0; replacement[at] != '\0';) {
        buffer_put_character(out, utf8_next(replacement, &at), passage_origin(old, from));
        if (from + utf8_length(old.bytes[from]) < old.length)
            from += utf8_length(old.bytes[from]);
    }
    return true;
}

static size_t grapheme_end(passage text, size_t start)
{
    size_t end = start;
    int32_t last = utf8_next(text.bytes, &end), state = 0;
    for (size_t next = end; next < text.length; end = next) {
        int32_t c = utf8_next(text.bytes, &next);
        if ((last | c) < ASCII_COUNT ? last != '\r' || c != '\n'
                                     : utf8proc_grapheme_break_stateful(last, c, &state))
            break;
        last = c;
    }
    return end;
}

static void rewrite_precompiled(step_workspace *w, const text_step *step, passage in,
                                text_buffer *out)
{
    (void)w;
    const character_map *map = &step->precompiled;
    size_t base = out->length;
    for (size_t at = 0; at < in.length;) {
        /* The last character of a run of ASCII may start a longer grapheme, so it is done again. */
        size_t run_end = step_map_ascii(step, in, at, out);
        if (run_end > at) {
            at = run_end - 1;
            out->length--;
        }
        size_t end = grapheme_end(in, at);
        bool is_short_cluster =
            end - at <= LONGEST_WHOLE_GRAPHEME && end - at > utf8_length(in.bytes[at]);
        if (is_short_cluster && replace(map, passage_slice(in, at, end), out))
            at = end;
        for (; at < end; at += utf8_length(in.bytes[at])) {
            passage character = passage_slice(in, at, at + utf8_length(in.bytes[at]));
            if (!replace(map, character, out))
                buffer_append(out, character);
        }
    }
    /* The first character also stands for any that were dropped before it, so it stays first. */
    if (out->origins != NULL && out->length > base)
        out->origins[base].start = passage_origin(in, 0).start;
}

/* Returns the length, or SIZE_MAX for a character that is not of base64. */
static size_t decode_base64(passage text, uint8_t *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = 0;
    uint32_t bits = 0, bit_count = 0;
    for (size_t i = 0; i < text.length && text.bytes[i] != '='; i++) {
        const char *digit = strchr(digits, text.bytes[i]);
        if (digit == NULL)
            return SIZE_MAX;
        bits = bits << 6 | (uint32_t)(digit - digits);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            out[length++] = (uint8_t)(bits >> bit_count);
        }
    }
    return length;
}

static bool unpack(character_map *map, size_t length)
{
    if (length == SIZE_MAX || length < UNIT_SIZE)
        return false;
    map->unit_count = number_at(map->data, 0) / UNIT_SIZE;
    size_t start = (1 + map->unit_count) * UNIT_SIZE, invalid = 0;
    if (start > length)
        return false;
    map->replacements = (passage){(char *)map->data + start, length - start, NULL};
    utf8_valid_length(map->replacements.bytes, map->replacements.length, &invalid);
    return invalid == 0;
}

void precompiled_read(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    passage encoded = field_text(s, part, "precompiled_charsmap", NULL);
    /* The zeros that are left over end the last replacement. */
    character_map map = {.data = calloc(encoded.length + 1, 1)};
    if (scope_check_memory(s, map.data) && !unpack(&map, decode_base64(encoded, map.data)))
        field_refuse(s, "precompiled_charsmap", "SentencePiece's table in base64");
    text_step step = {.rewrite = rewrite_precompiled, .precompiled = map};
    for (int c = 0; c < ASCII_COUNT && scope_ok(s); c++) {
        const char *replacement = look_up(&map, (passage){&(char){(char)c}, 1, NULL});
        int mapped = replacement == NULL ? c : strlen(replacement) == 1 ? *replacement : -1;
        /* CR and LF together are the one grapheme of several ASCII characters. */
        step.mapped_ascii[c] = (int16_t)(c == '\r' ? -1 : mapped);
    }
    steps_add(s, list, step);
}
