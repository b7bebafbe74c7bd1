/* Open addressing with linear probing, at most half full. */
#include "scope/holds.h"

#include "memory/handle.h"

enum {
    FIRST_CAPACITY = 16
};

static size_t home_of(const hold_set *set, const void *handle)
{
    return (size_t)hash_address(handle) & (set->capacity - 1);
}

/* The handle's slot, or the empty one where it would go. */
static hold *slot_for(const hold_set *set, const void *handle)
{
    size_t i = home_of(set, handle);
    while (set->slots[i].handle != NULL && set->slots[i].handle != handle)
        i = (i + 1) & (set->capacity - 1);
    return &set->slots[i];
}

hold *hold_set_find(const hold_set *set, const void *handle)
{
    hold *slot = set->slots != NULL ? slot_for(set, handle) : NULL;
    return slot != NULL && slot->handle != NULL ? slot : NULL;
}

static bool grow(hold_set *set)
{
    hold_set grown = {.used = set->used,
                      .capacity = set->capacity > 0 ? 2 * set->capacity : FIRST_CAPACITY};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (grown.slots == NULL)
        return false;
    for (size_t i = 0; i < set->capacity; i++) {
        if (set->slots[i].handle != NULL)
            *slot_for(&grown, set->slots[i].handle) = set->slots[i];
    }
    free(set->slots);
    *set = grown;
    return true;
}

hold *hold_set_insert(hold_set *set, void *handle)
{
    if (2 * set->used >= set->capacity && !grow(set))
        return NULL;
    hold *slot = slot_for(set, handle);
    if (slot->handle == NULL) {
        slot->handle = handle;
        set->used++;
    }
    return slot;
}

/* Moves later holds back over the gap, so that no search stops short at it. */
static void erase(hold_set *set, size_t gap)
{
    size_t mask = set->capacity - 1;
    for (size_t i = (gap + 1) & mask; set->slots[i].handle != NULL; i = (i + 1) & mask) {
        size_t home = home_of(set, set->slots[i].handle);
        if (((i - home) & mask) >= ((i - gap) & mask)) {
            set->slots[gap] = set->slots[i];
            gap = i;
        }
    }
    set->slots[gap] = (hold){0};
    set->used--;
}

void hold_set_release_one(hold_set *set, hold *held)
{
    void *handle = held->handle;
    if (--held->count == 0)
        erase(set, (size_t)(held - set->slots));
    else if (held->as_results > held->count)
        held->as_results = held->count;
    handle_release(handle);
}

void hold_set_release_all(hold_set *set)
{
    /* Emptied first, because releasing runs users' deallocators. */
    hold_set old = *set;
    *set = (hold_set){0};
    for (size_t i = 0; i < old.capacity; i++) {
        for (size_t n = 0; n < old.slots[i].count; n++)
            handle_release(old.slots[i].handle);
    }
    free(old.slots);
}
