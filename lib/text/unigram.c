/* Unigram chooses the tokens whose scores have the largest sum, by the Viterbi algorithm. */
#include <math.h>

#include "text/tokenizer.h"

/* An unknown character scores this much below the worst token, as in SentencePiece. */
static const double unknown_penalty = 10;

/* The best way to reach one position of the word: its score, and its last token. */
typedef struct {
    double score;
    int32_t id;
    uint32_t length; /* 0 if there is no way yet */
    uint32_t next;   /* once the path is chosen, the end of the token that starts here */
} lattice_node;

static void offer(lattice_node *nodes, size_t start, size_t length, int32_t id, double score)
{
    lattice_node *end = &nodes[start + length];
    score += nodes[start].score;
    if (end->length == 0 || score > end->score)
        *end = (lattice_node){score, id, (uint32_t)length, 0};
}

static void find_best_path(const encoder *e, passage word, lattice_node *nodes)
{
    const word_model *m = &e->t->model;
    for (size_t start = 0, width = 0; start < word.length; start += width) {
        width = utf8_length(word.bytes[start]);
        bool is_known = false;
        trie_node node = TRIE_START;
        for (size_t at = start;
             at < word.length && trie_step(&m->tokens, &node, word.bytes[at++]);) {
            if (encoder_allows(e, node.id)) {
                offer(nodes, start, at - start, node.id, m->scores[node.id]);
                is_known |= at - start == width;
            }
        }
        if (!is_known)
            offer(nodes, start, width, m->unknown_id, m->unknown_score);
    }
    for (size_t end = word.length; end > 0; end -= nodes[end].length)
        nodes[end - nodes[end].length].next = (uint32_t)end;
}

/* A run of unknown characters is looked up once more as a whole, and then byte by byte. */
static void emit_unknown_run(encoder *e, passage run)
{
    const word_model *m = &e->t->model;
    int32_t id = trie_find(&m->tokens, run);
    if (encoder_allows(e, id)) {
        encoder_emit(e, id, run);
    } else if (m->unknown_id != NO_TOKEN && model_has_bytes(m, run)) {
        for (size_t at = 0; at < run.length;) {
            passage character = passage_slice(run, at, at + utf8_length(run.bytes[at]));
            for (size_t end = at + character.length; at < end; at++)
                encoder_emit(e, m->byte_ids[(uint8_t)run.bytes[at]], character);
        }
    } else {
        encoder_emit_unknown(e, run);
    }
}

static void encode_word(encoder *e, passage word)
{
    lattice_node *nodes = scratch_reserve(e->s, &e->symbols, word.length + 1, sizeof *nodes);
    if (nodes == NULL)
        return;
    memset(nodes, 0, (word.length + 1) * sizeof *nodes);
    find_best_path(e, word, nodes);
    int32_t unknown = e->t->model.unknown_id;
    for (size_t start = 0, end = 0; start < word.length; start = end) {
        end = nodes[start].next;
        if (nodes[end].id != unknown) {
            encoder_emit(e, nodes[end].id, passage_slice(word, start, end));
            continue;
        }
        while (end < word.length && nodes[nodes[end].next].id == unknown)
            end = nodes[end].next;
        emit_unknown_run(e, passage_slice(word, start, end));
    }
}

void unigram_read(tch_scope *s, tch_tokenizer *t, json_t *part)
{
    word_model *m = &t->model;
    m->encode_word = encode_word;
    const json_t *pieces = field_array(s, part, "vocab");
    size_t count = json_array_size(pieces);
    m->scores = calloc(count + 1, sizeof *m->scores);
    if (!scope_check_memory(s, m->scores) || !trie_init(s, &m->tokens, count))
        return;
    double worst = INFINITY;
    for (size_t id = 0; id < count && scope_ok(s); id++) {
        const json_t *piece = json_array_get(pieces, id);
        const char *spelling = json_string_value(json_array_get(piece, 0));
        if (spelling != NULL)
            model_add_token(s, t, (int32_t)id, passage_of(spelling));
        else
            field_refuse(s, "vocab", "a list of tokens with their scores");
        m->scores[id] = read_real(s, json_array_get(piece, 1), "score");
        worst = fmin(worst, m->scores[id]);
    }
    m->unknown_score = worst - unknown_penalty;
    m->unknown_id = field_count(s, part, "unk_id", NO_TOKEN);
    if (m->unknown_id != NO_TOKEN && (size_t)m->unknown_id >= count)
        field_refuse(s, "unk_id", "the id of a token");
    model_read_byte_fallback(s, m, part);
}
