#include "file/zip_reader.h"

#include <errno.h>

#include <zlib.h>

#include "file/checksum.h"
#include "file/identify.h"

enum {
    MAX_CONTENT_MIB = 128
};

bool zip_recognizes(const file_source *from)
{
    /* The second is an archive with no members. */
    return from->size >= 4 &&
           (memcmp(from->data, "PK\3\4", 4) == 0 || memcmp(from->data, "PK\5\6", 4) == 0);
}

size_t inflated_limit(size_t packed)
{
    int64_t size = min_int((int64_t)packed, INT64_MAX / 2 / MAX_DEFLATE_RATIO);
    return (size_t)min_int((size + 1) * MAX_DEFLATE_RATIO,
                           max_int((int64_t)MAX_INFLATED_GIB << 30, size * MAX_LARGE_RATIO));
}

static zip_int64_t read_next(zip_reader *reader, void *out, size_t bytes)
{
    zip_error_set(&reader->error, ZIP_ER_OK, 0);
    size_t left = reader->from->size - reader->position;
    bytes = bytes < left ? bytes : left;
    if (!source_read(reader->from, reader->position, out, bytes)) {
        zip_error_set(&reader->error, ZIP_ER_READ, errno);
        return -1;
    }
    reader->last_read = reader->position;
    reader->position += bytes;
    return (zip_int64_t)bytes;
}

static zip_int64_t serve(void *context, void *data, zip_uint64_t length, zip_source_cmd_t command)
{
    zip_reader *reader = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ:
        return read_next(reader, data, length);
    case ZIP_SOURCE_SEEK: {
        zip_int64_t position = zip_source_seek_compute_offset(reader->position, reader->from->size,
                                                              data, length, &reader->error);
        reader->position = position >= 0 ? (size_t)position : reader->position;
        return position >= 0 ? 0 : -1;
    }
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)reader->position;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = reader->from->size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&reader->error, data, length);
    default:
        return 0;
    }
}

bool zip_reader_fail(tch_scope *s, const zip_reader *reader, zip_error_t *error)
{
    /* libzip turns a failure to read into the end of the file. */
    if (zip_error_code_zip(&reader->error) == ZIP_ER_READ)
        return source_fail(s, reader->label, zip_error_code_system(&reader->error));
    int code = zip_error_code_zip(error);
    switch (code == ZIP_ER_ZLIB && zip_error_code_system(error) == Z_MEM_ERROR ? ZIP_ER_MEMORY
                                                                               : code) {
    case ZIP_ER_MEMORY:
        return scope_fail(s, TCH_ERR_MEMORY, "out of memory");
    case ZIP_ER_NOZIP:
#ifdef ZIP_ER_TRUNCATED_ZIP
    case ZIP_ER_TRUNCATED_ZIP:
#endif
        return scope_fail(s, TCH_ERR_FORMAT,
                          "%s is cut short, perhaps by a download that did not finish: its zip "
                          "directory is missing",
                          reader->label);
    default:
        return scope_fail(s, TCH_ERR_FORMAT, "%s is a damaged zip archive: %s", reader->label,
                          zip_error_strerror(error));
    }
}

/* Members that overlap, or that claim to inflate beyond reason, could make a small file huge. */
static bool check_sizes(tch_scope *s, const zip_reader *reader)
{
    uint64_t packed = 0;
    uint64_t inflated = 0;
    for (size_t i = 0; i < zip_reader_count(reader); i++) {
        zip_stat_t member;
        if (zip_stat_index(reader->zip, i, 0, &member) != 0)
            return zip_reader_fail(s, reader, zip_get_error(reader->zip));
        bool is_stored = member.comp_method == ZIP_CM_STORE;
        if (!scope_require(s, member.encryption_method == ZIP_EM_NONE, TCH_ERR_FORMAT,
                           "%s is an encrypted zip archive", reader->label) ||
            !scope_require(s,
                           member.comp_size <= reader->from->size - packed &&
                               (!is_stored || member.size == member.comp_size),
                           TCH_ERR_FORMAT,
                           "%s is a damaged zip archive: the sizes of its members do not add up",
                           reader->label))
            return false;
        packed += member.comp_size;
        if (!scope_require(s, member.size <= inflated_limit(reader->from->size) - inflated,
                           TCH_ERR_FORMAT,
                           "%s would inflate past %zu bytes, the limit for a file of its size",
                           reader->label, inflated_limit(reader->from->size)))
            return false;
        inflated += member.size;
    }
    return true;
}

bool zip_reader_open(tch_scope *s, zip_reader *reader, const file_source *from, const char *label)
{
    *reader = (zip_reader){.from = from, .label = label};
    zip_error_t error;
    zip_error_init(&error);
    errno = 0;
    zip_source_t *bytes = zip_source_function_create(serve, reader, &error);
    reader->zip = bytes != NULL ? zip_open_from_source(bytes, ZIP_RDONLY, &error) : NULL;
    if (reader->zip == NULL) {
        /* libzip blames the file for some of its failures to allocate. */
        if (errno == ENOMEM)
            zip_error_set(&error, ZIP_ER_MEMORY, 0);
        zip_source_free(bytes);
        zip_reader_fail(s, reader, &error);
    }
    zip_error_fini(&error);
    return reader->zip != NULL && check_sizes(s, reader);
}

void zip_reader_close(zip_reader *reader)
{
    if (reader->zip != NULL)
        zip_discard(reader->zip);
    reader->zip = NULL;
}

size_t zip_reader_count(const zip_reader *reader)
{
    return (size_t)zip_get_num_entries(reader->zip, 0);
}

const char *zip_reader_name(const zip_reader *reader, uint64_t index)
{
    const char *name = zip_get_name(reader->zip, index, 0);
    return name != NULL ? name : "";
}

zip_member zip_reader_member(const zip_reader *reader, uint64_t index)
{
    zip_stat_t status = {0};
    zip_stat_index(reader->zip, index, 0, &status); /* succeeds, as it did on opening */
    return (zip_member){index, status.size, status.comp_method != ZIP_CM_STORE, status.crc};
}

bool zip_reader_find(const zip_reader *reader, const char *name, zip_member *member)
{
    zip_int64_t index = name != NULL ? zip_name_locate(reader->zip, name, 0) : -1;
    if (index >= 0)
        *member = zip_reader_member(reader, (uint64_t)index);
    return index >= 0;
}

/* Whether all the bytes were there. Fails only if they could not be read. */
static bool read_and_close(tch_scope *s, zip_reader *reader, zip_file_t *file, void *out,
                           size_t bytes)
{
    zip_int64_t got = zip_fread(file, out, bytes);
    if (got < 0)
        zip_reader_fail(s, reader, zip_file_get_error(file));
    zip_fclose(file);
    return got == (zip_int64_t)bytes;
}

bool zip_reader_locate(tch_scope *s, zip_reader *reader, zip_member member, size_t *offset)
{
    *offset = 0;
    if (member.size == 0)
        return true;
    /* libzip does not say where a member lies, but shows it by fetching its first byte. */
    zip_file_t *file = zip_fopen_index(reader->zip, member.index, ZIP_FL_COMPRESSED);
    if (file == NULL)
        return zip_reader_fail(s, reader, zip_get_error(reader->zip));
    char first = 0;
    bool is_found = read_and_close(s, reader, file, &first, 1);
    *offset = reader->last_read;
    return scope_require(s, is_found && member.size <= reader->from->size - *offset, TCH_ERR_FORMAT,
                         "%s is a damaged zip archive: a member reaches past its end",
                         reader->label);
}

static const void *stored_content(tch_scope *s, zip_reader *reader, zip_member member)
{
    size_t offset = 0;
    if (!zip_reader_locate(s, reader, member, &offset))
        return NULL;
    if (reader->from->file == NULL)
        return reader->from->data + offset;
    void *content = scope_reserve(s, member.size, 1);
    return content != NULL && (source_read(reader->from, offset, content, member.size) ||
                               source_fail(s, reader->label, errno))
               ? content
               : NULL;
}

static const void *inflated_content(tch_scope *s, zip_reader *reader, zip_member member)
{
    void *content =
        scope_require(s, member.size >> 20 < MAX_CONTENT_MIB, TCH_ERR_FORMAT,
                      "%s has a member %s that inflates past %d MiB, the limit", reader->label,
                      file_quote(s, zip_reader_name(reader, member.index)), MAX_CONTENT_MIB)
            ? scope_reserve(s, member.size, 1)
            : NULL;
    zip_file_t *file = content != NULL ? zip_fopen_index(reader->zip, member.index, 0) : NULL;
    if (file == NULL) {
        zip_reader_fail(s, reader, zip_get_error(reader->zip));
        return NULL;
    }
    bool is_whole = read_and_close(s, reader, file, content, member.size);
    return scope_require(s, is_whole, TCH_ERR_FORMAT,
                         "%s is a damaged zip archive: %s does not inflate", reader->label,
                         file_quote(s, zip_reader_name(reader, member.index)))
               ? content
               : NULL;
}

bool zip_reader_verify(tch_scope *s, const zip_reader *reader, zip_member member, uint32_t crc)
{
    return scope_require(s, member.checksum == 0 || member.checksum == crc, TCH_ERR_FORMAT,
                         "%s is damaged: its member %s does not match its checksum", reader->label,
                         file_quote(s, zip_reader_name(reader, member.index)));
}

const void *zip_reader_content(tch_scope *s, zip_reader *reader, zip_member member)
{
    const void *content =
        (member.is_compressed ? inflated_content : stored_content)(s, reader, member);
    return content != NULL &&
                   zip_reader_verify(s, reader, member, checksum_extend(0, content, member.size))
               ? content
               : NULL;
}
