#include "file/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_fail(tch_scope *s, const char *action, const char *path)
{
    int cause = errno;
    return scope_fail(s, cause == ENOMEM ? TCH_ERR_MEMORY : TCH_ERR_IO, "cannot %s \"%s\": %s",
                      action, path, strerror(cause));
}

/* A link stays a link: what it points to is replaced. */
static const char *resolve(tch_scope *local, const char *path)
{
    char *real = realpath(path, NULL);
    const char *target = scope_copy_text(local, real != NULL ? real : path);
    free(real);
    return target;
}

bool output_start(tch_scope *local, const char *path, output *out)
{
    *out = (output){local, path, resolve(local, path), NULL, -1};
    if (out->target == NULL)
        return false;
    struct stat old;
    bool replaces = stat(out->target, &old) == 0;
    if (!scope_require(local, !replaces || S_ISREG(old.st_mode), TCH_ERR_IO,
                       "cannot write \"%s\": it is not a regular file", path))
        return false;
    uint64_t nonce = 0;
    /* Renaming would get round a file's being read-only. */
    if ((replaces && access(out->target, W_OK) != 0) || getentropy(&nonce, sizeof nonce) != 0)
        return file_fail(local, "write", path);

    const char *slash = strrchr(out->target, '/');
    int folder_length = slash != NULL ? (int)(slash + 1 - out->target) : 0;
    out->temporary =
        scope_printf(local, "%.*s.torchc-%016" PRIx64, folder_length, out->target, nonce);
    if (out->temporary == NULL)
        return false;
    out->descriptor =
        open(out->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (out->descriptor < 0)
        return file_fail(local, "write", path);
    /* Some file systems have no permissions to keep. */
    if (replaces)
        (void)fchmod(out->descriptor, old.st_mode & 0777);
    return true;
}

bool output_write(output *out, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes && scope_ok(out->scope);) {
        ssize_t written = write(out->descriptor, (const char *)data + done, bytes - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            file_fail(out->scope, "write", out->path);
    }
    return scope_ok(out->scope);
}

void output_finish(output *out)
{
    if (scope_ok(out->scope) && fsync(out->descriptor) != 0)
        file_fail(out->scope, "write", out->path);
    if (close(out->descriptor) != 0 ||
        (scope_ok(out->scope) && rename(out->temporary, out->target) != 0))
        file_fail(out->scope, "write", out->path);
    if (!scope_ok(out->scope))
        unlink(out->temporary);
}
