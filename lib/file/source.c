#include "file/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file/output.h"

enum {
    SMALLEST_READ_IN_PARTS = 1 << 20,
    FIRST_PIPE_BUFFER = 64 << 10,
    COPY_STEP = 4 << 20,
    MAX_PIPE_GIB = 4
};

static bool map(tch_scope *s, const char *path, int descriptor, file_source *from, size_t size)
{
    from->mapping = mapping_new(s, path, descriptor, size, &from->data);
    from->size = from->mapping != NULL ? size : 0;
    return from->mapping != NULL;
}

static bool make_room(tch_scope *s, const char *path, file_source *from, size_t capacity)
{
    if (!scope_require(s, (uint64_t)from->size >> 30 < MAX_PIPE_GIB, TCH_ERR_FORMAT,
                       "\"%s\" is a pipe that goes on past %d GiB, the limit: use a file", path,
                       MAX_PIPE_GIB))
        return false;
    void *grown = realloc(from->buffer, capacity);
    if (grown != NULL)
        from->data = from->buffer = grown;
    return scope_check_memory(s, grown);
}

static const char *quoted(tch_scope *s, const char *path)
{
    const char *text = scope_printf(s, "\"%s\"", path);
    return text != NULL ? text : path;
}

/* `size` is 0 if it is not known. */
static bool read_whole(tch_scope *s, const char *path, int descriptor, file_source *from,
                       size_t size)
{
    size_t capacity = 0;
    while (size == 0 || from->size < size) {
        if (from->size == capacity) {
            capacity = size > 0 ? size : capacity > 0 ? 2 * capacity : FIRST_PIPE_BUFFER;
            if (!make_room(s, path, from, capacity))
                return false;
        }
        ssize_t got = read(descriptor, (char *)from->buffer + from->size, capacity - from->size);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return file_fail(s, "read", path);
        from->size += got > 0 ? (size_t)got : 0;
    }
    return true;
}

/* A small file takes one read, but that too may meet a write. */
static bool read_small(tch_scope *s, const char *path, int descriptor, file_source *from,
                       const struct stat *status)
{
    return read_whole(s, path, descriptor, from, (size_t)status->st_size) &&
           (file_is_as_it_was(descriptor, status) || source_fail(s, quoted(s, path), errno));
}

static bool keep_open(tch_scope *s, const char *path, int descriptor, file_source *from,
                      const struct stat *status)
{
    from->file = open_file_new(descriptor, status);
    if (!scope_check_memory(s, from->file))
        return false;
    from->data = open_file_start(from->file);
    from->size = (size_t)status->st_size;
    return source_fetch(s, from, quoted(s, path), 1);
}

static bool take(tch_scope *s, const char *path, int descriptor, bool may_map, file_source *from)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return file_fail(s, "open", path);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        return read_whole(s, path, descriptor, from, 0);
    if (!scope_require(s, S_ISREG(status.st_mode), TCH_ERR_IO, "cannot read \"%s\": it is a %s",
                       path, S_ISDIR(status.st_mode) ? "folder" : "device"))
        return false;
    if (status.st_size < SMALLEST_READ_IN_PARTS)
        return read_small(s, path, descriptor, from, &status);
    return may_map ? map(s, path, descriptor, from, (size_t)status.st_size)
                   : keep_open(s, path, descriptor, from, &status);
}

bool source_open(tch_scope *s, const char *path, bool may_map, file_source *from)
{
    *from = source_of_memory(NULL, 0);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_fail(s, "open", path);
    bool is_open = take(s, path, descriptor, may_map, from);
    if (from->file == NULL)
        close(descriptor);
    return is_open;
}

void source_close(file_source *from)
{
    open_file_close(from->file);
    mapping_release(from->mapping);
    free(from->buffer);
    *from = source_of_memory(NULL, 0);
}

bool source_fail(tch_scope *s, const char *label, int error)
{
    return scope_fail(s, TCH_ERR_IO, "cannot read %s: %s", label,
                      error == ESTALE ? "it has been written into since it was opened"
                                      : strerror(error));
}

bool source_fetch(tch_scope *s, const file_source *from, const char *label, size_t end)
{
    return from->file == NULL || open_file_fetch(from->file, end < from->size ? end : from->size) ||
           source_fail(s, label, errno);
}

bool source_read(const file_source *from, size_t offset, void *out, size_t bytes)
{
    if (from->file != NULL)
        return open_file_read(from->file, offset, out, bytes);
    for (size_t done = 0; done < bytes;) {
        size_t step = bytes - done < COPY_STEP ? bytes - done : COPY_STEP;
        memcpy((char *)out + done, from->data + offset + done, step);
        if (from->mapping != NULL)
            mapping_discard(from->data + offset + done, step);
        done += step;
    }
    return true;
}
