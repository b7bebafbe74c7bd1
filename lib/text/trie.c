#include "text/trie.h"

enum {
    MOST_NODES = (1 << 24) - 1, /* an edge has 24 bits for its parent */
    SMALLEST_SIZE_LOG2 = 6,
    SLOTS_PER_STRING = 4 /* vocabularies have two or three nodes for each token */
};

static bool resize(tch_scope *s, trie *t, int size_log2)
{
    trie old = *t;
    trie_node *slots = calloc((size_t)1 << size_log2, sizeof *slots);
    if (!scope_check_memory(s, slots))
        return false;
    t->slots = slots;
    t->size_log2 = size_log2;
    for (size_t i = 0; old.slots != NULL && i < (size_t)1 << old.size_log2; i++) {
        if (old.slots[i].edge != 0)
            *trie_slot(t, old.slots[i].edge) = old.slots[i];
    }
    free(old.slots);
    return true;
}

bool trie_init(tch_scope *s, trie *t, size_t strings)
{
    *t = (trie){.node_count = TRIE_ROOT};
    int size_log2 = SMALLEST_SIZE_LOG2;
    while ((size_t)1 << size_log2 < strings * SLOTS_PER_STRING)
        size_log2++;
    return resize(s, t, size_log2);
}

void trie_free(trie *t)
{
    free(t->slots);
}

bool trie_add(tch_scope *s, trie *t, passage text, int32_t id)
{
    size_t most_nodes = t->node_count + text.length;
    if (!scope_require(s, most_nodes <= MOST_NODES, TCH_ERR_FORMAT,
                       "the tokens have more than %d different prefixes, the limit", MOST_NODES))
        return false;
    while (3 * most_nodes > (size_t)2 << t->size_log2) {
        if (!resize(s, t, t->size_log2 + 1))
            return false;
    }
    trie_node root = TRIE_START, *node = &root;
    for (size_t i = 0; i < text.length; i++) {
        uint32_t edge = node->number << 8 | (uint8_t)text.bytes[i];
        node = trie_slot(t, edge);
        if (node->edge == 0)
            *node = (trie_node){edge, ++t->node_count, NO_TOKEN};
    }
    node->id = id;
    return true;
}
