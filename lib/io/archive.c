#include "io/archive.h"

#include "io/geometry.h"
#include "scope/text.h"

static void destroy(void *context)
{
    archive *a = context;
    for (storage *each = a->storages; each != NULL; each = each->next)
        bridge_tensor_release(each->loaded);
    zip_reader_close(&a->zip);
    source_close(&a->source);
    arena_free(&a->memory);
    pthread_mutex_destroy(&a->lock);
    free(a);
}

static void close_if_all_read(archive *a)
{
    if (a->unread > 0)
        return;
    zip_reader_close(&a->zip);
    source_close(&a->source);
}

static tch_tensor *keep_promise(tch_scope *local, const promised_tensor *promise, void *context)
{
    archive *a = context;
    pthread_mutex_lock(&a->lock);
    a->scope = local;
    local->context.device = a->device;
    tch_tensor *t = stored_tensor_load(a, CONTAINER_OF(promise, stored_tensor, promise));
    close_if_all_read(a);
    pthread_mutex_unlock(&a->lock);
    return t;
}

archive *archive_new(tch_scope *local, const char *label, file_access access)
{
    archive *a = label != NULL ? malloc(sizeof *a) : NULL;
    if (!scope_check_memory(local, a))
        return NULL;
    *a = (archive){.scope = local,
                   .source = source_of_memory(NULL, 0),
                   .device = local->context.device,
                   .access = access,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    closure *supplier = scope_adopt(local, closure_new(local, keep_promise, a, destroy));
    if (supplier == NULL)
        return NULL;
    a->supplier = supplier;
    a->label = arena_copy_text(local, &a->memory, label);
    a->state = tch_state_new(local);
    return a->state != NULL ? a : NULL;
}

bool archive_finish(archive *a)
{
    for (storage *each = a->storages;
         a->access == READ_AT_ONCE && each != NULL && scope_ok(a->scope); each = each->next)
        storage_load(a, each);
    close_if_all_read(a);
    return scope_ok(a->scope);
}

storage *archive_add_storage(archive *a, storage described)
{
    described.next = a->storages;
    storage *added = arena_copy(a->scope, &a->memory, &described, sizeof described);
    if (added != NULL) {
        a->storages = added;
        a->unread++;
    }
    return added;
}

bool archive_bytes_for(archive *a, const char *name, tch_ints shape, tch_dtype dtype, size_t *bytes)
{
    return archive_require(a, shape.count <= FILE_MAX_RANK,
                           "has a tensor %s of %zu dimensions, and the limit is %d",
                           file_quote(a->scope, name), shape.count, FILE_MAX_RANK) &&
           archive_require(a, geometry_bytes(shape, tch_dtype_size(dtype), bytes),
                           "is damaged: its tensor %s cannot have the shape %s",
                           file_quote(a->scope, name), text_of_ints(a->scope, shape));
}

/* How many elements each unit of the dtype's size holds. */
static int64_t packing_of(tch_dtype dtype)
{
    return dtype == TCH_QUINT4X2 ? 2 : dtype == TCH_QUINT2X4 ? 4 : 1;
}

static bool fits_storage(const stored_tensor *t)
{
    tch_ints shape = t->promise.shape;
    int64_t packing = packing_of(t->promise.dtype);
    int64_t room = (int64_t)(t->storage->bytes / tch_dtype_size(t->promise.dtype)) * packing;
    int64_t span = 0;
    return t->offset >= 0 && geometry_span(shape, t->strides, &span) &&
           (span == 0 || (t->offset <= room && span <= room - t->offset)) &&
           (packing == 1 || (t->offset == 0 && geometry_is_row_major(shape, t->strides)));
}

static tch_ints keep_ints(archive *a, tch_ints ints)
{
    return (tch_ints){arena_copy(a->scope, &a->memory, ints.data, ints.count * sizeof *ints.data),
                      ints.count};
}

stored_tensor *archive_describe(archive *a, const char *name, stored_tensor described)
{
    tch_ints shape = described.promise.shape;
    size_t bytes = 0;
    if (!archive_bytes_for(a, name, shape, described.promise.dtype, &bytes))
        return NULL;
    int64_t row_major[FILE_MAX_RANK];
    if (described.layout == TCH_LAYOUT_STRIDED) {
        if (described.strides.count == SIZE_MAX)
            described.strides = geometry_row_major(shape, row_major);
        if (described.storage == NULL ||
            !archive_require(a, fits_storage(&described),
                             "is damaged: its tensor %s reaches outside its data",
                             file_quote(a->scope, name)))
            return NULL;
        /* A storage is aligned, and its bytes are swapped, for the widest of its tensors. */
        if (tch_dtype_size(described.promise.dtype) > tch_dtype_size(described.storage->dtype))
            described.storage->dtype = described.promise.dtype;
        described.strides = keep_ints(a, described.strides);
        described.offset = bytes > 0 ? described.offset : 0;
    }
    described.promise.shape = keep_ints(a, shape);
    described.promise.supplier = a->supplier;
    return scope_ok(a->scope) ? arena_copy(a->scope, &a->memory, &described, sizeof described)
                              : NULL;
}

bool archive_skip(archive *a, const char *name, const char *what)
{
    return what != NULL && state_note_skipped(a->scope, a->state, name, what);
}

bool archive_add_tensor(archive *a, const char *name, const stored_tensor *t)
{
    return t != NULL && (state_position(a->state, name) == NAME_NOT_FOUND
                             ? state_put(a->scope, a->state, name, NULL, &t->promise)
                             : archive_skip(a, name, "a second tensor of this name"));
}

bool archive_add_metadata(archive *a, const char *name, metadata_value value)
{
    return !tch_state_has_metadata(a->scope, a->state, name)
               ? metadata_put(a->scope, &a->state->metadata, name, value)
               : archive_skip(a, name, "a second value of this name");
}

bool archive_add_string(archive *a, const char *name, const char *text, size_t bytes)
{
    if (memchr(text, '\0', bytes) != NULL)
        return archive_skip(a, name, STRING_WITH_NUL);
    char *copy = strndup(text, bytes);
    bool is_added = scope_check_memory(a->scope, copy) &&
                    archive_add_metadata(a, name, (metadata_value){.text = copy});
    free(copy);
    return is_added;
}
