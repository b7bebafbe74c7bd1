/* A multiset of handles, for finding one that a scope owns in constant time. */
#ifndef SCOPE_HOLDS_H
#define SCOPE_HOLDS_H

#include "base/base.h"

typedef struct {
    void *handle;
    size_t count;      /* references that the set owns */
    size_t as_results; /* how many of them tch_replace may take over */
} hold;

typedef struct {
    hold *slots;
    size_t used, capacity;
} hold_set;

/* NULL if the handle is not there. */
hold *hold_set_find(const hold_set *set, const void *handle);

/* Finds the handle, or adds it with a count of 0. NULL without memory. Moves other holds. */
hold *hold_set_insert(hold_set *set, void *handle);

/* Releases one reference. Moves other holds. */
void hold_set_release_one(hold_set *set, hold *held);

void hold_set_release_all(hold_set *set);

#endif
