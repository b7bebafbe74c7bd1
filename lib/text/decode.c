/* From ids to text, at once or as they come. */
#include "text/tokenizer.h"

enum {
    LONGEST_CONTEXT = 8 /* tokens, which is enough to reach back to the start of a character */
};

/* NULL for a token that decoding leaves out. */
static const token_entry *shown_entry(const tch_tokenizer *t, int64_t id)
{
    const token_entry *entry = vocabulary_entry(&t->vocabulary, id);
    return entry != NULL && !entry->is_special ? entry : NULL;
}

/* Whether the decoder's first step is done for each token in advance. */
static bool shows_bytes(const tch_tokenizer *t)
{
    return t->decoder.count > 0 && t->decoder.steps->rewrite == decode_spelled_bytes;
}

void decoder_prepare(tch_scope *s, tch_tokenizer *t)
{
    t->shown = buffer_for(s, INT32_MAX, false);
    t->shown_starts = calloc(t->vocabulary.count + 1, sizeof *t->shown_starts);
    if (!scope_check_memory(s, t->shown_starts) ||
        !buffer_reserve(&t->shown, t->vocabulary.spellings.length + 2 * t->vocabulary.count))
        return;
    for (size_t id = 0; id < t->vocabulary.count; id++) {
        const token_entry *entry = shown_entry(t, (int64_t)id);
        if (entry != NULL && shows_bytes(t)) {
            append_spelled_bytes(&t->shown, vocabulary_spelling(&t->vocabulary, entry));
        } else if (entry != NULL) {
            buffer_append(&t->shown, passage_of(t->has_decoder ? "" : " "));
            buffer_append(&t->shown, vocabulary_spelling(&t->vocabulary, entry));
            buffer_put_byte(&t->shown, TOKEN_END, (byte_range){0, 0});
        }
        t->shown_starts[id + 1] = (uint32_t)t->shown.length;
    }
    t->shown.s = NULL;
}

static passage list_tokens(const tch_tokenizer *t, const int64_t *ids, size_t count,
                           text_buffer *out)
{
    for (size_t i = 0; i < count; i++) {
        if (!scope_require(out->s, ids[i] >= 0, TCH_ERR_RANGE, "the id %" PRId64 " is negative",
                           ids[i]))
            break;
        if ((uint64_t)ids[i] >= t->vocabulary.count)
            continue;
        const size_t start = t->shown_starts[ids[i]], length = t->shown_starts[ids[i] + 1] - start;
        if (!buffer_reserve(out, length))
            break;
        if (LIKELY(length <= BUFFER_PADDING))
            memcpy(out->bytes + out->length, t->shown.bytes + start, BUFFER_PADDING);
        else
            memcpy(out->bytes + out->length, t->shown.bytes + start, length);
        out->length += length;
    }
    /* With no decoder, a space comes before each token but the first. */
    return passage_slice(buffer_passage(out), !t->has_decoder && out->length > 0, out->length);
}

static const char *join_tokens(tch_scope *s, passage list)
{
    char *text = scope_ok(s) ? scope_reserve(s, list.length + 1, 1) : NULL;
    if (text == NULL)
        return NULL;
    /* Many decoders leave one long token. */
    const char *first_end = memchr(list.bytes, TOKEN_END, list.length);
    size_t length = strnlen(list.bytes, first_end != NULL ? (size_t)(first_end - list.bytes) : 0);
    memcpy(text, list.bytes, length);
    for (size_t i = length; i < list.length; i++) {
        text[length] = list.bytes[i];
        length += list.bytes[i] != TOKEN_END && list.bytes[i] != '\0';
    }
    text[length] = '\0';
    return text;
}

static const char *decode(tch_scope *s, const tch_tokenizer *t, const int64_t *ids, size_t count)
{
    text_buffer tokens = buffer_for(s, INT32_MAX, false);
    const passage list = list_tokens(t, ids, count, &tokens);
    const step_list rest =
        shows_bytes(t) ? (step_list){t->decoder.steps + 1, t->decoder.count - 1} : t->decoder;
    step_workspace workspace = {.matcher.s = s};
    text_buffer buffers[] = {buffer_for(s, tokens.length, false),
                             buffer_for(s, tokens.length, false)};
    const char *text = join_tokens(s, steps_rewrite(&workspace, &rest, list, buffers));
    buffer_free(&tokens);
    buffer_free(&buffers[0]);
    buffer_free(&buffers[1]);
    workspace_free(&workspace);
    return text;
}

const char *tch_tokenizer_decode(tch_scope *s, const tch_tokenizer *t, tch_ints ids)
{
    return scope_enter(s) && tokenizer_check(s, t) && scope_check_list(s, ids, "ids")
               ? decode(s, t, ids.data, ids.count)
               : NULL;
}

/* Decoders treat the first token apart, and some join it with the one before. So new ids are
 * decoded after a few old ones: those from `*start` on. Returns the text of the old ones alone. */
static const char *decode_context(tch_scope *s, const tch_tokenizer *t, const int64_t *ids,
                                  size_t *start)
{
    const char *text = "";
    for (size_t end = *start, used = 0; *start > 0 && used < LONGEST_CONTEXT;) {
        if (shown_entry(t, ids[--*start]) == NULL)
            continue;
        used++;
        text = decode(s, t, ids + *start, end - *start);
        if (text == NULL || (*text != '\0' && text_after(text, REPLACEMENT_CHARACTER) == NULL))
            break;
    }
    return text;
}

static bool ends_within_character(const char *text)
{
    size_t length = strlen(text), width = strlen(REPLACEMENT_CHARACTER);
    return length >= width && strcmp(text + length - width, REPLACEMENT_CHARACTER) == 0;
}

const char *tch_tokenizer_decode_next(tch_scope *s, const tch_tokenizer *t, tch_ints ids,
                                      size_t *done)
{
    if (!scope_enter(s) || !tokenizer_check(s, t) || !scope_check_list(s, ids, "ids") ||
        !scope_check_pointer(s, done, "done") ||
        !scope_require(s, *done <= ids.count, TCH_ERR_RANGE,
                       "%zu ids are said to be done, but there are %zu", *done, ids.count))
        return NULL;
    if (*done == ids.count)
        return "";
    SCOPE_LOCAL(local, s);
    size_t start = *done;
    const char *before = decode_context(local, t, ids.data, &start);
    const char *after = decode(local, t, ids.data + start, ids.count - start);
    if (before == NULL || after == NULL)
        return NULL;
    if (ends_within_character(after))
        return "";
    size_t shared = 0;
    while (before[shared] != '\0' && before[shared] == after[shared])
        shared++;
    while (utf8_is_continuation(after[shared]))
        shared--;
    const char *added = scope_copy_text(s, after + shared);
    if (added != NULL)
        *done = ids.count;
    return added;
}
