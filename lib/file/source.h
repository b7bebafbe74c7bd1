/* The bytes of a file, or of a caller's buffer, in any order. */
#ifndef FILE_SOURCE_H
#define FILE_SOURCE_H

#include "file/mapping.h"
#include "file/open_file.h"

typedef struct {
    const uint8_t *data; /* of an open file, only the first few KiB and what has been fetched */
    size_t size;
    /* At most one of these is set. */
    void *buffer; /* holds a small file, or all that came through a pipe */
    open_file *file;
    file_mapping *mapping;
} file_source;

static inline file_source source_of_memory(const void *data, size_t size)
{
    return (file_source){.data = data, .size = size};
}

/* source_close must follow, even after failing. Touching a mapping raises SIGBUS once another
 * program has cut its file short, so a file is mapped only if the user asks. */
bool source_open(tch_scope *s, const char *path, bool may_map, file_source *from);
void source_close(file_source *from);

/* Makes `data` valid up to `end`, or to the end of the source. */
bool source_fetch(tch_scope *s, const file_source *from, const char *label, size_t end);

/* Copies a range that lies within the source, and leaves few of its pages mapped. False with errno
 * set if reading failed, for source_fail to report. */
bool source_read(const file_source *from, size_t offset, void *out, size_t bytes);
bool source_fail(tch_scope *s, const char *label, int error);

#endif
