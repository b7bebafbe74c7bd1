/* Growing arrays, and finding a name in one in constant time. */
#ifndef BASE_NAMES_H
#define BASE_NAMES_H

#include "base/base.h"

/* Makes room for one more item in a malloc'd array, given by its address, that has `count`. */
bool array_make_room(void *array, size_t count, size_t item_size);

#define NAME_NOT_FOUND SIZE_MAX

/* Indexes an array of names that its user keeps. All zeros is an empty index. */
typedef struct {
    size_t *slots; /* each a position plus 1, or 0 */
    int size_log2;
} name_index;

size_t name_find(const name_index *index, char *const *names, const char *name);

/* Adds a copy of `name` to an array that has `count`, and to its index. False without memory. */
bool name_append(name_index *index, char ***names, size_t count, const char *name);

/* After names were taken out of the array. */
void name_reindex(name_index *index, char *const *names, size_t count);

void names_free(name_index *index, char **names, size_t count);

#endif
