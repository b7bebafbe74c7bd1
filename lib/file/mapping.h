/* A private, writable mapping of a whole file, which lasts while it has owners. */
#ifndef FILE_MAPPING_H
#define FILE_MAPPING_H

#include "scope/scope.h"

typedef struct file_mapping file_mapping;

/* Returns a mapping with one owner and its address, or NULL after failing. `path` is for messages.
 */
file_mapping *mapping_new(tch_scope *s, const char *path, int descriptor, size_t size,
                          const uint8_t **data);

file_mapping *mapping_retain(file_mapping *mapping);
void mapping_release(void *mapping);

/* Each takes a range's whole pages out of resident memory, and the next access maps them from the
 * file again.
 *
 * mapping_discard needs a range of a mapping that has never been written to.
 *
 * mapping_discard_unchanged takes any range, and leaves alone all that is not in a mapping and each
 * page that has been written to. No other thread may write to the range meanwhile. */
void mapping_discard(const void *start, size_t bytes);
void mapping_discard_unchanged(const void *start, size_t bytes);

#endif
