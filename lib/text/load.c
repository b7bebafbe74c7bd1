/* Reading tokenizer.json, and looking tokens up. */
#include <sys/stat.h>

#include "file/json.h"
#include "file/source.h"
#include "text/tokenizer.h"

enum {
    LARGEST_FILE_MIB = 256
};

static void finalize(void *object)
{
    tch_tokenizer *t = object;
    json_decref(t->json);
    free(t->cache);
    buffer_free(&t->shown);
    free(t->shown_starts);
    free(t->vocabulary.entries);
    buffer_free(&t->vocabulary.spellings);
    trie_free(&t->model.tokens);
    free(t->model.merges);
    free(t->model.scores);
    trie_free(&t->raw_added.tokens);
    trie_free(&t->normalized_added.tokens);
    trie_free(&t->added_ids);
    steps_free(&t->normalizer);
    steps_free(&t->pre_tokenizer);
    steps_free(&t->decoder);
    free(t->post_processor.single.items);
    free(t->post_processor.pair.items);
}

static const handle_class tokenizer_class = {.kind = HANDLE_TOKENIZER, .finalize = finalize};

static bool check_size(tch_scope *s, size_t bytes)
{
    return scope_require(s, bytes <= (size_t)LARGEST_FILE_MIB << 20, TCH_ERR_FORMAT,
                         "the tokenizer is larger than %d MiB, the limit", LARGEST_FILE_MIB);
}

static bool parse(tch_scope *s, tch_tokenizer *t, const char *text, size_t bytes)
{
    const char *marked = json_mark_nuls(s, text, bytes);
    t->vocabulary.has_marked_nuls = marked != text;
    /* Only Unigram, which has this field, needs the digits of its numbers: see read_real. */
    if (marked != NULL && memmem(marked, bytes, "\"unk_id\"", strlen("\"unk_id\"")) != NULL)
        marked = json_quote_reals(s, marked, &bytes);
    if (marked == NULL)
        return false;
    json_error_t error;
    t->json = json_parse(s, marked, bytes, &error);
    return t->json != NULL ||
           (scope_ok(s) &&
            scope_fail(s, TCH_ERR_FORMAT, "the tokenizer is not JSON: line %d: %s", error.line,
                       text_is_printable(error.text) ? error.text : "?"));
}

static void read_padding(tch_scope *s, tch_tokenizer *t)
{
    static const char *const usual[] = {"[PAD]", "<pad>", "<|pad|>"};
    int32_t id = NO_TOKEN;
    for (size_t i = 0; i < COUNT_OF(usual) && id == NO_TOKEN; i++)
        id = trie_find(&t->added_ids, passage_of(usual[i]));
    const json_t *padding = json_object_get(t->json, "padding");
    t->pad_id = field_count(s, padding, "pad_id", id != NO_TOKEN ? id : 0);
    t->pad_type = field_count(s, padding, "pad_type_id", 0);
}

static void read_parts(tch_scope *s, tch_tokenizer *t)
{
    const json_t *decoder = json_object_get(t->json, "decoder");
    t->has_decoder = field_is_given(decoder);
    t->vocabulary.spellings = buffer_for(s, INT32_MAX, false);
    if (part_read(s, &normalizers, json_object_get(t->json, "normalizer"), &t->normalizer) &&
        part_read(s, &pre_tokenizers, json_object_get(t->json, "pre_tokenizer"),
                  &t->pre_tokenizer) &&
        part_read(s, &decoders, decoder, &t->decoder) &&
        post_processor_read(s, &t->post_processor, json_object_get(t->json, "post_processor")) &&
        model_read(s, t, json_object_get(t->json, "model")) &&
        added_read(s, t, json_object_get(t->json, "added_tokens"))) {
        read_padding(s, t);
        decoder_prepare(s, t);
    }
    t->vocabulary.spellings.s = NULL;
    t->cache = calloc((size_t)1 << WORD_CACHE_LOG2, sizeof *t->cache);
    (void)scope_check_memory(s, t->cache);
    for (size_t i = 0; i < t->pre_tokenizer.count; i++)
        t->needs_origins |= (t->pre_tokenizer.steps[i].options & PREPEND_IF_FIRST) != 0;
}

static tch_tokenizer *load(tch_scope *s, const char *text, size_t bytes)
{
    tch_tokenizer *t = scope_allocate_handle(s, &tokenizer_class, sizeof *t);
    if (t != NULL) {
        SCOPE_LOCAL(local, s);
        if (parse(local, t, text, bytes))
            read_parts(local, t);
    }
    return scope_adopt(s, t);
}

tch_tokenizer *tch_tokenizer_load_memory(tch_scope *s, const void *data, size_t bytes)
{
    return scope_enter(s) && scope_check_pointer(s, data, "data") && check_size(s, bytes)
               ? load(s, data, bytes)
               : NULL;
}

tch_tokenizer *tch_tokenizer_load(tch_scope *s, const char *path)
{
    if (!scope_enter(s) || !scope_check_pointer(s, path, "path"))
        return NULL;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        path = scope_printf(s, "%s/tokenizer.json", path);
    if (path == NULL)
        return NULL;
    file_source from;
    tch_tokenizer *t = NULL;
    if (source_open(s, path, false, &from) && check_size(s, from.size) &&
        source_fetch(s, &from, path, from.size)) {
        t = load(s, from.size > 0 ? (const char *)from.data : "", from.size);
        if (t == NULL)
            scope_explain(s, "in \"%s\"", path);
    }
    source_close(&from);
    return t;
}

int64_t tch_tokenizer_id(tch_scope *s, const tch_tokenizer *t, const char *token)
{
    return scope_enter(s) && tokenizer_check(s, t) && scope_check_pointer(s, token, "token")
               ? tokenizer_find(t, passage_of(token))
               : 0;
}

const char *tch_tokenizer_token(tch_scope *s, const tch_tokenizer *t, int64_t id)
{
    if (!scope_enter(s) || !tokenizer_check(s, t))
        return NULL;
    const token_entry *entry = vocabulary_entry(&t->vocabulary, id);
    if (!scope_require(s, entry != NULL, TCH_ERR_RANGE, "no token has the id %" PRId64, id))
        return NULL;
    passage spelling = vocabulary_spelling(&t->vocabulary, entry);
    return scope_printf(s, "%.*s", (int)spelling.length, spelling.bytes);
}

int64_t tch_tokenizer_size(tch_scope *s, const tch_tokenizer *t)
{
    return scope_enter(s) && tokenizer_check(s, t) ? (int64_t)t->vocabulary.count : 0;
}
