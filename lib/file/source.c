#include "file/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file/output.h"

enum {
    SMALLEST_MAPPED = 1 << 20,
    FIRST_PIPE_BUFFER = 64 << 10,
    COPY_STEP = 4 << 20,
    MAX_PIPE_GIB = 4
};

struct file_mapping {
    _Atomic size_t owners;
    void *data;
    size_t size;
};

file_mapping *mapping_retain(file_mapping *mapping)
{
    mapping->owners++;
    return mapping;
}

void mapping_release(void *mapping)
{
    file_mapping *released = mapping;
    if (released != NULL && --released->owners == 0) {
        munmap(released->data, released->size);
        free(released);
    }
}

static bool map(tch_scope *s, const char *path, file_source *from, size_t size)
{
    /* Without MAP_NORESERVE, a file that is larger than memory and swap would be refused. */
    void *data =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, from->descriptor, 0);
    if (data == MAP_FAILED)
        return file_fail(s, "map", path);
    from->mapping = malloc(sizeof *from->mapping);
    if (!scope_check_memory(s, from->mapping)) {
        munmap(data, size);
        return false;
    }
    *from->mapping = (file_mapping){1, data, size};
    from->data = data;
    from->size = size;
    return true;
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

/* `size` is 0 if it is not known. */
static bool read_whole(tch_scope *s, const char *path, file_source *from, size_t size)
{
    size_t capacity = 0;
    while (size == 0 || from->size < size) {
        if (from->size == capacity) {
            capacity = size > 0 ? size : capacity > 0 ? 2 * capacity : FIRST_PIPE_BUFFER;
            if (!make_room(s, path, from, capacity))
                return false;
        }
        ssize_t got =
            read(from->descriptor, (char *)from->buffer + from->size, capacity - from->size);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return file_fail(s, "read", path);
        from->size += got > 0 ? (size_t)got : 0;
    }
    source_close_descriptor(from);
    return true;
}

bool source_open(tch_scope *s, const char *path, file_source *from)
{
    *from = (file_source){.descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    struct stat status;
    if (from->descriptor < 0 || fstat(from->descriptor, &status) != 0)
        return file_fail(s, "open", path);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        return read_whole(s, path, from, 0);
    size_t size = (size_t)status.st_size;
    return scope_require(s, S_ISREG(status.st_mode), TCH_ERR_IO, "cannot read \"%s\": it is a %s",
                         path, S_ISDIR(status.st_mode) ? "folder" : "device") &&
           (size < SMALLEST_MAPPED ? read_whole : map)(s, path, from, size);
}

void source_close_descriptor(file_source *from)
{
    if (from->descriptor >= 0)
        close(from->descriptor);
    from->descriptor = -1;
}

void source_close(file_source *from)
{
    source_close_descriptor(from);
    mapping_release(from->mapping);
    free(from->buffer);
    *from = source_of_memory(NULL, 0);
}

static bool read_at(int descriptor, size_t offset, char *out, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(descriptor, out + done, bytes - done, (off_t)(offset + done));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0 && errno != EINTR)
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

/* Only whole pages: the rest of one may belong to a tensor that has been changed. */
static void unmap_pages(const file_source *from, size_t start, size_t end)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    start = (start + page - 1) / page * page;
    end = end / page * page;
    if (start < end)
        (void)madvise((char *)from->mapping->data + start, end - start, MADV_DONTNEED);
}

bool source_read(const file_source *from, size_t offset, void *out, size_t bytes)
{
    if (from->descriptor >= 0)
        return read_at(from->descriptor, offset, out, bytes);
    for (size_t done = 0; done < bytes;) {
        size_t step = bytes - done < COPY_STEP ? bytes - done : COPY_STEP;
        memcpy((char *)out + done, from->data + offset + done, step);
        if (from->mapping != NULL)
            unmap_pages(from, offset + done, offset + done + step);
        done += step;
    }
    return true;
}
