/* Writes a zip archive of uncompressed members through libzip, each aligned so that it can be
 * mapped. */
#ifndef FILE_ZIP_WRITER_H
#define FILE_ZIP_WRITER_H

#include "file/output.h"

enum {
    ZIP_MEMBER_ALIGNMENT = 64
};

/* A member is a head and then a body, either of which may be empty. */
typedef struct {
    const char *name;
    const void *head;
    size_t head_bytes, body_bytes;
    void *body; /* for zip_fetch */
} zip_item;

/* Gives the bytes of a body, in a scope that is closed before the next is fetched. */
typedef const void *(*zip_fetch)(tch_scope *temporary, void *body);

void zip_write(output *out, const zip_item *items, size_t count, zip_fetch fetch);

#endif
