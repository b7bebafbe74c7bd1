#include "io/input.h"

#include <errno.h>

#include "file/checksum.h"
#include "scope/text.h"

enum {
    GZIP_WINDOW = 16 + MAX_WBITS,
    GZIP_STEP = 1 << 18,
    LARGEST_STEP = 1 << 30 /* zlib counts in 32 bits */
};

bool place_is_plain(place where)
{
    return where.kind == PLACE_FILE ||
           (where.kind == PLACE_ZIP_MEMBER && !where.member.is_compressed);
}

bool input_open(archive *a, place where, input *in)
{
    *in = (input){.file = a, .where = where, .gzip.next_in = a->source.data};
    if (where.kind == PLACE_GZIP)
        return scope_require(a->scope, inflateInit2(&in->gzip, GZIP_WINDOW) == Z_OK, TCH_ERR_MEMORY,
                             "out of memory");
    if (where.kind != PLACE_ZIP_MEMBER)
        return true;
    if (place_is_plain(where))
        return zip_reader_locate(a->scope, &a->zip, where.member, &in->start);
    in->member = zip_fopen_index(a->zip.zip, where.member.index, 0);
    return in->member != NULL || zip_reader_fail(a->scope, &a->zip, zip_get_error(a->zip.zip));
}

void input_close(input *in)
{
    if (in->where.kind == PLACE_GZIP)
        inflateEnd(&in->gzip);
    if (in->member != NULL)
        zip_fclose(in->member);
}

static size_t read_gzip(input *in, void *data, size_t bytes)
{
    archive *a = in->file;
    z_stream *z = &in->gzip;
    const uint8_t *end = a->source.data + a->source.size;
    z->next_out = data;
    z->avail_out = (uInt)bytes;
    z->avail_in = (uInt)min_int(end - z->next_in, GZIP_STEP);
    /* Fetches two more bytes, for the magic number of a gzip file that may follow. */
    if (!source_fetch(a->scope, &a->source, a->label,
                      (size_t)(z->next_in - a->source.data) + GZIP_STEP + 2))
        return 0;
    int status = inflate(z, Z_NO_FLUSH);
    if (status == Z_STREAM_END) {
        /* Several gzip files joined together are one. */
        in->is_at_end = end - z->next_in < 2 || memcmp(z->next_in, "\x1f\x8b", 2) != 0;
        status = inflateReset(z);
    }
    if (scope_require(a->scope, status != Z_MEM_ERROR, TCH_ERR_MEMORY, "out of memory"))
        (void)archive_require(a, status == Z_OK, "is %s",
                              status == Z_BUF_ERROR ? "cut short in its gzip data"
                                                    : "damaged: its gzip data is not valid");
    return bytes - z->avail_out;
}

static size_t read_member(input *in, void *data, size_t bytes)
{
    zip_int64_t got = zip_fread(in->member, data, bytes);
    if (got < 0)
        zip_reader_fail(in->file->scope, &in->file->zip, zip_file_get_error(in->member));
    in->is_at_end = got <= 0;
    return got > 0 ? (size_t)got : 0;
}

/* Not for gzip input, whose size is not known. */
static size_t bytes_left(const input *in)
{
    size_t size = in->where.kind == PLACE_FILE ? in->file->source.size : in->where.member.size;
    return size > in->position ? size - in->position : 0;
}

static size_t read_plain(input *in, void *data, size_t bytes)
{
    archive *a = in->file;
    in->is_at_end = bytes >= bytes_left(in);
    bytes = in->is_at_end ? bytes_left(in) : bytes;
    size_t offset = in->start + in->position;
    if (in->where.member.checksum == 0) {
        if (!source_read(&a->source, offset, data, bytes))
            source_fail(a->scope, a->label, errno);
    } else if (checksum_read(a->scope, &a->source, a->label, offset, data, bytes, &in->crc) &&
               in->is_at_end) {
        zip_reader_verify(a->scope, &a->zip, in->where.member, in->crc);
    }
    return bytes;
}

size_t input_read_some(input *in, void *data, size_t bytes)
{
    size_t (*read_step)(input *, void *, size_t) = in->where.kind == PLACE_GZIP ? read_gzip
                                                   : in->member != NULL         ? read_member
                                                                                : read_plain;
    size_t done = 0;
    while (done < bytes && !in->is_at_end && scope_ok(in->file->scope)) {
        size_t got = read_step(in, (char *)data + done,
                               bytes - done < LARGEST_STEP ? bytes - done : LARGEST_STEP);
        done += got;
        in->position += got;
    }
    return done;
}

bool input_read(input *in, void *data, size_t bytes)
{
    size_t got = input_read_some(in, data, bytes);
    return scope_ok(in->file->scope) &&
           archive_require(in->file, got == bytes, "is cut short: %zu more bytes were expected",
                           bytes - got);
}

bool input_skip(input *in, size_t bytes)
{
    if (place_is_plain(in->where) && in->where.member.checksum == 0) {
        in->position += bytes;
        return true;
    }
    char unused[256];
    for (size_t step = 0; bytes > 0; bytes -= step) {
        step = bytes < sizeof unused ? bytes : sizeof unused;
        if (!input_read(in, unused, step))
            return false;
    }
    return true;
}

bool input_check_end(input *in)
{
    char extra = 0;
    return archive_require(in->file,
                           in->where.kind == PLACE_FILE || input_read_some(in, &extra, 1) == 0,
                           "is damaged: it goes on after its tensor") &&
           scope_ok(in->file->scope);
}

storage *input_rest_as_storage(input *in, const char *name, tch_ints shape, tch_dtype dtype,
                               bool is_big_endian)
{
    archive *a = in->file;
    size_t bytes = 0;
    if (!archive_bytes_for(a, name, shape, dtype, &bytes))
        return NULL;
    bool is_gzip = in->where.kind == PLACE_GZIP;
    size_t left = is_gzip ? inflated_limit(a->source.size) : bytes_left(in);
    if (!archive_require(a, bytes <= left,
                         "is %s: a %s tensor of shape %s needs %zu bytes, and %s %zu",
                         is_gzip ? "cut short or inflates too far" : "cut short",
                         tch_dtype_name(dtype), text_of_ints(a->scope, shape), bytes,
                         is_gzip ? "the limit for a file of its size is" : "there are", left) ||
        !archive_require(a, is_gzip || bytes == left, "goes on after its tensor of shape %s",
                         text_of_ints(a->scope, shape)))
        return NULL;
    return archive_add_storage(
        a, (storage){in->where, in->position, bytes, dtype, is_big_endian, .loaded = NULL});
}
