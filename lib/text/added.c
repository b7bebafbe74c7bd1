#include "text/tokenizer.h"

int32_t tokenizer_find(const tch_tokenizer *t, passage spelling)
{
    int32_t id = trie_find(&t->added_ids, spelling);
    return id != NO_TOKEN ? id : trie_find(&t->model.tokens, spelling);
}

static void add_token(tch_scope *s, tch_tokenizer *t, const json_t *part, passage content,
                      int32_t id)
{
    bool is_special = field_flag(s, part, "special", false);
    bool is_normalized = field_flag(s, part, "normalized", !is_special);
    step_workspace workspace = {.matcher.s = s};
    text_buffer buffers[] = {buffer_for(s, content.length, false),
                             buffer_for(s, content.length, false)};
    passage sought =
        is_normalized ? steps_rewrite(&workspace, &t->normalizer, content, buffers) : content;
    added_tokens *added = is_normalized ? &t->normalized_added : &t->raw_added;
    /* A token decodes to what it matches. */
    token_entry *entry = vocabulary_put(s, &t->vocabulary, id, is_special ? content : sought);
    if (entry != NULL && trie_add(s, &t->added_ids, content, id) &&
        scope_require(s, sought.length <= LONGEST_TOKEN, TCH_ERR_FORMAT,
                      "normalized, token %d is longer than %d bytes, the limit", id,
                      LONGEST_TOKEN) &&
        sought.length > 0 && trie_add(s, &added->tokens, sought, id)) {
        added->last_start = sought.bytes[0];
        added->start_count += !added->may_start[(uint8_t)added->last_start];
        added->may_start[(uint8_t)added->last_start] = true;
        entry->is_special = is_special;
        entry->is_single_word = field_flag(s, part, "single_word", false);
        entry->strips_left = field_flag(s, part, "lstrip", false);
        entry->strips_right = field_flag(s, part, "rstrip", false);
    }
    buffer_free(&buffers[0]);
    buffer_free(&buffers[1]);
    workspace_free(&workspace);
}

/* Hugging Face's library ignores the ids in the file: a token that the model lacks gets the next.
 */
bool added_read(tch_scope *s, tch_tokenizer *t, const json_t *list)
{
    if (field_is_given(list) && !json_is_array(list))
        return field_refuse(s, "added_tokens", "an array");
    if (!trie_init(s, &t->added_ids, 0) || !trie_init(s, &t->raw_added.tokens, 0) ||
        !trie_init(s, &t->normalized_added.tokens, 0))
        return false;
    int32_t next_id = (int32_t)t->model.size;
    for (size_t i = 0; i < json_array_size(list) && scope_ok(s); i++) {
        const json_t *part = json_array_get(list, i);
        passage content = field_text(s, part, "content", NULL);
        int32_t id = tokenizer_find(t, content);
        if (content.length > 0)
            add_token(s, t, part, content, id != NO_TOKEN ? id : next_id++);
    }
    return scope_ok(s);
}

/* Returns the end of the longest token at `start`, or `start` if there is none. */
static size_t match_longest(const added_tokens *added, passage text, size_t start, int32_t *id)
{
    size_t end = start;
    trie_node node = TRIE_START;
    for (size_t at = start;
         at < text.length && trie_step(&added->tokens, &node, text.bytes[at++]);) {
        if (node.id != NO_TOKEN) {
            *id = node.id;
            end = at;
        }
    }
    return end;
}

static bool touches_word(passage text, size_t start, size_t end)
{
    return (start > 0 && unicode_is_word(utf8_previous(text.bytes, &start))) ||
           (end < text.length && unicode_is_word(utf8_next(text.bytes, &end)));
}

/* The next byte that may start a token, or the end. Often all start with one bracket. */
static size_t next_start(const added_tokens *added, passage text, size_t at)
{
    if (added->start_count == 1) {
        const char *found = memchr(text.bytes + at, added->last_start, text.length - at);
        return found != NULL ? (size_t)(found - text.bytes) : text.length;
    }
    while (at < text.length && !added->may_start[(uint8_t)text.bytes[at]])
        at++;
    return at;
}

void added_split(encoder *e, const added_tokens *added, passage text,
                 void (*between)(encoder *e, passage text))
{
    size_t done = 0;
    for (size_t at = 0;
         added->start_count > 0 && (at = next_start(added, text, at)) < text.length;) {
        int32_t id = NO_TOKEN;
        size_t start = at, end = match_longest(added, text, at, &id);
        at = end > start ? end : start + 1;
        if (!encoder_allows(e, id))
            continue;
        const token_entry *entry = &e->t->vocabulary.entries[id];
        if (entry->is_single_word && touches_word(text, start, end))
            continue;
        /* A token of white space may lie in what the one before it has stripped. */
        if (entry->strips_left && start > done)
            start = done + passage_skip_spaces_back(passage_slice(text, done, start), start - done);
        if (entry->strips_right)
            end = passage_skip_spaces(text, end > done ? end : done);
        if (start > done)
            between(e, passage_slice(text, done, start));
        encoder_emit(e, id, passage_slice(text, start, end));
        done = end;
    }
    if (done < text.length)
        between(e, passage_slice(text, done, text.length));
}
