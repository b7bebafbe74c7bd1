/* A zip archive over a source, through libzip. One thread may use it at a time. */
#ifndef FILE_ZIP_READER_H
#define FILE_ZIP_READER_H

#include <zip.h>

#include "file/source.h"

enum {
    /* What deflate can reach at best. */
    MAX_DEFLATE_RATIO = 1032,
    /* Data may inflate to this size, or by this ratio if that is more. */
    MAX_INFLATED_GIB = 4,
    MAX_LARGE_RATIO = 100
};

typedef struct zip_reader {
    zip_t *zip;
    const file_source *from;
    const char *label; /* names the file in messages */
    size_t position, last_read;
    zip_error_t error;
} zip_reader;

typedef struct {
    uint64_t index;
    size_t size;
    bool is_compressed;
    uint32_t checksum; /* 0 if the writer left it out, as torch.save may */
} zip_member;

bool zip_recognizes(const file_source *from);

/* zip_reader_close must follow, even after failing, and `reader` may not move in between. */
bool zip_reader_open(tch_scope *s, zip_reader *reader, const file_source *from, const char *label);
void zip_reader_close(zip_reader *reader);

size_t zip_reader_count(const zip_reader *reader);
const char *zip_reader_name(const zip_reader *reader, uint64_t index);
zip_member zip_reader_member(const zip_reader *reader, uint64_t index);

/* False, without failing, if there is no member of that name. */
bool zip_reader_find(const zip_reader *reader, const char *name, zip_member *member);

/* Where the bytes of a member that is not compressed lie in the source. */
bool zip_reader_locate(tch_scope *s, zip_reader *reader, zip_member member, size_t *offset);

/* Fails if the member has a checksum other than `crc`, that of the bytes that were read. */
bool zip_reader_verify(tch_scope *s, const zip_reader *reader, zip_member member, uint32_t crc);

/* All of a member that holds no tensor, such as a pickle, verified: in the source or the scope. */
const void *zip_reader_content(tch_scope *s, zip_reader *reader, zip_member member);

/* Fails with libzip's reason. */
bool zip_reader_fail(tch_scope *s, const zip_reader *reader, zip_error_t *error);

/* The most that `packed` bytes may inflate to. */
size_t inflated_limit(size_t packed);

#endif
