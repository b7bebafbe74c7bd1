/* Opens a file of tensors in the format that its content shows. */
#include <torchc/io.h>

#include <sys/stat.h>
#include <unistd.h>

#include "file/package.h"
#include "io/formats.h"

static bool refuse(archive *a)
{
    return archive_fail(a, "is not a torch.save, safetensors, NumPy or IDX file%s",
                        file_identify(a->source.data, a->source.size));
}

static bool read_zip(archive *a)
{
    if (!zip_reader_open(a->scope, &a->zip, &a->source, a->label))
        return false;
    const char *folder = NULL;
    switch (package_identify(a->scope, &a->zip, &folder)) {
    case PACKAGE_SAVED:
        return torch_zip_read(a, folder);
    case PACKAGE_TORCHSCRIPT:
        return torchscript_read(a, folder);
    case PACKAGE_EXPORTED:
        return archive_fail(
            a, "is a program from torch.export.save: in Python, "
               "torch.save(torch.export.load(path).state_dict, ...) writes its weights");
    case PACKAGE_COMPILED:
        return archive_fail(a, "is a compiled AOTInductor model, with its weights inside its code: "
                               "open it with tch_model_load");
    default:
        return archive_require(
                   a, npz_recognizes(a),
                   "is a zip archive, but not one from PyTorch or NumPy: unzip it first") &&
               npz_read(a);
    }
}

/* The formats of one tensor, which may be gzipped. */
static bool read_stream(archive *a)
{
    bool is_gzip = a->source.size >= 2 && memcmp(a->source.data, "\x1f\x8b", 2) == 0;
    input in;
    uint8_t magic[MAGIC_BYTES];
    bool has_magic = input_open(a, (place){.kind = is_gzip ? PLACE_GZIP : PLACE_FILE}, &in) &&
                     input_read_some(&in, magic, sizeof magic) == sizeof magic;
    bool is_read = has_magic && npy_recognizes(magic)   ? npy_read(&in, LONE_TENSOR_NAME)
                   : has_magic && idx_recognizes(magic) ? idx_read(&in, magic)
                                                        : refuse(a);
    input_close(&in);
    return is_read;
}

static tch_state *open_shard(tch_scope *local, const char *path, bool may_map);

/* An index needs its path. It is NULL for a shard, so that indexes cannot nest. */
static tch_state *read_any(archive *a, const char *index_path)
{
    const source *from = &a->source;
    /* First, because the length that it starts with can look like any other format's magic. */
    bool is_read = file_is_safetensors(from->data, from->size) ? safetensors_read(a)
                   : zip_recognizes(from)                      ? read_zip(a)
                   : torch_legacy_recognizes(from)             ? torch_legacy_read(a)
                   : index_recognizes(from) ? index_read(a, index_path, open_shard)
                                            : read_stream(a);
    return is_read && archive_finish(a) ? a->state : NULL;
}

static archive *open_archive(tch_scope *local, const char *path, bool may_map)
{
    archive *a = archive_new(local, scope_printf(local, "\"%s\"", path), may_map);
    return a != NULL && source_open(local, path, &a->source) ? a : NULL;
}

static tch_state *open_shard(tch_scope *local, const char *path, bool may_map)
{
    archive *a = open_archive(local, path, may_map);
    return a != NULL ? read_any(a, NULL) : NULL;
}

/* A model's folder stands for its weights, under the names that Hugging Face gives them. */
static const char *weights_at(tch_scope *local, const char *path)
{
    static const char *const names[] = {"model.safetensors", "model.safetensors.index.json",
                                        "pytorch_model.bin", "pytorch_model.bin.index.json"};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return path;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *inside = scope_printf(local, "%s/%s", path, names[i]);
        if (inside == NULL || access(inside, F_OK) == 0)
            return inside;
    }
    scope_fail(local, TCH_ERR_IO, "\"%s\" is a folder with no %s, %s or index of either", path,
               names[0], names[2]);
    return NULL;
}

static tch_state *load_path(tch_scope *local, const char *path, bool may_map)
{
    scope_make_lasting(local);
    const char *file = scope_check_pointer(local, path, "path") ? weights_at(local, path) : NULL;
    archive *a = file != NULL ? open_archive(local, file, may_map) : NULL;
    return a != NULL ? read_any(a, file) : NULL;
}

static tch_state *load_memory(tch_scope *local, const void *data, size_t bytes)
{
    scope_make_lasting(local);
    archive *a = bytes == 0 || scope_check_pointer(local, data, "data")
                     ? archive_new(local, "the data", false)
                     : NULL;
    if (a == NULL)
        return NULL;
    a->source = source_of_memory(data, bytes);
    return read_any(a, NULL);
}

static tch_tensor *only_tensor(tch_scope *local, const tch_state *state, const char *path)
{
    return state != NULL && scope_require(local, state->count == 1, TCH_ERR_FORMAT,
                                          "\"%s\" holds %zu tensors, not one: open it as a state",
                                          path, state->count)
               ? tch_state_get(local, state, state->names[0])
               : NULL;
}

tch_state *tch_state_load(tch_scope *s, const char *path)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, load_path(local, path, true));
}

tch_state *tch_state_load_copy(tch_scope *s, const char *path)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, load_path(local, path, false));
}

tch_state *tch_state_load_memory(tch_scope *s, const void *data, size_t bytes)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, load_memory(local, data, bytes));
}

tch_tensor *tch_tensor_load(tch_scope *s, const char *path)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, only_tensor(local, load_path(local, path, false), path));
}

tch_tensor *tch_tensor_load_memory(tch_scope *s, const void *data, size_t bytes)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, only_tensor(local, load_memory(local, data, bytes), "data"));
}
