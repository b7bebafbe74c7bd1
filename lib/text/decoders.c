/* Each decoder turns a list of tokens, as step.h describes it, into another. */
#include "text/step.h"

enum {
    CLEANS_UP = 1,
    DROPS_FIRST_SPACES = 2
};

#define NOWHERE ((byte_range){0, 0})

/* Takes the first token off a list. */
static bool take_token(passage *list, passage *token)
{
    const char *end = memchr(list->bytes, TOKEN_END, list->length);
    if (end == NULL)
        return false;
    *token = passage_slice(*list, 0, (size_t)(end - list->bytes));
    *list = passage_slice(*list, token->length + 1, list->length);
    return true;
}

static void end_token(text_buffer *out)
{
    buffer_put_byte(out, TOKEN_END, NOWHERE);
}

static void add_token(text_buffer *out, passage token)
{
    buffer_append(out, token);
    end_token(out);
}

static void replace_literal(step_workspace *w, passage text, passage old, const char *new,
                            text_buffer *out)
{
    text_pattern pattern = {.literal = old};
    pattern_replace(&w->matcher, &pattern, text, passage_of(new), out);
}

/* Removes the spaces before English punctuation and contractions, in the token at `start`. */
static void clean_up(text_buffer *out, size_t start)
{
    static const char *const changes[][2] = {
        {" .", "."},   {" ?", "?"},     {" !", "!"},     {" ,", ","},
        {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},   {" do not", " don't"},
        {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
    };
    /* Each change has a byte below 'A' after its first, which most words lack. */
    bool may_change = false;
    for (size_t at = start + 1; at < out->length; at++)
        may_change |= (uint8_t)out->bytes[at] < 'A';
    for (size_t i = 0; may_change && i < COUNT_OF(changes); i++) {
        passage old = passage_of(changes[i][0]), new = passage_of(changes[i][1]);
        size_t kept = start;
        for (size_t at = start; at < out->length;) {
            if (out->bytes[at] == ' ' &&
                passage_starts_with(passage_slice(buffer_passage(out), at, out->length), old)) {
                memcpy(out->bytes + kept, new.bytes, new.length);
                kept += new.length;
                at += old.length;
            } else {
                out->bytes[kept++] = out->bytes[at++];
            }
        }
        out->length = kept;
    }
}

static void decode_word_pieces(step_workspace *w, const text_step *step, passage in,
                               text_buffer *out)
{
    (void)w;
    for (passage token; take_token(&in, &token);) {
        const size_t start = out->length;
        bool is_first = start == 0;
        if (!is_first && passage_starts_with(token, step->text))
            token = passage_slice(token, step->text.length, token.length);
        else if (!is_first)
            buffer_put_byte(out, ' ', NOWHERE);
        buffer_append(out, token);
        if (step->options & CLEANS_UP)
            clean_up(out, start);
        end_token(out);
    }
}

static void decode_ctc(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    text_buffer unpadded = buffer_for(out->s, in.length, false);
    for (passage token, last = passage_of(""); take_token(&in, &token); last = token) {
        if (passage_equals(token, last))
            continue;
        unpadded.length = 0;
        replace_literal(w, token, step->text, "", &unpadded);
        if (unpadded.length == 0)
            continue;
        if (step->options & CLEANS_UP) {
            clean_up(&unpadded, 0);
            replace_literal(w, buffer_passage(&unpadded), step->other_text, " ", out);
        } else {
            buffer_append(out, buffer_passage(&unpadded));
        }
        end_token(out);
    }
    buffer_free(&unpadded);
}

static void decode_suffixes(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    for (passage token; take_token(&in, &token); end_token(out))
        replace_literal(w, token, step->text, in.length > 0 ? " " : "", out);
}

static void decode_metaspace(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    for (passage token; take_token(&in, &token); end_token(out)) {
        bool drops = step->options & DROPS_FIRST_SPACES && out->length == 0;
        replace_literal(w, token, step->text, drops ? "" : " ", out);
    }
}

static void decode_replacing(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    for (passage token; take_token(&in, &token); end_token(out))
        rewrite_replace(w, step, token, out);
}

static void decode_stripping(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    (void)w;
    size_t width = step->text.length;
    for (passage token; take_token(&in, &token); add_token(out, token)) {
        for (size_t i = 0; i < step->left && passage_starts_with(token, step->text); i++)
            token = passage_slice(token, width, token.length);
        for (size_t i = 0; i < step->right && token.length >= width; i++) {
            if (!passage_equals(passage_slice(token, token.length - width, token.length),
                                step->text))
                break;
            token.length -= width;
        }
    }
}

static void decode_fusing(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    (void)w, (void)step;
    for (passage token; take_token(&in, &token);)
        buffer_append(out, token);
    end_token(out);
}

/* A token with a character that spells no byte, as an added one may have, stands for itself. */
void append_spelled_bytes(text_buffer *bytes, passage token)
{
    size_t start = bytes->length;
    for (size_t at = 0; at < token.length;) {
        int byte = byte_of_character(utf8_next(token.bytes, &at));
        if (byte < 0) {
            bytes->length = start;
            buffer_append(bytes, token);
            return;
        }
        buffer_put_byte(bytes, (char)byte, NOWHERE);
    }
}

void decode_spelled_bytes(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    (void)w, (void)step;
    for (passage token; take_token(&in, &token);)
        append_spelled_bytes(out, token);
}

/* Makes one token of any bytes, with U+FFFD for what is not UTF-8. */
static void decode_utf8(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    (void)w, (void)step;
    while (in.length > 0) {
        size_t invalid = 0, valid = utf8_valid_length(in.bytes, in.length, &invalid);
        buffer_append(out, passage_slice(in, 0, valid));
        buffer_append(out, passage_of(invalid > 0 ? REPLACEMENT_CHARACTER : ""));
        in = passage_slice(in, valid + invalid, in.length);
    }
    end_token(out);
}

/* The byte of a token such as "<0x0A>", or -1. */
static int fallback_byte(passage token)
{
    if (token.length != strlen("<0x00>") || !passage_starts_with(token, passage_of("<0x")))
        return -1;
    char digits[] = {token.bytes[3], token.bytes[4], '\0'};
    bool is_byte = token.bytes[5] == '>' && strspn(digits, "0123456789abcdefABCDEF") == 2;
    return is_byte ? (int)strtol(digits, NULL, 16) : -1;
}

/* Ends the run of bytes that `out` has from `start` on. If it is not UTF-8, each becomes U+FFFD. */
static void end_byte_run(text_buffer *out, size_t start)
{
    size_t count = out->length - start, invalid = 0;
    if (count == 0)
        return;
    if (utf8_valid_length(out->bytes + start, count, &invalid) == count) {
        end_token(out);
        return;
    }
    for (out->length = start; count > 0; count--)
        add_token(out, passage_of(REPLACEMENT_CHARACTER));
}

static void decode_byte_fallback(step_workspace *w, const text_step *step, passage in,
                                 text_buffer *out)
{
    (void)w, (void)step;
    size_t run_start = 0;
    for (passage token; take_token(&in, &token);) {
        int byte = fallback_byte(token);
        if (byte >= 0) {
            buffer_put_byte(out, (char)byte, NOWHERE);
            continue;
        }
        end_byte_run(out, run_start);
        add_token(out, token);
        run_start = out->length;
    }
    end_byte_run(out, run_start);
}

enum {
    DECODER_BYTE_FALLBACK,
    DECODER_BYTE_LEVEL,
    DECODER_CTC,
    DECODER_FUSE,
    DECODER_METASPACE,
    DECODER_REPLACE,
    DECODER_STRIP,
    DECODER_SUFFIX,
    DECODER_WORD_PIECE
};

static passage read_mark(tch_scope *s, const json_t *part, const char *name)
{
    passage mark = field_text(s, part, name, NULL);
    if (mark.length == 0)
        field_refuse(s, name, "a string that is not empty");
    return mark;
}

static text_step step_of(tch_scope *s, const json_t *part, int decoder)
{
    int cleans_up = field_flag(s, part, "cleanup", true) ? CLEANS_UP : 0;
    switch (decoder) {
    case DECODER_BYTE_FALLBACK:
        return (text_step){.rewrite = decode_byte_fallback};
    case DECODER_BYTE_LEVEL:
        return (text_step){.rewrite = decode_utf8};
    case DECODER_CTC:
        return (text_step){.rewrite = decode_ctc,
                           .text = read_mark(s, part, "pad_token"),
                           .other_text = read_mark(s, part, "word_delimiter_token"),
                           .options = cleans_up};
    case DECODER_FUSE:
        return (text_step){.rewrite = decode_fusing};
    case DECODER_METASPACE:
        return (text_step){
            .rewrite = decode_metaspace,
            .text = field_character(s, part, "replacement"),
            .options = metaspace_read_scheme(s, part) != METASPACE_NEVER ? DROPS_FIRST_SPACES : 0};
    case DECODER_REPLACE:
        return (text_step){.rewrite = decode_replacing,
                           .pattern = pattern_read(s, part),
                           .text = field_text(s, part, "content", NULL)};
    case DECODER_STRIP:
        return (text_step){.rewrite = decode_stripping,
                           .text = field_character(s, part, "content"),
                           .left = (size_t)field_count(s, part, "start", 0),
                           .right = (size_t)field_count(s, part, "stop", 0)};
    case DECODER_SUFFIX:
        return (text_step){.rewrite = decode_suffixes, .text = read_mark(s, part, "suffix")};
    default:
        return (text_step){.rewrite = decode_word_pieces,
                           .text = field_text(s, part, "prefix", "##"),
                           .options = cleans_up};
    }
}

static void read_decoder(tch_scope *s, void *list, const json_t *part, int decoder)
{
    if (decoder == DECODER_BYTE_LEVEL)
        steps_add(s, list, (text_step){.rewrite = decode_spelled_bytes});
    steps_add(s, list, step_of(s, part, decoder));
}

static const part_reader readers[] = {
    {"BPEDecoder", read_decoder, DECODER_SUFFIX},
    {"ByteFallback", read_decoder, DECODER_BYTE_FALLBACK},
    {"ByteLevel", read_decoder, DECODER_BYTE_LEVEL},
    {"CTC", read_decoder, DECODER_CTC},
    {"Fuse", read_decoder, DECODER_FUSE},
    {"Metaspace", read_decoder, DECODER_METASPACE},
    {"Replace", read_decoder, DECODER_REPLACE},
    {"Strip", read_decoder, DECODER_STRIP},
    {"WordPiece", read_decoder, DECODER_WORD_PIECE},
    {NULL, NULL, 0},
};

const part_family decoders = {"decoder", "decoders", readers};
