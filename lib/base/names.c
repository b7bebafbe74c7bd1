#include "base/names.h"

enum {
    FIRST_SIZE_LOG2 = 3
};

bool array_make_room(void *array, size_t count, size_t item_size)
{
    /* The capacity is always at least the next power of two. */
    if ((count & (count - 1)) != 0)
        return true;
    void *items = NULL;
    memcpy(&items, array, sizeof items);
    items = reallocarray(items, count > 0 ? 2 * count : 1, item_size);
    if (items != NULL)
        memcpy(array, &items, sizeof items);
    return items != NULL;
}

/* The name's slot, or the empty one where it would go. */
static size_t *slot_for(const name_index *index, char *const *names, const char *name)
{
    /* Names come from files, so the slot depends on an address that their author cannot know. */
    uint64_t hash = hash_bytes(name, strlen(name)) ^ (uintptr_t)index->slots;
    size_t i = (size_t)(hash * GOLDEN_RATIO >> (64 - index->size_log2));
    while (index->slots[i] != 0 && strcmp(names[index->slots[i] - 1], name) != 0)
        i = (i + 1) & (((size_t)1 << index->size_log2) - 1);
    return &index->slots[i];
}

size_t name_find(const name_index *index, char *const *names, const char *name)
{
    return index->slots != NULL ? *slot_for(index, names, name) - 1 : NAME_NOT_FOUND;
}

void name_reindex(name_index *index, char *const *names, size_t count)
{
    memset(index->slots, 0, sizeof *index->slots << index->size_log2);
    for (size_t i = 0; i < count; i++)
        *slot_for(index, names, names[i]) = i + 1;
}

static bool grow(name_index *index, char *const *names, size_t count)
{
    int size_log2 = index->slots != NULL ? index->size_log2 + 1 : FIRST_SIZE_LOG2;
    size_t *slots = malloc(sizeof *slots << size_log2);
    if (slots == NULL)
        return false;
    free(index->slots);
    *index = (name_index){slots, size_log2};
    name_reindex(index, names, count);
    return true;
}

bool name_append(name_index *index, char ***names, size_t count, const char *name)
{
    bool has_slot = index->slots != NULL && 2 * count < (size_t)1 << index->size_log2;
    if ((!has_slot && !grow(index, *names, count)) ||
        !array_make_room(names, count, sizeof **names))
        return false;
    (*names)[count] = strdup(name);
    if ((*names)[count] == NULL)
        return false;
    *slot_for(index, *names, name) = count + 1;
    return true;
}

void names_free(name_index *index, char **names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(names[i]);
    free(names);
    free(index->slots);
}
