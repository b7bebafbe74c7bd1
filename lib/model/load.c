/* Loading a model. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file/identify.h"
#include "file/output.h"
#include "model/model.h"

typedef struct {
    bridge_source source;
    tch_scope *scope;
    const char *path;
    int descriptor;
} file_source;

static size_t read_file(const bridge_source *source, size_t position, void *out, size_t bytes)
{
    const file_source *file = (const file_source *)source;
    size_t done = 0;
    while (done < bytes) {
        ssize_t got =
            pread(file->descriptor, (char *)out + done, bytes - done, (off_t)(position + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || (errno != EINTR && !file_fail(file->scope, "read", file->path)))
            break;
    }
    return done;
}

typedef struct {
    bridge_source source;
    const char *data;
} memory_source;

static size_t read_memory(const bridge_source *source, size_t position, void *out, size_t bytes)
{
    if (bytes > 0)
        memcpy(out, ((const memory_source *)source)->data + position, bytes);
    return bytes;
}

static tch_model *load(tch_scope *local, const bridge_source *source)
{
    char start[FILE_IDENTIFY_BYTES] = {0};
    size_t length =
        source->read(source, 0, start, (size_t)min_int(sizeof start, (int64_t)source->size));
    scope_make_lasting(local);
    bridge_value module;
    bridge_value extra_files;
    bool loaded = scope_ok(local) &&
                  scope_require(local, memcmp(start, "PK\3\4", 4) == 0, TCH_ERR_FORMAT,
                                "%s is not a TorchScript model%s", source->label,
                                file_identify(start, length)) &&
                  bridge_model_load(&local->context, source, &module, &extra_files);
    return loaded ? model_adopt(local, &module, &extra_files) : NULL;
}

tch_model *tch_model_load_memory(tch_scope *s, const void *data, size_t bytes)
{
    if (!scope_enter(s) || !scope_check_items(s, data, bytes, "data"))
        return NULL;
    SCOPE_LOCAL(local, s);
    memory_source memory = {{"the data", bytes, read_memory}, data};
    return scope_share(s, load(local, &memory.source));
}

tch_model *tch_model_load(tch_scope *s, const char *path)
{
    if (!scope_enter(s) || !scope_check_pointer(s, path, "path"))
        return NULL;
    SCOPE_LOCAL(local, s);
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    file_source file = {
        .scope = local, .path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file.descriptor < 0) {
        file_fail(local, "open", path);
        return NULL;
    }
    struct stat status = {0};
    bool is_regular = fstat(file.descriptor, &status) == 0 && S_ISREG(status.st_mode);
    file.source =
        (bridge_source){scope_printf(local, "\"%s\"", path), (size_t)status.st_size, read_file};
    (void)scope_require(local, is_regular, TCH_ERR_IO,
                        "cannot read \"%s\": it is not a regular file", path);
    tch_model *m = scope_ok(local) ? load(local, &file.source) : NULL;
    close(file.descriptor);
    return scope_share(s, m);
}
