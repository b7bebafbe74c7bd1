/* Opens a file of tensors in the format that its content shows. */
#include <torchc/io.h>

#include <sys/stat.h>

#include "file/package.h"
#include "io/distributed.h"
#include "io/exported.h"
#include "io/folder.h"
#include "io/formats.h"

typedef enum {
    FORMAT_UNKNOWN,
    FORMAT_SAFETENSORS,
    FORMAT_INDEX,
    FORMAT_LEGACY,
    FORMAT_NPY,
    FORMAT_IDX,
    FORMAT_ZIP /* plus its package_kind */
} format;

typedef struct {
    format format;
    const char *folder; /* of a zip archive */
    /* The formats of one tensor may be gzipped, and so are recognised from an input. */
    input in;
    uint8_t magic[MAGIC_BYTES];
} finding;

static format find_format(archive *a, finding *found)
{
    const file_source *from = &a->source;
    /* First, because the length that it starts with can look like any other format's magic. */
    if (file_is_safetensors(from->data, from->size))
        return FORMAT_SAFETENSORS;
    if (file_is_pickle(from->data, from->size))
        return FORMAT_LEGACY;
    if (index_recognizes(from))
        return FORMAT_INDEX;
    if (zip_recognizes(from))
        return zip_reader_open(a->scope, &a->zip, from, a->label)
                   ? FORMAT_ZIP + package_identify(a->scope, &a->zip, &found->folder)
                   : FORMAT_UNKNOWN;
    bool is_gzip = from->size >= 2 && memcmp(from->data, "\x1f\x8b", 2) == 0;
    if (!input_open(a, (place){.kind = is_gzip ? PLACE_GZIP : PLACE_FILE}, &found->in) ||
        input_read_some(&found->in, found->magic, MAGIC_BYTES) < MAGIC_BYTES)
        return FORMAT_UNKNOWN;
    return npy_recognizes(found->magic)   ? FORMAT_NPY
           : idx_recognizes(found->magic) ? FORMAT_IDX
                                          : FORMAT_UNKNOWN;
}

/* input_close(&found->in) must follow, even after failing. */
static bool recognize(archive *a, const char *path, finding *found)
{
    *found = (finding){0};
    if (!distributed_refuse(a, path))
        return false;
    found->format = find_format(a, found);
    return archive_require(a, found->format != FORMAT_UNKNOWN,
                           "is not a PyTorch, safetensors, NumPy or IDX file%s",
                           file_identify(a->source.data, a->source.size)) &&
           archive_require(a, found->format != FORMAT_ZIP + PACKAGE_OTHER,
                           "is a zip archive, but not one from PyTorch or NumPy: unzip it first");
}

static tch_state *open_shard(tch_scope *local, const char *path, file_access access);

static bool read_state_dict(archive *a, const char *folder)
{
    exported_package package;
    return exported_package_find(a->scope, &a->zip, folder, &package) &&
           exported_tensors_read(a, &package.weights);
}

static bool read_found(archive *a, finding *found, const char *index_path)
{
    switch ((int)found->format) {
    case FORMAT_SAFETENSORS:
        return safetensors_read(a);
    case FORMAT_INDEX:
        return index_read(a, index_path, open_shard);
    case FORMAT_LEGACY:
        return torch_legacy_read(a);
    case FORMAT_NPY:
        return npy_read(&found->in, LONE_TENSOR_NAME);
    case FORMAT_IDX:
        return idx_read(&found->in, found->magic);
    case FORMAT_ZIP + PACKAGE_ARRAYS:
        return npz_read(a);
    case FORMAT_ZIP + PACKAGE_SAVED:
        return torch_zip_read(a, found->folder);
    case FORMAT_ZIP + PACKAGE_TORCHSCRIPT:
        return torchscript_read(a, found->folder);
    case FORMAT_ZIP + PACKAGE_EXPORTED:
        return read_state_dict(a, found->folder);
    default:
        return archive_fail(a, "is an AOTInductor model, with its weights inside its code: open it "
                               "with tch_model_load");
    }
}

/* An index needs its path. It is NULL for a shard, so that indexes cannot nest. */
static tch_state *read_any(archive *a, const char *index_path, bool wants_one)
{
    finding found;
    bool is_read = recognize(a, index_path, &found) && read_found(a, &found, index_path);
    input_close(&found.in);
    is_read = is_read &&
              archive_require(a, !wants_one || a->state->count == 1,
                              "holds %zu tensors, not one: open it as a state", a->state->count);
    return is_read && archive_finish(a) ? a->state : NULL;
}

/* In a scope that has failed, `path` may be NULL. */
static archive *open_archive(tch_scope *local, const char *path, file_access access)
{
    if (!scope_ok(local))
        return NULL;
    archive *a = archive_new(local, scope_printf(local, "\"%s\"", path), access);
    return a != NULL && source_open(local, path, access == MAP_ON_DEMAND, &a->source) ? a : NULL;
}

static tch_state *open_shard(tch_scope *local, const char *path, file_access access)
{
    archive *a = open_archive(local, path, access);
    return a != NULL ? read_any(a, NULL, false) : NULL;
}

static tch_state *load_file(tch_scope *local, const char *path, file_access access, bool wants_one)
{
    archive *a = open_archive(local, path, access);
    return a != NULL ? read_any(a, path, wants_one) : NULL;
}

static tch_state *load_pipeline(tch_scope *local, weights_files found, file_access access)
{
    tch_state *whole = tch_state_new(local);
    for (size_t i = 0; i < found.part_count && scope_ok(local); i++) {
        const tch_state *part = load_file(local, found.parts[i].path, access, false);
        if (tch_state_merge(local, whole, found.parts[i].prefix, part) == TCH_OK && part != NULL)
            state_share_skipped(local, whole, found.parts[i].prefix, part);
    }
    return scope_ok(local) ? whole : NULL;
}

static tch_state *load_path(tch_scope *local, const char *path, file_access access, bool wants_one)
{
    scope_make_lasting(local);
    if (!scope_check_pointer(local, path, "path"))
        return NULL;
    weights_files found = weights_at(local, path);
    if (found.part_count == 0)
        return load_file(local, found.file, access, wants_one);
    return scope_require(local, !wants_one, TCH_ERR_FORMAT,
                         "\"%s\" is a pipeline of models, not one tensor: open it as a state", path)
               ? load_pipeline(local, found, access)
               : NULL;
}

static tch_state *load_memory(tch_scope *local, const void *data, size_t bytes, bool wants_one)
{
    scope_make_lasting(local);
    if (!scope_check_items(local, data, bytes, "data"))
        return NULL;
    archive *a = archive_new(local, "the data", READ_AT_ONCE);
    if (a == NULL)
        return NULL;
    a->source = source_of_memory(data, bytes);
    return read_any(a, NULL, wants_one);
}

static tch_tensor *only_tensor(tch_scope *local, const tch_state *state)
{
    return state != NULL ? tch_state_get(local, state, state->names[0]) : NULL;
}

tch_state *tch_state_load(tch_scope *s, const char *path)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, load_path(local, path, READ_ON_DEMAND, false));
}

tch_state *tch_state_load_copy(tch_scope *s, const char *path)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, load_path(local, path, READ_AT_ONCE, false));
}

tch_state *tch_state_map(tch_scope *s, const char *path)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, load_path(local, path, MAP_ON_DEMAND, false));
}

tch_state *tch_state_load_memory(tch_scope *s, const void *data, size_t bytes)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, load_memory(local, data, bytes, false));
}

tch_tensor *tch_tensor_load(tch_scope *s, const char *path)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, only_tensor(local, load_path(local, path, READ_AT_ONCE, true)));
}

tch_tensor *tch_tensor_load_memory(tch_scope *s, const void *data, size_t bytes)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, only_tensor(local, load_memory(local, data, bytes, true)));
}

const char *tch_file_format(tch_scope *s, const char *path)
{
    static const char *const names[] = {
        [FORMAT_SAFETENSORS] = "safetensors",
        [FORMAT_INDEX] = "index",
        [FORMAT_LEGACY] = "torch.save",
        [FORMAT_NPY] = "npy",
        [FORMAT_IDX] = "IDX",
        [FORMAT_ZIP + PACKAGE_ARRAYS] = "npz",
        [FORMAT_ZIP + PACKAGE_SAVED] = "torch.save",
        [FORMAT_ZIP + PACKAGE_TORCHSCRIPT] = "TorchScript",
        [FORMAT_ZIP + PACKAGE_EXPORTED] = "torch.export",
        [FORMAT_ZIP + PACKAGE_COMPILED] = "AOTInductor",
    };
    struct stat status;
    if (!scope_enter(s) || !scope_check_pointer(s, path, "path") ||
        !scope_require(s, stat(path, &status) != 0 || !S_ISFIFO(status.st_mode), TCH_ERR_IO,
                       "\"%s\" is a pipe, which can be read only once", path))
        return NULL;
    SCOPE_LOCAL(local, s);
    weights_files weights = weights_at(local, path);
    if (weights.part_count > 0)
        return "diffusers";
    archive *a = open_archive(local, weights.file, READ_ON_DEMAND);
    if (a == NULL)
        return NULL;
    finding found;
    bool is_known = recognize(a, weights.file, &found);
    input_close(&found.in);
    return is_known ? names[found.format] : NULL;
}
