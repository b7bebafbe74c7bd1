/* The bytes of a file, or of a caller's buffer, in any order. A large file is mapped. */
#ifndef FILE_SOURCE_H
#define FILE_SOURCE_H

#include "scope/scope.h"

/* A private, writable mapping of a whole file, which outlives its source while it has owners. */
typedef struct file_mapping file_mapping;

typedef struct {
    const uint8_t *data;
    size_t size;
    file_mapping *mapping; /* NULL if `data` is not mapped */
    void *buffer;          /* holds a small file, or all that came through a pipe */
    int descriptor;        /* -1 unless a mapped file is still open */
} file_source;

static inline file_source source_of_memory(const void *data, size_t size)
{
    return (file_source){.data = data, .size = size, .descriptor = -1};
}

/* source_close must follow, even after failing. */
bool source_open(tch_scope *s, const char *path, file_source *from);
void source_close(file_source *from);

/* For a source that will be kept: a process may have many more mappings than open files. */
void source_close_descriptor(file_source *from);

/* Copies a range that lies within the source, and leaves few of its pages mapped. False with errno
 * set if reading failed. */
bool source_read(const file_source *from, size_t offset, void *out, size_t bytes);

file_mapping *mapping_retain(file_mapping *mapping);
void mapping_release(void *mapping);

#endif
