/* The tokenizer handle. Encoding finds the added tokens, normalizes the text between them, splits
 * that into words, has the model turn each word into tokens, and lays a template around them. */
#ifndef TEXT_TOKENIZER_H
#define TEXT_TOKENIZER_H

#include <torchc/tokenizer.h>

#include "text/step.h"
#include "text/trie.h"
#include "text/word_cache.h"

enum {
    LONGEST_TOKEN = 4 << 10, /* in bytes; it bounds the work at each position of a text */
    NORMALIZER_BUFFERS = 2
};

/* ---- The vocabulary ---- */

typedef struct {
    uint32_t start, length; /* of its spelling */
    bool exists, is_special;
    /* How an added token matches. */
    bool is_single_word, strips_left, strips_right;
} token_entry;

typedef struct {
    token_entry *entries; /* by id */
    size_t count;
    text_buffer spellings;
    bool has_marked_nuls; /* see json_mark_nuls */
} vocabulary;

/* Gives an id its spelling. NULL after failing. The entry moves with the next call. */
token_entry *vocabulary_put(tch_scope *s, vocabulary *v, int32_t id, passage spelling);

/* NULL if no token has the id. */
static inline const token_entry *vocabulary_entry(const vocabulary *v, int64_t id)
{
    return (uint64_t)id < v->count && v->entries[id].exists ? &v->entries[id] : NULL;
}

static inline passage vocabulary_spelling(const vocabulary *v, const token_entry *entry)
{
    return passage_slice(buffer_passage(&v->spellings), entry->start, entry->start + entry->length);
}

/* ---- Models, which turn a word into tokens ---- */

typedef struct encoder encoder;

typedef struct {
    uint64_t pair; /* the two ids, plus 1; 0 in an empty slot */
    int32_t rank, id;
} bpe_merge;

typedef struct {
    void (*encode_word)(encoder *e, passage word);
    trie tokens;
    size_t size; /* how many tokens the file lists */
    int32_t unknown_id;
    int32_t byte_ids[256];  /* "<0x00>" and so on; NO_TOKEN without byte fallback */
    passage prefix, suffix; /* of each token but a word's first, and of its last */
    size_t longest_word;    /* WordPiece, in characters */
    bpe_merge *merges;      /* BPE: a hash table */
    int merges_log2;
    bool fuses_unknown, ignores_merges;
    double *scores, unknown_score; /* Unigram */
} word_model;

/* Each takes the file's "model". */
bool model_read(tch_scope *s, tch_tokenizer *t, json_t *part);
void bpe_read(tch_scope *s, tch_tokenizer *t, json_t *part);
void unigram_read(tch_scope *s, tch_tokenizer *t, json_t *part);
void word_level_read(tch_scope *s, tch_tokenizer *t, json_t *part);
void word_piece_read(tch_scope *s, tch_tokenizer *t, json_t *part);

/* For those readers: one token; a "vocab" of spellings and ids with its "unk_token"; and, once
 * the tokens are there, "byte_fallback". */
bool model_add_token(tch_scope *s, tch_tokenizer *t, int32_t id, passage spelling);
bool model_read_vocabulary(tch_scope *s, tch_tokenizer *t, json_t *part);
void model_read_byte_fallback(tch_scope *s, word_model *m, const json_t *part);

/* As trie_walk in the model's tokens, for a spelling from the JSON. */
trie_node model_walk(const tch_tokenizer *t, trie_node from, passage spelling);

/* Whether byte fallback has a token for each byte. */
bool model_has_bytes(const word_model *m, passage text);

/* ---- Added tokens, which are found before the text is split ---- */

typedef struct {
    trie tokens;
    bool may_start[256]; /* by first byte */
    int start_count;     /* of those that are true */
    char last_start;
} added_tokens;

bool added_read(tch_scope *s, tch_tokenizer *t, const json_t *list);

/* Gives the encoder each added token in `text`, and `between` the other parts, if not empty. */
void added_split(encoder *e, const added_tokens *added, passage text,
                 void (*between)(encoder *e, passage text));

/* The id of any token, added or not. */
int32_t tokenizer_find(const tch_tokenizer *t, passage spelling);

/* ---- The post-processor ---- */

enum {
    FIRST_TEXT = -1,
    SECOND_TEXT = -2
};

typedef struct {
    int32_t id; /* of a special token, or FIRST_TEXT or SECOND_TEXT */
    int32_t type;
} template_item;

typedef struct {
    template_item *items;
    size_t count;
} text_template;

typedef struct {
    text_template single, pair;
    bool trims_offsets;     /* so that they leave out a token's spaces */
    bool keeps_first_space; /* but for one before the first token, which the text did not have */
} post_processor;

bool post_processor_read(tch_scope *s, post_processor *p, const json_t *part);

struct tch_tokenizer {
    handle_header header;
    json_t *json; /* holds the texts that the parts point to */
    vocabulary vocabulary;
    word_model model;
    added_tokens raw_added, normalized_added;
    trie added_ids; /* all added tokens, as the file spells them */
    step_list normalizer, pre_tokenizer, decoder;
    text_buffer shown;      /* what each token adds to the decoder's input */
    uint32_t *shown_starts; /* by id, and one more for the end */
    post_processor post_processor;
    cached_word *cache;
    bool has_decoder, needs_origins;
    int32_t pad_id, pad_type;
};

/* Fills in `shown`, once all tokens have been read. */
void decoder_prepare(tch_scope *s, tch_tokenizer *t);

static inline bool tokenizer_check(tch_scope *s, const tch_tokenizer *t)
{
    return scope_check_handle(s, t, HANDLE_TOKENIZER, "t");
}

/* ---- Encoding ---- */

typedef struct {
    int32_t id, type;
    byte_range origin;
} encoded_token;

/* The state of one call. */
struct encoder {
    tch_scope *s;
    const tch_tokenizer *t;
    tch_encode_options options;
    bool wants_offsets;
    bool may_cache; /* not if offsets are wanted, or the piece is part of one that will be cached */
    passage text;
    scratch_array tokens; /* of encoded_token: the results so far, then the text's own */
    size_t count;
    size_t first_of_text;
    step_workspace workspace;
    scratch_array origins, symbols, queue;
    text_buffer buffers[NORMALIZER_BUFFERS + MOST_STEPS]; /* then one for each pre-tokenizer step */
};

/* Checks the tokenizer and the options. encoder_close must follow, even after failing. */
bool encoder_open(encoder *e, tch_scope *s, const tch_tokenizer *t,
                  const tch_encode_options *options, bool wants_offsets);
void encoder_close(encoder *e);

/* Appends the tokens of a text or a pair, truncated and in their template. */
bool encoder_add(encoder *e, const char *text, const char *pair);

/* Appends the token that a part of the text, not empty, has become. */
void encoder_emit(encoder *e, int32_t id, passage source);

/* As encoder_emit for the model's unknown token, and fails if it has none. */
void encoder_emit_unknown(encoder *e, passage source);

/* Whether a model may give a token for its spelling. Many have special tokens in their own
 * vocabulary too, where untrusted text must not reach them. */
static inline bool encoder_allows(const encoder *e, int32_t id)
{
    return id != NO_TOKEN &&
           !(e->options.split_special_tokens && e->t->vocabulary.entries[id].is_special);
}

#endif
