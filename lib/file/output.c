#include "file/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 256 << 10,
    SEND_STEP = 8 << 20,
    MOST_LINKS = 40 /* Linux follows no more */
};

bool file_fail(tch_scope *s, const char *action, const char *path)
{
    int cause = errno;
    return scope_fail(s, cause == ENOMEM ? TCH_ERR_MEMORY : TCH_ERR_IO, "cannot %s \"%s\": %s",
                      action, path, strerror(cause));
}

static int folder_length_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? (int)(slash + 1 - path) : 0;
}

/* A link stays a link: the file that it points to is replaced, or made if there is none yet. */
static const char *follow_links(tch_scope *local, const char *path)
{
    char text[PATH_MAX];
    ssize_t length = 0;
    for (int links = 0;
         path != NULL && links < MOST_LINKS && (length = readlink(path, text, sizeof text)) > 0;
         links++)
        path = scope_printf(local, "%.*s%.*s", *text == '/' ? 0 : folder_length_of(path), path,
                            (int)length, text);
    return path;
}

#define OWN_DESCRIPTORS "/proc/self/fd/"

/* Not every file system can make a file with no name, and naming one later needs /proc. */
static void create(output *out, const char *folder, mode_t mode)
{
    out->descriptor = access(OWN_DESCRIPTORS, X_OK) == 0
                          ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)
                          : -1;
    out->is_named = out->descriptor < 0;
    if (out->is_named)
        out->descriptor = open(out->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Copies the owner and mode where it can: only root may give a file away, and some file systems
 * have no permissions. */
static void keep_permissions(int descriptor, const struct stat *old)
{
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old->st_gid);
    (void)fchmod(descriptor, old->st_mode & 0777);
}

bool output_start(tch_scope *local, const char *path, output *out)
{
    *out = (output){local, path, follow_links(local, path),
                    .buffer = scope_reserve(local, BUFFER_BYTES, 1)};
    if (out->target == NULL || out->buffer == NULL)
        return false;
    struct stat old;
    /* Looks by the given path, so that a loop of links, or a link that Linux protects, is an
     * error. */
    bool replaces = stat(path, &old) == 0;
    if (!replaces && errno != ENOENT)
        return file_fail(local, "write", path);
    if (!scope_require(local, !replaces || S_ISREG(old.st_mode), TCH_ERR_IO,
                       "cannot write \"%s\": it is not a regular file", path))
        return false;
    uint64_t nonce = 0;
    /* Renaming would get round a file's being read-only. */
    if ((replaces && access(out->target, W_OK) != 0) || getentropy(&nonce, sizeof nonce) != 0)
        return file_fail(local, "write", path);

    int folder_length = folder_length_of(out->target);
    out->temporary =
        scope_printf(local, "%.*s.torchc-%016" PRIx64, folder_length, out->target, nonce);
    const char *folder = scope_printf(local, "%.*s.", folder_length, out->target);
    if (out->temporary == NULL || folder == NULL)
        return false;
    create(out, folder, replaces ? 0600 : 0666);
    if (out->descriptor < 0)
        return file_fail(local, "write", path);
    if (replaces)
        keep_permissions(out->descriptor, &old);
    return true;
}

static void write_at(output *out, size_t offset, const char *data, size_t bytes)
{
    for (size_t done = 0; done < bytes && scope_ok(out->scope);) {
        size_t step = bytes - done < SEND_STEP ? bytes - done : SEND_STEP;
        ssize_t written = pwrite(out->descriptor, data + done, step, (off_t)(offset + done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            file_fail(out->scope, "write", out->path);
        /* The disk works while we do, so that little is left for fsync to wait for. */
        if (offset + done >= out->sent + SEND_STEP) {
            (void)sync_file_range(out->descriptor, (off_t)out->sent, SEND_STEP,
                                  SYNC_FILE_RANGE_WRITE);
            out->sent += SEND_STEP;
        }
    }
}

static void flush(output *out)
{
    write_at(out, out->size - out->buffered, out->buffer, out->buffered);
    out->buffered = 0;
}

bool output_write(output *out, const void *data, size_t bytes)
{
    if (bytes == 0 || !scope_ok(out->scope))
        return scope_ok(out->scope);
    size_t start = out->size - out->buffered;
    size_t end = out->position + bytes;
    if (out->position < start || end - start > BUFFER_BYTES) {
        flush(out);
        start = out->size;
    }
    if (out->position < start || bytes > BUFFER_BYTES) {
        write_at(out, out->position, data, bytes);
    } else {
        memcpy(out->buffer + (out->position - start), data, bytes);
        out->buffered = end - start > out->buffered ? end - start : out->buffered;
    }
    out->position = end;
    out->size = end > out->size ? end : out->size;
    return scope_ok(out->scope);
}

static bool give_name(output *out)
{
    char path[sizeof OWN_DESCRIPTORS + 3 * sizeof(int)];
    snprintf(path, sizeof path, OWN_DESCRIPTORS "%d", out->descriptor);
    out->is_named =
        out->is_named || linkat(AT_FDCWD, path, AT_FDCWD, out->temporary, AT_SYMLINK_FOLLOW) == 0;
    return out->is_named;
}

void output_finish(output *out)
{
    flush(out);
    if (scope_ok(out->scope) && (fsync(out->descriptor) != 0 || !give_name(out)))
        file_fail(out->scope, "write", out->path);
    if (close(out->descriptor) != 0 ||
        (scope_ok(out->scope) && rename(out->temporary, out->target) != 0))
        file_fail(out->scope, "write", out->path);
    if (!scope_ok(out->scope) && out->is_named)
        unlink(out->temporary);
}
