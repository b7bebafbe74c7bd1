/* WordPiece takes the longest token that fits, again and again. WordLevel knows whole words only.
 */
#include "text/tokenizer.h"

static bool has_more_characters(passage word, size_t limit)
{
    size_t count = 0;
    for (size_t i = 0; word.length > limit && i < word.length; i++)
        count += !utf8_is_continuation(word.bytes[i]);
    return count > limit;
}

/* Returns the end of the longest token at `start`, or `start` if there is none. */
static size_t emit_longest(encoder *e, passage word, size_t start)
{
    const word_model *m = &e->t->model;
    trie_node node = start > 0 ? trie_walk(&m->tokens, TRIE_START, m->prefix) : TRIE_START;
    size_t end = start;
    int32_t id = NO_TOKEN;
    for (size_t at = start; at < word.length && trie_step(&m->tokens, &node, word.bytes[at++]);) {
        if (encoder_allows(e, node.id)) {
            id = node.id;
            end = at;
        }
    }
    if (end > start)
        encoder_emit(e, id, passage_slice(word, start, end));
    return end;
}

static void encode_pieces(encoder *e, passage word)
{
    size_t count_before = e->count;
    bool is_known = !has_more_characters(word, e->t->model.longest_word);
    for (size_t start = 0; is_known && start < word.length;) {
        size_t end = emit_longest(e, word, start);
        is_known = end > start;
        start = end;
    }
    if (!is_known) {
        e->count = count_before;
        encoder_emit_unknown(e, word);
    }
}

void word_piece_read(tch_scope *s, tch_tokenizer *t, json_t *part)
{
    t->model.encode_word = encode_pieces;
    t->model.prefix = field_text(s, part, "continuing_subword_prefix", "##");
    t->model.longest_word = (size_t)field_count(s, part, "max_input_chars_per_word", 100);
    model_read_vocabulary(s, t, part);
}

static void encode_whole(encoder *e, passage word)
{
    int32_t id = trie_find(&e->t->model.tokens, word);
    if (encoder_allows(e, id))
        encoder_emit(e, id, word);
    else
        encoder_emit_unknown(e, word);
}

void word_level_read(tch_scope *s, tch_tokenizer *t, json_t *part)
{
    t->model.encode_word = encode_whole;
    model_read_vocabulary(s, t, part);
}
