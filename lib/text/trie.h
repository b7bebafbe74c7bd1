/* Finds the ids of byte strings, and of each prefix of a text. The edges lie in one hash table, so
 * a trie is as quick to build as a table of whole strings. */
#ifndef TEXT_TRIE_H
#define TEXT_TRIE_H

#include "text/passage.h"

enum {
    NO_TOKEN = -1,
    TRIE_ROOT = 1
};

/* A node, stored under the edge that leads to it. */
typedef struct {
    uint32_t edge;   /* the parent's number times 256, plus the byte; 0 in an empty slot */
    uint32_t number; /* 0 for no node, from which no edge leads */
    int32_t id;
} trie_node;

#define TRIE_START ((trie_node){0, TRIE_ROOT, NO_TOKEN})

typedef struct {
    trie_node *slots;
    uint32_t node_count;
    int size_log2;
} trie;

/* `strings` is a guess of how many will be added. trie_free must follow. */
bool trie_init(tch_scope *s, trie *t, size_t strings);
void trie_free(trie *t);

/* Adds a string, or gives it another id. The empty string is never found. */
bool trie_add(tch_scope *s, trie *t, passage text, int32_t id);

/* The edge's slot, or the empty one where it would go. */
static inline trie_node *trie_slot(const trie *t, uint32_t edge)
{
    size_t i = (size_t)(edge * GOLDEN_RATIO >> (64 - t->size_log2));
    while (t->slots[i].edge != edge && t->slots[i].edge != 0)
        i = (i + 1) & (((size_t)1 << t->size_log2) - 1);
    return &t->slots[i];
}

/* Follows one byte. False if that leads to no node. */
static inline bool trie_step(const trie *t, trie_node *at, char byte)
{
    const trie_node *slot = trie_slot(t, at->number << 8 | (uint8_t)byte);
    *at = slot->edge != 0 ? *slot : (trie_node){0, 0, NO_TOKEN};
    return at->number != 0;
}

static inline trie_node trie_walk(const trie *t, trie_node from, passage text)
{
    for (size_t i = 0; i < text.length && trie_step(t, &from, text.bytes[i]); i++)
        continue;
    return from;
}

static inline int32_t trie_find(const trie *t, passage text)
{
    return trie_walk(t, TRIE_START, text).id;
}

#endif
