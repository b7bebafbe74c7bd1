/* Byte-pair encoding starts from a word's characters, and keeps merging the neighbours whose merge
 * has the lowest rank, the leftmost first. */
#include "text/tokenizer.h"

#define NO_SYMBOL UINT32_MAX

typedef struct {
    int32_t id;
    uint32_t start, end;
    uint32_t previous, next;
    const bpe_merge *merge; /* with the next; NULL if there is none, or this symbol is gone */
} symbol;

typedef struct {
    encoder *e;
    const word_model *m;
    bool is_guarded; /* makes only the tokens that encoder_allows */
    symbol *symbols;
    uint32_t count;
    uint64_t *queue; /* a binary heap of merges: the rank, then the position of the left symbol */
    size_t queued;
} merger;

static bpe_merge *merge_slot(const word_model *m, int32_t left, int32_t right, uint64_t *pair)
{
    *pair = ((uint64_t)left << 32 | (uint32_t)right) + 1;
    uint64_t mixed = *pair * GOLDEN_RATIO;
    size_t i = (size_t)((mixed ^ mixed >> 32) * GOLDEN_RATIO >> (64 - m->merges_log2));
    while (m->merges[i].pair != *pair && m->merges[i].pair != 0)
        i = (i + 1) & (((size_t)1 << m->merges_log2) - 1);
    return &m->merges[i];
}

static bool may_make(const merger *w, int32_t id)
{
    return w->is_guarded ? encoder_allows(w->e, id) : id != NO_TOKEN;
}

/* ---- From characters to symbols ---- */

static void add_symbol(merger *w, int32_t id, size_t start, size_t end)
{
    w->symbols = scratch_reserve(w->e->s, &w->e->symbols, w->count + 1, sizeof(symbol));
    if (w->symbols == NULL) {
        w->count = 0;
        return;
    }
    w->symbols[w->count] =
        (symbol){id, (uint32_t)start, (uint32_t)end, w->count - 1, w->count + 1, NULL};
    w->count++;
}

/* Hugging Face's library holds unknown characters back until the next known one, even past any
 * that fall back to bytes. */
static void add_unknown(merger *w, byte_range *unknown)
{
    if (unknown->end > 0)
        add_symbol(w, w->m->unknown_id, unknown->start, unknown->end);
    *unknown = (byte_range){0, 0};
}

static bool add_bytes(merger *w, const passage spelling[3], size_t start, size_t end)
{
    for (size_t i = 0; i < 3; i++) {
        if (!model_has_bytes(w->m, spelling[i]))
            return false;
    }
    for (size_t i = 0; i < 3; i++) {
        for (size_t j = 0; j < spelling[i].length; j++)
            add_symbol(w, w->m->byte_ids[(uint8_t)spelling[i].bytes[j]], start, end);
    }
    return true;
}

static void add_characters(merger *w, passage word)
{
    const word_model *m = w->m;
    const passage nothing = passage_of("");
    byte_range unknown = {0, 0};
    for (size_t start = 0, end = 0; start < word.length; start = end) {
        end = start + utf8_length(word.bytes[start]);
        passage spelling[] = {start > 0 ? m->prefix : nothing, passage_slice(word, start, end),
                              end == word.length ? m->suffix : nothing};
        trie_node node = TRIE_START;
        for (size_t i = 0; i < COUNT_OF(spelling); i++)
            node = trie_walk(&m->tokens, node, spelling[i]);
        if (may_make(w, node.id)) {
            add_unknown(w, &unknown);
            add_symbol(w, node.id, start, end);
        } else if (!add_bytes(w, spelling, start, end) && m->unknown_id != NO_TOKEN) {
            if (!m->fuses_unknown)
                add_unknown(w, &unknown);
            unknown = (byte_range){unknown.end > 0 ? unknown.start : start, end};
        }
    }
    add_unknown(w, &unknown);
}

/* ---- Merging ---- */

static void push(merger *w, uint64_t item)
{
    size_t at = w->queued++;
    for (; at > 0 && w->queue[(at - 1) / 2] > item; at = (at - 1) / 2)
        w->queue[at] = w->queue[(at - 1) / 2];
    w->queue[at] = item;
}

static uint64_t pop(merger *w)
{
    uint64_t first = w->queue[0], item = w->queue[--w->queued];
    size_t at = 0;
    for (size_t child = 1; child < w->queued; at = child, child = 2 * child + 1) {
        child += child + 1 < w->queued && w->queue[child + 1] < w->queue[child];
        if (item <= w->queue[child])
            break;
        w->queue[at] = w->queue[child];
    }
    w->queue[at] = item;
    return first;
}

/* Queues the merge of a symbol with the next, if they have one. */
static void propose(merger *w, uint32_t position)
{
    symbol *left = &w->symbols[position];
    left->merge = NULL;
    if (left->next == w->count)
        return;
    uint64_t pair = 0;
    const bpe_merge *merge = merge_slot(w->m, left->id, w->symbols[left->next].id, &pair);
    if (merge->pair != 0 && may_make(w, merge->id)) {
        left->merge = merge;
        push(w, (uint64_t)merge->rank << 32 | position);
    }
}

/* Leaves the tokens as a linked list from symbol 0. */
static void merge_word(merger *w, passage word)
{
    w->count = 0;
    add_characters(w, word);
    /* Each merge takes one item from the queue, and adds at most two. */
    w->queue = scratch_reserve(w->e->s, &w->e->queue, 2 * (size_t)w->count + 1, sizeof *w->queue);
    if (w->queue == NULL || !scope_ok(w->e->s)) {
        w->count = 0;
        return;
    }
    for (uint32_t i = 0; i < w->count; i++)
        propose(w, i);
    while (w->queued > 0) {
        uint64_t item = pop(w);
        symbol *left = &w->symbols[(uint32_t)item];
        if (left->merge == NULL || (uint64_t)left->merge->rank != item >> 32)
            continue;
        symbol *right = &w->symbols[left->next];
        left->id = left->merge->id;
        left->start = left->start < right->start ? left->start : right->start;
        left->end = left->end > right->end ? left->end : right->end;
        left->next = right->next;
        right->merge = NULL;
        if (left->next < w->count)
            w->symbols[left->next].previous = (uint32_t)item;
        if (left->previous != NO_SYMBOL)
            propose(w, left->previous);
        propose(w, (uint32_t)item);
    }
}

static bool is_all_allowed(const merger *w)
{
    for (uint32_t i = 0; i < w->count; i = w->symbols[i].next) {
        if (!encoder_allows(w->e, w->symbols[i].id))
            return false;
    }
    return true;
}

static void encode_word(encoder *e, passage word)
{
    merger w = {.e = e, .m = &e->t->model};
    int32_t whole = w.m->ignores_merges ? trie_find(&w.m->tokens, word) : NO_TOKEN;
    if (encoder_allows(e, whole)) {
        encoder_emit(e, whole, word);
        return;
    }
    merge_word(&w, word);
    if (!is_all_allowed(&w)) {
        w.is_guarded = true;
        merge_word(&w, word);
    }
    for (uint32_t i = 0; i < w.count; i = w.symbols[i].next)
        encoder_emit(e, w.symbols[i].id, passage_slice(word, w.symbols[i].start, w.symbols[i].end));
}

/* ---- Reading ---- */

/* A merge is an array of two spellings, or in older files one string with a space between them. */
static bool read_halves(const json_t *merge, passage *left, passage *right)
{
    const char *first = json_string_value(json_is_array(merge) ? json_array_get(merge, 0) : merge);
    const char *second = json_string_value(json_array_get(merge, 1));
    if (first == NULL)
        return false;
    *left = passage_of(first);
    if (!json_is_array(merge) && (second = strchr(first, ' ')) != NULL)
        left->length = (size_t)(second++ - first);
    if (second != NULL)
        *right = passage_of(second);
    return second != NULL;
}

static bool add_merge(tch_scope *s, tch_tokenizer *t, passage left, passage right, int32_t rank)
{
    word_model *m = &t->model;
    trie_node first = model_walk(t, TRIE_START, left);
    int32_t second = model_walk(t, TRIE_START, right).id, merged = NO_TOKEN;
    if (right.length >= m->prefix.length)
        merged = model_walk(t, first, passage_slice(right, m->prefix.length, right.length)).id;
    if (!scope_require(s, first.id != NO_TOKEN && second != NO_TOKEN && merged != NO_TOKEN,
                       TCH_ERR_FORMAT, "merge %d uses or makes a token that \"vocab\" lacks", rank))
        return false;
    uint64_t pair = 0;
    bpe_merge *slot = merge_slot(m, first.id, second, &pair);
    *slot = (bpe_merge){pair, rank, merged};
    return true;
}

static void read_merges(tch_scope *s, tch_tokenizer *t, const json_t *merges)
{
    word_model *m = &t->model;
    for (m->merges_log2 = 1; (size_t)1 << m->merges_log2 <= 2 * json_array_size(merges);)
        m->merges_log2++;
    m->merges = calloc((size_t)1 << m->merges_log2, sizeof *m->merges);
    if (!scope_check_memory(s, m->merges))
        return;
    for (size_t i = 0; i < json_array_size(merges) && scope_ok(s); i++) {
        const json_t *merge = json_array_get(merges, i);
        passage left, right;
        if (json_is_string(merge) && text_after(json_string_value(merge), "#version") != NULL)
            continue;
        if (read_halves(merge, &left, &right))
            add_merge(s, t, left, right, (int32_t)i);
        else
            field_refuse(s, "merges", "a list of pairs of tokens");
    }
}

void bpe_read(tch_scope *s, tch_tokenizer *t, json_t *part)
{
    word_model *m = &t->model;
    m->encode_word = encode_word;
    m->prefix = field_text(s, part, "continuing_subword_prefix", "");
    m->suffix = field_text(s, part, "end_of_word_suffix", "");
    m->fuses_unknown = field_flag(s, part, "fuse_unk", false);
    m->ignores_merges = field_flag(s, part, "ignore_merges", false);
    const json_t *dropout = json_object_get(part, "dropout");
    if (field_is_given(dropout) && read_real(s, dropout, "dropout") != 0)
        field_refuse_type(s, "BPE option", "dropout");
    if (!model_read_vocabulary(s, t, part))
        return;
    model_read_byte_fallback(s, m, part);
    read_merges(s, t, field_array(s, part, "merges"));
}
