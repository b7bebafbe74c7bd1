/* Reads a place in an archive from its start, inflating it if it is compressed. */
#ifndef IO_INPUT_H
#define IO_INPUT_H

#define ZLIB_CONST
#include <zlib.h>

#include "io/archive.h"

typedef struct {
    archive *file;
    place where;
    size_t position;
    size_t start;       /* in the source, of bytes that are read as they lie */
    uint32_t crc;       /* of those bytes so far, if they have a checksum */
    zip_file_t *member; /* or NULL */
    z_stream gzip;
    bool is_at_end;
} input;

/* input_close must follow, even after failing. */
bool input_open(archive *a, place where, input *in);
void input_close(input *in);

/* Returns how many bytes there were. */
size_t input_read_some(input *in, void *data, size_t bytes);

/* Each fails if there are fewer. */
bool input_read(input *in, void *data, size_t bytes);
bool input_skip(input *in, size_t bytes);

/* Fails if a member or a gzip file has more bytes. Only then has its checksum been checked. */
bool input_check_end(input *in);

/* Whether input_open finds `start`, so that the bytes can be used where they lie. */
bool place_is_plain(place where);

/* Describes all that is left as the storage of a tensor of that shape. */
storage *input_rest_as_storage(input *in, const char *name, tch_ints shape, tch_dtype dtype,
                               bool is_big_endian);

#endif
