#include "file/zip_writer.h"

#include <zip.h>

enum {
    LOCAL_HEADER_BYTES = 30,
    FIELD_HEADER_BYTES = 4,
    ZIP64_FIELD_BYTES = FIELD_HEADER_BYTES + 2 * 8,
    PADDING_FIELD = 'F' | 'B' << 8, /* PyTorch's */
    /* 1 January 1980, so that equal content makes equal files. */
    FIRST_DOS_DATE = 1 << 5 | 1
};

typedef struct {
    output *out;
    zip_fetch fetch;
    tch_scope *temporary; /* holds the body that is being written */
    const char *body;
    size_t position; /* in the member that is being written */
    zip_error_t error;
} writer;

typedef struct {
    writer *to;
    const zip_item *item;
} member;

/* The scope has the reason. */
static zip_int64_t result(writer *to, zip_int64_t if_ok)
{
    if (scope_ok(to->out->scope) && scope_ok(to->temporary))
        return if_ok;
    zip_error_set(&to->error, ZIP_ER_INTERNAL, 0);
    return -1;
}

/* To libzip, the output is an empty archive that it may replace. */
static zip_int64_t serve_archive(void *context, void *data, zip_uint64_t length,
                                 zip_source_cmd_t command)
{
    writer *to = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = 0;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_WRITE:
        output_write(to->out, data, length);
        return result(to, (zip_int64_t)length);
    case ZIP_SOURCE_TELL_WRITE:
        return (zip_int64_t)to->out->position;
    case ZIP_SOURCE_SEEK_WRITE: {
        zip_int64_t position = zip_source_seek_compute_offset(to->out->position, to->out->size,
                                                              data, length, &to->error);
        to->out->position = position >= 0 ? (size_t)position : to->out->position;
        return position >= 0 ? 0 : -1;
    }
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&to->error, data, length);
    default:
        return 0;
    }
}

static zip_int64_t read_member(writer *to, const zip_item *item, void *out, size_t bytes)
{
    bool is_head = to->position < item->head_bytes;
    size_t left = item->head_bytes + (is_head ? 0 : item->body_bytes) - to->position;
    bytes = bytes < left ? bytes : left;
    if (bytes > 0)
        memcpy(out,
               is_head ? (const char *)item->head + to->position
                       : to->body + (to->position - item->head_bytes),
               bytes);
    to->position += bytes;
    return (zip_int64_t)bytes;
}

static zip_int64_t serve_member(void *context, void *data, zip_uint64_t length,
                                zip_source_cmd_t command)
{
    writer *to = ((member *)context)->to;
    const zip_item *item = ((member *)context)->item;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = item->head_bytes + item->body_bytes;
        ((zip_stat_t *)data)->mtime = 0;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE | ZIP_STAT_MTIME;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_OPEN:
        tch_scope_reset(to->temporary);
        to->body = item->body_bytes > 0 ? to->fetch(to->temporary, item->body) : NULL;
        to->position = 0;
        return result(to, 0);
    case ZIP_SOURCE_READ:
        return read_member(to, item, data, length);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&to->error, data, length);
    default:
        return 0;
    }
}

/* `offset` follows where libzip will put each member. */
static bool add_member(zip_t *zip, member *added, size_t *offset)
{
    static const zip_uint8_t zeros[ZIP_MEMBER_ALIGNMENT];
    const zip_item *item = added->item;
    size_t size = item->head_bytes + item->body_bytes;
    *offset += LOCAL_HEADER_BYTES + strlen(item->name) + FIELD_HEADER_BYTES +
               (size >= UINT32_MAX ? ZIP64_FIELD_BYTES : 0);
    zip_uint16_t padding = (zip_uint16_t)(-*offset % ZIP_MEMBER_ALIGNMENT);
    *offset += padding + size;

    zip_source_t *bytes = zip_source_function(zip, serve_member, added);
    zip_int64_t index = bytes != NULL ? zip_file_add(zip, item->name, bytes, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) {
        zip_source_free(bytes);
        return false;
    }
    return zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(zip, (zip_uint64_t)index, 0, FIRST_DOS_DATE, 0) == 0 &&
           zip_file_extra_field_set(zip, (zip_uint64_t)index, PADDING_FIELD, ZIP_EXTRA_FIELD_NEW,
                                    zeros, padding, ZIP_FL_LOCAL) == 0;
}

static void fail(writer *to, zip_error_t *error)
{
    /* libzip gives no reason for some of its failures to allocate. */
    int code = zip_error_code_zip(error);
    if (scope_require(to->temporary, code != ZIP_ER_MEMORY && code != ZIP_ER_OK, TCH_ERR_MEMORY,
                      "out of memory"))
        scope_fail(to->temporary, TCH_ERR_IO, "cannot write \"%s\": %s", to->out->path,
                   zip_error_strerror(error));
}

static void write_members(writer *to, zip_t *zip, const zip_item *items, size_t count)
{
    member *members = scope_reserve(to->out->scope, count, sizeof *members);
    bool is_ok = members != NULL;
    size_t offset = 0;
    for (size_t i = 0; is_ok && i < count; i++) {
        members[i] = (member){to, &items[i]};
        is_ok = add_member(zip, &members[i], &offset);
    }
    if (!is_ok || zip_close(zip) != 0) {
        fail(to, zip_get_error(zip));
        zip_discard(zip);
    }
}

void zip_write(output *out, const zip_item *items, size_t count, zip_fetch fetch)
{
    /* libzip writes nothing for an archive with no members, which other readers refuse. */
    static const char empty_archive[22] = "PK\5\6";
    if (count == 0) {
        output_write(out, empty_archive, sizeof empty_archive);
        return;
    }
    SCOPE_LOCAL(temporary, out->scope);
    writer to = {.out = out, .fetch = fetch, .temporary = temporary};
    zip_source_t *bytes = zip_source_function_create(serve_archive, &to, &to.error);
    zip_t *zip = bytes != NULL ? zip_open_from_source(bytes, ZIP_TRUNCATE, &to.error) : NULL;
    if (zip != NULL) {
        write_members(&to, zip, items, count);
    } else {
        zip_source_free(bytes);
        fail(&to, &to.error);
    }
    zip_error_fini(&to.error);
}
