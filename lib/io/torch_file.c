/* The two containers that torch.save writes. In both, a pickle describes the tensors and refers to
 * their storages by key: ("storage", class, key, device, count of elements). */
#include "io/torch_file.h"

#include <endian.h>
#include <errno.h>

#include "base/dtypes.h"
#include "io/geometry.h"

enum {
    ID_CLASS = 1,
    ID_KEY = 2,
    ID_COUNT = 4,
    ID_VIEW = 5, /* before PyTorch 0.4: (key, offset, count) */
    MAX_KEY_BYTES = 256,
    LEGACY_VERSION = 1001
};

const char *torch_storage_type(tch_dtype dtype)
{
#define ROW(ours, python_name, their_name, size, family) [ours] = their_name,
    static const char *const names[] = {DTYPES(ROW)};
#undef ROW
    static const bool is_typed[COUNT_OF(names)] = {
        [TCH_BOOL] = true,    [TCH_UINT8] = true,   [TCH_INT8] = true,      [TCH_INT16] = true,
        [TCH_INT32] = true,   [TCH_INT64] = true,   [TCH_FLOAT16] = true,   [TCH_BFLOAT16] = true,
        [TCH_FLOAT32] = true, [TCH_FLOAT64] = true, [TCH_COMPLEX64] = true, [TCH_COMPLEX128] = true,
    };
    return dtype_family_of(dtype) == DTYPE_QUANTIZED ||
                   ((size_t)dtype < COUNT_OF(names) && is_typed[dtype])
               ? names[dtype]
               : NULL;
}

/* From a class such as "torch.FloatStorage" or "torch.cuda.FloatStorage". */
static tch_dtype dtype_of_class(const char *path)
{
#define ROW(ours, python_name, their_name, size, family) [ours] = their_name "Storage",
    static const char *const names[] = {[TCH_DTYPE_DEFAULT] = "", DTYPES(ROW)};
#undef ROW
    const char *name = strrchr(path, '.');
    for (size_t dtype = 1; name != NULL && dtype < COUNT_OF(names); dtype++) {
        if (strcmp(name + 1, names[dtype]) == 0)
            return (tch_dtype)dtype;
    }
    return strstr(path, "UntypedStorage") != NULL ? TCH_UINT8 : TCH_DTYPE_DEFAULT;
}

static bool copy_key(const pickle_node *node, char key[MAX_KEY_BYTES])
{
    if (!node_is(node, NODE_STRING) || node->count >= MAX_KEY_BYTES)
        return false;
    *(char *)mempcpy(key, node->text, node->count) = '\0';
    return true;
}

static storage *storage_with_key(const torch_reader *r, const pickle_node *node)
{
    char key[MAX_KEY_BYTES];
    size_t position = copy_key(node, key) ? name_find(&r->by_key, r->keys, key) : NAME_NOT_FOUND;
    return position != NAME_NOT_FOUND ? r->storages[position] : NULL;
}

bool torch_view_storage(const torch_reader *r, const pickle_node *node, stored_tensor *t)
{
    const pickle_node *id = node_is(node, NODE_PERSISTENT) ? node->items[0] : NULL;
    if (!node_spells(node_item(id, 0), "storage"))
        return false;
    const pickle_node *start = node_item(node_item(id, ID_VIEW), 1);
    t->offset = node_is(start, NODE_INT) ? start->integer : 0;
    t->storage = storage_with_key(r, node_item(id, ID_KEY));
    t->promise.dtype = dtype_of_class(node_name(node_item(id, ID_CLASS)));
    return t->storage != NULL && t->promise.dtype != TCH_DTYPE_DEFAULT;
}

static bool add_storage(torch_reader *r, const pickle_node *id)
{
    archive *a = r->file;
    if (!node_spells(node_item(id, 0), "storage") ||
        storage_with_key(r, node_item(id, ID_KEY)) != NULL)
        return true;
    char key[MAX_KEY_BYTES];
    const char *class = node_name(node_item(id, ID_CLASS));
    const pickle_node *count = node_item(id, ID_COUNT);
    storage described = {.offset = SIZE_MAX, .dtype = dtype_of_class(class)};
    if (!archive_require(a, described.dtype != TCH_DTYPE_DEFAULT,
                         "has a storage of unknown class %s", file_quote(a->scope, class)) ||
        !archive_require(a,
                         copy_key(node_item(id, ID_KEY), key) && node_is(count, NODE_INT) &&
                             geometry_bytes(TCH_INTS(count->integer),
                                            tch_dtype_size(described.dtype), &described.bytes),
                         "is damaged: one of its storages lacks a valid key or size") ||
        !scope_require(a->scope,
                       array_make_room(&r->storages, r->count, sizeof(void *)) &&
                           name_append(&r->by_key, &r->keys, r->count, key),
                       TCH_ERR_MEMORY, "out of memory"))
        return false;
    r->storages[r->count++] = archive_add_storage(a, described);
    return scope_ok(a->scope);
}

/* The next pickle's object. Its storages are known afterwards, though not yet where they lie. */
static pickle_node *read_object(torch_reader *r)
{
    pickle_node *root = pickle_next(&r->pickle);
    const pickle_node *all = &r->pickle.persistent;
    for (size_t i = 0; root != NULL && i < all->count; i++) {
        if (!add_storage(r, all->items[i]->items[0]))
            return NULL;
    }
    return root;
}

static bool close_reader(torch_reader *r)
{
    arena_free(&r->pickle.nodes);
    names_free(&r->by_key, r->keys, r->count);
    free(r->storages);
    return scope_ok(r->file->scope);
}

/* ---- The zip archive, since PyTorch 1.6 ---- */

bool torch_is_big_endian(archive *a, const char *folder)
{
    zip_member member;
    if (!zip_reader_find(&a->zip, scope_printf(a->scope, "%sbyteorder", folder), &member) ||
        member.size != strlen("big"))
        return false;
    const uint8_t *order = zip_reader_content(a->scope, &a->zip, member);
    return order != NULL && memcmp(order, "big", member.size) == 0;
}

static bool locate_members(torch_reader *r, const char *folder, const char *name)
{
    archive *a = r->file;
    bool is_big = torch_is_big_endian(a, folder);
    char *path = scope_reserve(a->scope, strlen(folder) + strlen(name) + 1 + MAX_KEY_BYTES, 1);
    char *key = path != NULL ? stpcpy(stpcpy(stpcpy(path, folder), name), "/") : NULL;
    for (size_t i = 0; key != NULL && i < r->count; i++) {
        storage *each = r->storages[i];
        stpcpy(key, r->keys[i]);
        each->where.kind = PLACE_ZIP_MEMBER;
        each->offset = 0;
        each->is_big_endian = is_big;
        if (!archive_require(a, zip_reader_find(&a->zip, path, &each->where.member),
                             "is damaged: it has no member %s", file_quote(a->scope, path)) ||
            !archive_require(a, each->bytes <= each->where.member.size,
                             "is damaged: its member %s has %zu bytes, not %zu",
                             file_quote(a->scope, path), each->where.member.size, each->bytes))
            return false;
        each->bytes = each->where.member.size;
    }
    return scope_ok(a->scope);
}

bool torch_read_pickle(torch_reader *r, const char *folder, const char *name, const char *prefix)
{
    archive *a = r->file;
    zip_member member;
    if (!archive_require(
            a, zip_reader_find(&a->zip, scope_printf(a->scope, "%s%s.pkl", folder, name), &member),
            "is damaged: it has no %s.pkl", name))
        return false;
    r->pickle = (pickle){a, zip_reader_content(a->scope, &a->zip, member), .size = member.size};
    pickle_node *root = read_object(r);
    if (root != NULL && locate_members(r, folder, name))
        torch_walk(r, root, prefix);
    return close_reader(r);
}

bool torch_zip_read(archive *a, const char *folder)
{
    return torch_read_pickle(&(torch_reader){.file = a}, folder, "data", "");
}

/* ---- The older form: pickles of a magic number, a version, the machine, the object and the keys,
 * and then for each key a count and the elements, always little-endian ---- */

static bool locate_after_pickles(torch_reader *r, const pickle_node *keys)
{
    archive *a = r->file;
    size_t position = r->pickle.position;
    if (!archive_require(a, node_is_sequence(keys) && keys->count == r->count,
                         "is damaged: its list of storages does not match its tensors"))
        return false;
    for (size_t i = 0; i < keys->count; i++) {
        storage *each = storage_with_key(r, keys->items[i]);
        uint64_t count = 0;
        if (!archive_require(a, each != NULL && each->offset == SIZE_MAX,
                             "is damaged: its list of storages does not match its tensors") ||
            !archive_require(a, sizeof count + each->bytes <= a->source.size - position,
                             "is cut short, perhaps by a download that did not finish: %zu of its "
                             "storages are missing",
                             keys->count - i) ||
            !(source_read(&a->source, position, &count, sizeof count) ||
              source_fail(a->scope, a->label, errno)) ||
            !archive_require(a, le64toh(count) == each->bytes / tch_dtype_size(each->dtype),
                             "is damaged: it gives two sizes for one storage"))
            return false;
        each->offset = position + sizeof count;
        position = each->offset + each->bytes;
    }
    return true;
}

bool torch_legacy_read(archive *a)
{
    torch_reader r = {.file = a, .pickle = {a, a->source.data, .size = a->source.size}};
    if (archive_require(a, file_is_legacy_torch(a->source.data, a->source.size),
                        "is a Python pickle, but not one from torch.save, or it is cut short") &&
        pickle_next(&r.pickle) != NULL) {
        const pickle_node *version = pickle_next(&r.pickle);
        (void)archive_require(a, node_is(version, NODE_INT) && version->integer == LEGACY_VERSION,
                              "is in an unknown version of torch.save's older format");
        pickle_next(&r.pickle);
        pickle_node *root = read_object(&r);
        if (root != NULL && locate_after_pickles(&r, pickle_next(&r.pickle)))
            torch_walk(&r, root, "");
    }
    return close_reader(&r);
}
