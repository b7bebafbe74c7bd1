/* Takes one text, or a pair, through the parts of a tokenizer. */
#include "text/tokenizer.h"

enum {
    LONGEST_TEXT_MIB = 512
};

static const tch_encode_options defaults = TCH_ENCODE_OPTIONS_INIT;

void tch_encode_options_init(tch_encode_options *options, size_t size)
{
    options_init(options, size, &defaults);
}

bool encoder_open(encoder *e, tch_scope *s, const tch_tokenizer *t,
                  const tch_encode_options *options, bool wants_offsets)
{
    *e = (encoder){.s = s,
                   .t = t,
                   .options = defaults,
                   .wants_offsets = wants_offsets,
                   .may_cache = !wants_offsets,
                   .workspace.matcher.s = s};
    return tokenizer_check(s, t) && scope_read_options(s, &e->options, options) &&
           scope_require(s, e->options.max_length >= 0, TCH_ERR_RANGE,
                         "option 'max_length' is negative") &&
           scope_require(s, e->options.pad_id >= -1, TCH_ERR_RANGE,
                         "option 'pad_id' must be an id or -1") &&
           scope_require(
               s, e->options.pad_to_multiple_of > 0 && e->options.pad_to_multiple_of <= INT32_MAX,
               TCH_ERR_RANGE, "option 'pad_to_multiple_of' must be from 1 to %d", INT32_MAX);
}

void encoder_close(encoder *e)
{
    free(e->tokens.items);
    free(e->origins.items);
    free(e->symbols.items);
    free(e->queue.items);
    workspace_free(&e->workspace);
    for (size_t i = 0; i < COUNT_OF(e->buffers) && e->buffers[i].s != NULL; i++)
        buffer_free(&e->buffers[i]);
}

static bool is_spelled_space(int32_t c)
{
    return c == character_of_byte(' ') || unicode_is_space(c);
}

/* Moves each end inwards by as many characters as the token has spaces there. */
static byte_range trimmed(const encoder *e, byte_range origin, passage source)
{
    size_t leading = 0, trailing = 0, start = origin.start, end = origin.end;
    for (size_t at = 0; at < source.length && is_spelled_space(utf8_next(source.bytes, &at));)
        leading++;
    for (size_t at = source.length; at > 0 && is_spelled_space(utf8_previous(source.bytes, &at));)
        trailing++;
    bool is_first = e->count == e->first_of_text || start == 0;
    if (is_first && leading == 1 && e->t->post_processor.keeps_first_space)
        leading = 0;
    for (; leading > 0 && start < end; leading--)
        utf8_next(e->text.bytes, &start);
    for (; trailing > 0 && start < end; trailing--)
        utf8_previous(e->text.bytes, &end);
    return (byte_range){(uint32_t)start, (uint32_t)end};
}

/* Both ends of the source, and whatever a normalizer has moved between them. */
static byte_range origin_of(passage source)
{
    byte_range first = passage_origin(source, 0), last = passage_origin(source, source.length - 1);
    return (byte_range){first.start < last.start ? first.start : last.start,
                        first.end > last.end ? first.end : last.end};
}

void encoder_emit(encoder *e, int32_t id, passage source)
{
    encoded_token *tokens = scratch_reserve(e->s, &e->tokens, e->count + 1, sizeof *tokens);
    if (tokens == NULL)
        return;
    byte_range origin = {0, 0};
    if (e->wants_offsets)
        origin = e->t->post_processor.trims_offsets ? trimmed(e, origin_of(source), source)
                                                    : origin_of(source);
    tokens[e->count++] = (encoded_token){id, 0, origin};
}

void encoder_emit_unknown(encoder *e, passage source)
{
    if (scope_require(e->s, e->t->model.unknown_id != NO_TOKEN, TCH_ERR_FORMAT,
                      "the tokenizer has no token for a part of the text, and no unknown token"))
        encoder_emit(e, e->t->model.unknown_id, source);
}

static piece_receiver encode_piece;
static void encode_words(encoder *e, size_t depth, passage text);

/* Runs the pre-tokenizer's steps from `depth` on, and then the model. */
static void run_steps(encoder *e, size_t depth, passage piece)
{
    const step_list *list = &e->t->pre_tokenizer;
    for (; depth < list->count && piece.length > 0 && scope_ok(e->s); depth++) {
        const text_step *step = &list->steps[depth];
        if (step->splits_words) {
            encode_words(e, depth + 1, piece);
            return;
        }
        if (step->rewrite == NULL) {
            step_split(&e->workspace, step, piece, encode_piece, e, depth + 1);
            return;
        }
        text_buffer *out = &e->buffers[NORMALIZER_BUFFERS + depth];
        out->length = 0;
        step->rewrite(&e->workspace, step, piece, out);
        piece = buffer_passage(out);
    }
    if (piece.length > 0 && scope_ok(e->s))
        e->t->model.encode_word(e, piece);
}

static void run_and_remember(encoder *e, size_t depth, passage piece, cached_word *slot,
                             const word_key *key)
{
    size_t first = e->count;
    e->may_cache = false;
    run_steps(e, depth, piece);
    e->may_cache = true;
    if (e->count - first > MOST_CACHED_IDS || !scope_ok(e->s) || !word_cache_claim(slot))
        return;
    const encoded_token *tokens = e->tokens.items;
    for (slot->count = 0; first + slot->count < e->count; slot->count++)
        slot->ids[slot->count] = tokens[first + slot->count].id;
    word_cache_publish(slot, key);
}

__attribute__((always_inline)) static inline void encode_through_cache(encoder *e, size_t depth,
                                                                       passage piece)
{
    bool starts_text = piece.origins != NULL && piece.origins[0].start == 0;
    if (!e->may_cache || piece.length > LONGEST_CACHED_WORD || starts_text) {
        run_steps(e, depth, piece);
        return;
    }
    /* A piece lies in a buffer, which is padded, or in the user's text. */
    const bool is_padded =
        (uintptr_t)e->text.bytes + e->text.length - (uintptr_t)piece.bytes >= BUFFER_PADDING;
    word_key key =
        word_key_of(piece, is_padded, (uint8_t)(2 * depth + e->options.split_special_tokens));
    bool is_found = false;
    cached_word *slot = word_cache_find(e->t->cache, &key, &is_found);
    if (is_found) {
        encoded_token *tokens =
            scratch_reserve(e->s, &e->tokens, e->count + MOST_CACHED_IDS, sizeof *tokens);
        if (tokens == NULL)
            return;
        /* Two are written in any case, so that few words need the loop. */
        tokens += e->count;
        tokens[0] = (encoded_token){.id = slot->ids[0]};
        tokens[1] = (encoded_token){.id = slot->ids[1]};
        for (size_t i = 2; i < slot->count; i++)
            tokens[i] = (encoded_token){.id = slot->ids[i]};
        e->count += slot->count;
    } else if (slot != NULL) {
        run_and_remember(e, depth, piece, slot, &key);
    } else {
        run_steps(e, depth, piece);
    }
}

static void encode_piece(void *context, size_t depth, passage piece)
{
    encode_through_cache(context, depth, piece);
}

static void encode_words(encoder *e, size_t depth, passage text)
{
    size_t ends[WORD_BLOCK];
    for (size_t start = 0; start < text.length;) {
        const size_t count = byte_level_word_ends(text, start, ends);
        for (size_t i = 0; i < count; start = ends[i++])
            encode_through_cache(e, depth, passage_slice(text, start, ends[i]));
    }
}

static void encode_normalized(encoder *e, passage text)
{
    run_steps(e, 0, text);
}

static void encode_raw(encoder *e, passage text)
{
    added_split(e, &e->t->normalized_added,
                steps_rewrite(&e->workspace, &e->t->normalizer, text, e->buffers),
                encode_normalized);
}

/* Each byte of the user's text comes from the whole of its character. */
static const byte_range *own_origins(encoder *e, passage text)
{
    byte_range *origins = scratch_reserve(e->s, &e->origins, text.length + 1, sizeof *origins);
    for (size_t at = 0; origins != NULL && at < text.length;) {
        byte_range character = {(uint32_t)at, (uint32_t)(at + utf8_length(text.bytes[at]))};
        while (at < character.end)
            origins[at++] = character;
    }
    return origins;
}

/* Appends a text's own tokens, and returns how many they are. */
static size_t encode_text(encoder *e, const char *bytes, const char *name)
{
    passage text = passage_of(bytes);
    size_t invalid = 0, valid = utf8_valid_length(text.bytes, text.length, &invalid);
    if (!scope_require(e->s, text.length <= (size_t)LONGEST_TEXT_MIB << 20, TCH_ERR_RANGE,
                       "the %s is longer than %d MiB, the limit", name, LONGEST_TEXT_MIB) ||
        !scope_require(e->s, invalid == 0, TCH_ERR_FORMAT,
                       "the %s is not UTF-8: byte %zu, 0x%02x, starts no character", name, valid,
                       (uint8_t)text.bytes[valid]))
        return 0;
    bool tracks_origins = e->wants_offsets || e->t->needs_origins;
    if (tracks_origins)
        text.origins = own_origins(e, text);
    for (size_t i = 0; i < NORMALIZER_BUFFERS + e->t->pre_tokenizer.count; i++)
        buffer_reuse(&e->buffers[i], e->s, text.length, tracks_origins);
    e->text = text;
    e->first_of_text = e->count;
    if (scope_ok(e->s))
        added_split(e, &e->t->raw_added, text, encode_raw);
    return e->count - e->first_of_text;
}

/* Shortens the longer text first. If both must share, the longer one gets the odd token. */
static void truncate_lengths(size_t lengths[2], size_t limit)
{
    if (lengths[0] + lengths[1] <= limit)
        return;
    size_t longer = lengths[0] > lengths[1] ? 0 : 1;
    if (2 * lengths[1 - longer] > limit)
        lengths[1 - longer] = limit / 2;
    lengths[longer] = limit - lengths[1 - longer];
}

/* Writes the template, filled in, after the texts' own tokens. */
static void fill_template(encoder *e, const text_template *template, const size_t starts[2],
                          const size_t lengths[2])
{
    for (size_t i = 0; i < template->count; i++) {
        template_item item = template->items[i];
        size_t text = item.id == SECOND_TEXT;
        size_t count = item.id < 0 ? lengths[text] : e->options.add_special_tokens;
        encoded_token *tokens =
            scratch_reserve(e->s, &e->tokens, e->count + count + 1, sizeof *tokens);
        for (size_t j = 0; tokens != NULL && j < count; j++) {
            tokens[e->count] =
                item.id < 0 ? tokens[starts[text] + j] : (encoded_token){.id = item.id};
            tokens[e->count++].type = item.type;
        }
    }
}

bool encoder_add(encoder *e, const char *text, const char *pair)
{
    const post_processor *p = &e->t->post_processor;
    const text_template *template = pair != NULL ? &p->pair : &p->single;
    int64_t special_count = 0, limit = e->options.max_length;
    for (size_t i = 0; i < template->count; i++)
        special_count += e->options.add_special_tokens && template->items[i].id >= 0;
    if (!scope_require(e->s, limit == 0 || limit >= special_count, TCH_ERR_RANGE,
                       "option 'max_length' is %" PRId64 ", but the special tokens take %" PRId64,
                       limit, special_count))
        return false;

    size_t starts[2] = {e->count}, lengths[2] = {encode_text(e, text, "text")};
    starts[1] = e->count;
    if (pair != NULL)
        lengths[1] = encode_text(e, pair, "second text");
    if (limit > 0)
        truncate_lengths(lengths, (size_t)(limit - special_count));
    if (template->count == 1 && template->items->id == FIRST_TEXT && template->items->type == 0) {
        e->count = starts[0] + lengths[0];
        return scope_ok(e->s);
    }
    size_t filled = e->count;
    fill_template(e, template, starts, lengths);
    encoded_token *tokens = e->tokens.items;
    if (e->count > filled)
        memmove(tokens + starts[0], tokens + filled, (e->count - filled) * sizeof *tokens);
    e->count -= filled - starts[0];
    return scope_ok(e->s);
}
