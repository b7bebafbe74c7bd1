/* The spellings of tokens, and what the readers of all models share. */
#include <stdio.h>

#include "file/json.h"
#include "text/tokenizer.h"

enum {
    MOST_TOKENS = 1 << 22
};

static bool make_entries(tch_scope *s, vocabulary *v, size_t count)
{
    /* The capacity is always the next power of two. */
    size_t capacity = 1;
    if (v->count > 1)
        capacity <<= 64 - __builtin_clzll(v->count - 1);
    if (v->entries == NULL || count > capacity) {
        while (capacity < count)
            capacity *= 2;
        token_entry *grown = reallocarray(v->entries, capacity, sizeof *grown);
        if (!scope_check_memory(s, grown))
            return false;
        v->entries = grown;
    }
    memset(v->entries + v->count, 0, (count - v->count) * sizeof *v->entries);
    v->count = count;
    return true;
}

static void append_spelling(vocabulary *v, passage spelling)
{
    if (v->has_marked_nuls) {
        pattern_matcher matcher = {.s = v->spellings.s};
        text_pattern mark = {.literal = passage_of(JSON_NUL_MARK)};
        pattern_replace(&matcher, &mark, spelling, (passage){"", 1, NULL}, &v->spellings);
    } else {
        buffer_append(&v->spellings, spelling);
    }
}

token_entry *vocabulary_put(tch_scope *s, vocabulary *v, int32_t id, passage spelling)
{
    if (!scope_require(s, id < MOST_TOKENS, TCH_ERR_FORMAT,
                       "the tokenizer has the id %d, and the limit is %d", id, MOST_TOKENS - 1) ||
        !scope_require(s, spelling.length <= LONGEST_TOKEN, TCH_ERR_FORMAT,
                       "token %d is longer than %d bytes, the limit", id, LONGEST_TOKEN) ||
        ((size_t)id >= v->count && !make_entries(s, v, (size_t)id + 1)))
        return NULL;
    token_entry *entry = &v->entries[id];
    entry->exists = true;
    entry->start = (uint32_t)v->spellings.length;
    append_spelling(v, spelling);
    entry->length = (uint32_t)v->spellings.length - entry->start;
    return scope_ok(s) ? entry : NULL;
}

bool model_add_token(tch_scope *s, tch_tokenizer *t, int32_t id, passage spelling)
{
    const token_entry *entry = vocabulary_put(s, &t->vocabulary, id, spelling);
    t->model.size++;
    return entry != NULL &&
           trie_add(s, &t->model.tokens, vocabulary_spelling(&t->vocabulary, entry), id);
}

bool model_read_vocabulary(tch_scope *s, tch_tokenizer *t, json_t *part)
{
    json_t *ids = json_object_get(part, "vocab");
    if (!json_is_object(ids))
        return field_refuse(s, "vocab", "an object");
    if (!trie_init(s, &t->model.tokens, json_object_size(ids)))
        return false;
    for (void *item = json_object_iter(ids); item != NULL && scope_ok(s);
         item = json_object_iter_next(ids, item)) {
        int32_t id = read_count(s, json_object_iter_value(item), "vocab");
        if (scope_require(s, vocabulary_entry(&t->vocabulary, id) == NULL, TCH_ERR_FORMAT,
                          "two tokens have the id %d", id))
            model_add_token(s, t, id, passage_of(json_object_iter_key(item)));
    }
    t->model.unknown_id = trie_find(&t->model.tokens, field_text(s, part, "unk_token", ""));
    return scope_ok(s);
}

void model_read_byte_fallback(tch_scope *s, word_model *m, const json_t *part)
{
    bool falls_back = field_flag(s, part, "byte_fallback", false);
    for (unsigned byte = 0; byte < COUNT_OF(m->byte_ids); byte++) {
        char spelling[sizeof "<0x00>"];
        snprintf(spelling, sizeof spelling, "<0x%02X>", byte);
        m->byte_ids[byte] = falls_back ? trie_find(&m->tokens, passage_of(spelling)) : NO_TOKEN;
    }
}

trie_node model_walk(const tch_tokenizer *t, trie_node from, passage spelling)
{
    passage mark = passage_of(JSON_NUL_MARK);
    for (size_t at = 0; at < spelling.length;) {
        bool is_nul = t->vocabulary.has_marked_nuls &&
                      passage_starts_with(passage_slice(spelling, at, spelling.length), mark);
        trie_step(&t->model.tokens, &from, (char)(is_nul ? '\0' : spelling.bytes[at]));
        at += is_nul ? mark.length : 1;
    }
    return from;
}

bool model_has_bytes(const word_model *m, passage text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (m->byte_ids[(uint8_t)text.bytes[i]] == NO_TOKEN)
            return false;
    }
    return true;
}

/* Older files do not name their model. */
static const char *implied_type(const json_t *part)
{
    if (json_object_get(part, "merges") != NULL)
        return "BPE";
    if (json_is_array(json_object_get(part, "vocab")))
        return "Unigram";
    return json_object_get(part, "max_input_chars_per_word") != NULL ? "WordPiece" : "WordLevel";
}

bool model_read(tch_scope *s, tch_tokenizer *t, json_t *part)
{
    static const struct {
        const char *type;
        void (*read)(tch_scope *s, tch_tokenizer *t, json_t *part);
    } models[] = {{"BPE", bpe_read},
                  {"Unigram", unigram_read},
                  {"WordLevel", word_level_read},
                  {"WordPiece", word_piece_read}};
    if (!json_is_object(part))
        return field_refuse(s, "model", "an object, as it is in a tokenizer.json");
    const char *type = field_text(s, part, "type", implied_type(part)).bytes;
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        if (strcmp(models[i].type, type) == 0) {
            models[i].read(s, t, part);
            /* These are most of the file, and have been copied. */
            json_object_del(part, "vocab");
            json_object_del(part, "merges");
            return scope_ok(s);
        }
    }
    return field_refuse_type(s, "model", type);
}
