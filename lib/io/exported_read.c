/* From PyTorch 2.9 each storage is a member of its own, which an index describes. Before, one
 * member was a whole torch.save file. */
#include <torchc/io.h>

#include "file/json.h"
#include "graph/schema.h"
#include "io/exported.h"
#include "io/torch_file.h"

static tch_state *read_nested(archive *a, const char *member)
{
    size_t bytes = 0;
    const void *content = exported_package_read(a->scope, &a->zip, member, &bytes);
    tch_state *state = content != NULL ? tch_state_load_memory(a->scope, content, bytes) : NULL;
    if (content != NULL && state == NULL)
        scope_explain(a->scope, "in the member %s of %s", file_quote(a->scope, member), a->label);
    return state;
}

static bool read_pickled(archive *a, const char *member)
{
    const tch_state *nested = read_nested(a, member);
    for (size_t i = 0; nested != NULL && i < nested->count; i++)
        state_share_entry(a->scope, a->state, nested->names[i], nested, i);
    for (size_t i = 0; nested != NULL && i < nested->skipped_count; i++)
        archive_skip(a, member, nested->skipped[i]);
    return scope_ok(a->scope);
}

/* A subclass of Tensor or an object. One of torchao's gives the tensors that are inside it. */
static bool read_pickled_entry(archive *a, const char *name, const char *member, bool is_tensor)
{
    const tch_state *nested = is_tensor ? read_nested(a, member) : NULL;
    if (nested != NULL && nested->count == 1 && nested->skipped_count == 0)
        return state_share_entry(a->scope, a->state, name, nested, 0);
    for (size_t i = 0; nested != NULL && i < nested->count; i++) {
        const char *inner = scope_printf(a->scope, "%s.%s", name, nested->names[i]);
        if (inner == NULL || !state_share_entry(a->scope, a->state, inner, nested, i))
            return false;
    }
    return scope_ok(a->scope) && archive_skip(a, name, "a pickled object");
}

static tch_ints read_sizes(const json_t *meta, const char *key, int64_t *sizes)
{
    const json_t *array = json_object_get(meta, key);
    for (size_t i = 0; i < json_array_size(array) && i < FILE_MAX_RANK; i++)
        sizes[i] = schema_size(json_array_get(array, i));
    return (tch_ints){sizes, json_array_size(array)};
}

typedef struct {
    archive *file;
    const char *folder;
    bool is_big_endian;
    storage **storages; /* by the index of their members, so that tied weights share one */
} index_reader;

static storage *storage_of(index_reader *r, const char *name, tch_dtype dtype)
{
    archive *a = r->file;
    place where = {.kind = PLACE_ZIP_MEMBER};
    if (!archive_require(a, zip_reader_find(&a->zip, name, &where.member),
                         "is damaged: it has no member %s", file_quote(a->scope, name)))
        return NULL;
    storage **known = &r->storages[where.member.index];
    if (*known == NULL)
        *known = archive_add_storage(
            a, (storage){where, 0, where.member.size, dtype, r->is_big_endian, .loaded = NULL});
    return *known;
}

static bool read_entry(index_reader *r, const char *name, const json_t *entry)
{
    archive *a = r->file;
    const json_t *meta = json_object_get(entry, "tensor_meta");
    const char *member =
        archive_require(a, json_text(entry, "path_name") != NULL,
                        "is damaged: it does not say where %s is", file_quote(a->scope, name))
            ? scope_printf(a->scope, "%s%s", r->folder, json_text(entry, "path_name"))
            : NULL;
    if (member == NULL || json_is_true(json_object_get(entry, "use_pickle")))
        return member != NULL && read_pickled_entry(a, name, member, json_is_object(meta));

    int64_t sizes[FILE_MAX_RANK], strides[FILE_MAX_RANK];
    stored_tensor t = {.promise.dtype = schema_dtype(json_object_get(meta, "dtype")),
                       .promise.shape = read_sizes(meta, "sizes", sizes),
                       .layout = schema_layout(json_object_get(meta, "layout")),
                       .offset = schema_size(json_object_get(meta, "storage_offset")),
                       .strides = read_sizes(meta, "strides", strides)};
    size_t bytes = 0;
    if (t.promise.dtype == TCH_DTYPE_DEFAULT || t.layout != TCH_LAYOUT_STRIDED)
        return archive_skip(a, name, "a tensor of an unknown dtype or layout");
    if (!archive_bytes_for(a, name, t.promise.shape, t.promise.dtype, &bytes) ||
        (t.storage = storage_of(r, member, t.promise.dtype)) == NULL)
        return false;
    return t.storage->bytes == 0 && bytes > 0
               ? archive_skip(a, name, "a fake or meta tensor, which has no data")
               : archive_add_tensor(a, name, archive_describe(a, name, t));
}

bool exported_tensors_read(archive *a, const exported_tensors *tensors)
{
    if (tensors->pickled != NULL)
        return read_pickled(a, tensors->pickled);
    size_t bytes = 0, count = zip_reader_count(&a->zip);
    const char *text = exported_package_read(a->scope, &a->zip, tensors->index, &bytes);
    json_error_t error;
    json_t *index = text != NULL ? json_parse(a->scope, text, bytes, &error) : NULL;
    json_t *entries = json_object_get(index, "config");
    index_reader r = {a, tensors->folder, torch_is_big_endian(a, tensors->root),
                      calloc(count, sizeof(void *))};
    if (archive_require(a, json_is_object(entries), "is damaged: %s is no index of tensors",
                        file_quote(a->scope, tensors->index)) &&
        scope_check_memory(a->scope, r.storages)) {
        const char *name = NULL;
        json_t *entry = NULL;
        json_object_foreach(entries, name, entry) {
            if (!read_entry(&r, name, entry))
                break;
        }
    }
    free(r.storages);
    json_decref(index);
    return scope_ok(a->scope);
}
