/* Remembers the ids of short pieces of text, since most words of a text have come before.
 *
 * All threads share it without a lock: a slot is written once and never replaced. When a word's
 * slots are taken, it is encoded anew each time. */
#ifndef TEXT_WORD_CACHE_H
#define TEXT_WORD_CACHE_H

#include "text/passage.h"

enum {
    LONGEST_CACHED_WORD = BUFFER_PADDING,
    MOST_CACHED_IDS = 9,
    WORD_CACHE_LOG2 = 16,
    WORD_CACHE_PROBES = 4
};

typedef struct {
    uint64_t bytes[3];
    uint16_t tag; /* the length, and all else that the ids depend on; never 0 */
} word_key;

typedef struct {
    uint64_t bytes[3];
    _Atomic uint16_t tag; /* 0 while the slot is empty, and SLOT_CLAIMED while it is written */
    uint16_t count;
    int32_t ids[MOST_CACHED_IDS];
} cached_word;

#define SLOT_CLAIMED UINT16_MAX

/* The word has 1 to LONGEST_CACHED_WORD bytes. If that many can be read, its length costs no
 * branch. */
static inline word_key word_key_of(passage word, bool is_padded, uint8_t context)
{
    static const uint64_t masks[6] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    word_key key = {{0}, (uint16_t)(context << 8 | word.length)};
    char copy[LONGEST_CACHED_WORD];
    if (!LIKELY(is_padded))
        word.bytes = memcpy(memset(copy, 0, sizeof copy), word.bytes, word.length);
#pragma GCC unroll 3
    for (size_t i = 0; i < COUNT_OF(key.bytes); i++) {
        uint64_t bytes = 0, mask = 0;
        memcpy(&bytes, word.bytes + 8 * i, 8);
        memcpy(&mask, (const char *)&masks[3 + i] - word.length, 8);
        key.bytes[i] = bytes & mask;
    }
    return key;
}

/* Returns the word's slot, and sets `*is_found`; or an empty slot for it; or NULL. */
static inline cached_word *word_cache_find(cached_word *slots, const word_key *key, bool *is_found)
{
    uint64_t hash = (key->bytes[0] + 3 * key->bytes[1] + 5 * key->bytes[2]) * GOLDEN_RATIO;
    size_t first =
        (size_t)((hash ^ hash >> 32 ^ key->tag) * GOLDEN_RATIO >> (64 - WORD_CACHE_LOG2));
    for (size_t i = 0; i < WORD_CACHE_PROBES; i++) {
        cached_word *slot = &slots[first ^ i];
        uint16_t tag = atomic_load_explicit(&slot->tag, memory_order_acquire);
        *is_found = tag == key->tag && slot->bytes[0] == key->bytes[0] &&
                    slot->bytes[1] == key->bytes[1] && slot->bytes[2] == key->bytes[2];
        if (*is_found || tag == 0)
            return slot;
    }
    return NULL;
}

/* False if another thread was first. Otherwise fill in the ids, and then publish the slot. */
static inline bool word_cache_claim(cached_word *slot)
{
    uint16_t empty = 0;
    return atomic_compare_exchange_strong(&slot->tag, &empty, SLOT_CLAIMED);
}

static inline void word_cache_publish(cached_word *slot, const word_key *key)
{
    memcpy(slot->bytes, key->bytes, sizeof slot->bytes);
    atomic_store_explicit(&slot->tag, key->tag, memory_order_release);
}

#endif
