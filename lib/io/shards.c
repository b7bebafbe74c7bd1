/* The index of a sharded model: JSON whose "weight_map" names the file that has each tensor. */
#include "io/safetensors.h"

typedef struct {
    archive *index;
    const char *folder;
    tch_state *(*open)(tch_scope *local, const char *path, file_access access);
    size_t count;
    char **names;
    tch_state **states;
    name_index by_name;
} shard_set;

/* Editors on Windows put a byte order mark first. */
static size_t mark_bytes(const file_source *from)
{
    return from->size >= 3 && memcmp(from->data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool index_recognizes(const file_source *from)
{
    size_t i = mark_bytes(from);
    while (i < from->size && from->data[i] != '\0' && strchr(" \t\r\n", from->data[i]) != NULL)
        i++;
    return i < from->size && from->data[i] == '{';
}

/* No part may be empty, "." or "..": a shard has one name, and it is inside the index's folder. */
static bool is_plain_path(const char *path)
{
    for (;; path++) {
        size_t length = strcspn(path, "/");
        if (strspn(path, ".") == length && length <= 2)
            return false;
        for (; length > 0; length--, path++) {
            if ((unsigned char)*path < ' ')
                return false;
        }
        if (*path == '\0')
            return true;
    }
}

static tch_state *shard_named(shard_set *shards, const char *name)
{
    archive *a = shards->index;
    size_t position = name_find(&shards->by_name, shards->names, name);
    if (position < shards->count)
        return shards->states[position];
    if (!archive_require(a, is_plain_path(name),
                         "names a shard %s that is not a file in its folder",
                         file_quote(a->scope, name)))
        return NULL;
    const char *path = scope_printf(a->scope, "%s%s", shards->folder, name);
    tch_state *state = path != NULL ? shards->open(a->scope, path, a->access) : NULL;
    if (state == NULL ||
        !scope_require(a->scope,
                       array_make_room(&shards->states, shards->count, sizeof(void *)) &&
                           name_append(&shards->by_name, &shards->names, shards->count, name),
                       TCH_ERR_MEMORY, "out of memory"))
        return NULL;
    shards->states[shards->count++] = state;
    const state_metadata *metadata = &state->metadata;
    for (size_t i = 0; i < metadata->count; i++)
        metadata_put(a->scope, &a->state->metadata, metadata->names[i], metadata->values[i]);
    state_share_skipped(a->scope, a->state, "", state);
    return state;
}

static bool add_tensor(shard_set *shards, const char *name, const char *file)
{
    archive *a = shards->index;
    if (!archive_require(a, file != NULL, "names no file for %s", file_quote(a->scope, name)))
        return false;
    tch_state *shard = shard_named(shards, file);
    if (shard == NULL)
        return false;
    size_t position = state_position(shard, name);
    return archive_require(a, position != NAME_NOT_FOUND, "puts %s in %s, which has no such tensor",
                           file_quote(a->scope, name), file_quote(a->scope, file)) &&
           state_share_entry(a->scope, a->state, name, shard, position);
}

static void note_unlisted(const shard_set *shards)
{
    archive *a = shards->index;
    for (size_t i = 0; i < shards->count; i++) {
        const tch_state *shard = shards->states[i];
        for (size_t k = 0; k < shard->count && scope_ok(a->scope); k++) {
            if (state_position(a->state, shard->names[k]) == NAME_NOT_FOUND)
                archive_skip(a, shard->names[k], "a tensor that the index does not list");
        }
    }
}

bool index_read(archive *a, const char *path,
                tch_state *(*open_shard)(tch_scope *local, const char *path, file_access access))
{
    size_t start = mark_bytes(&a->source);
    json_t *root = json_read(a, a->source.data + start, a->source.size - start, "text", true);
    json_t *map = json_object_get(root, "weight_map");
    if (root != NULL &&
        archive_require(
            a, json_is_object(map),
            "is JSON, but not the index of a sharded model: it has no \"weight_map\"") &&
        archive_require(a, path != NULL,
                        "is the index of a sharded model, which must be opened by its own path")) {
        const char *slash = strrchr(path, '/');
        shard_set shards = {
            .index = a,
            .folder =
                scope_printf(a->scope, "%.*s", slash != NULL ? (int)(slash + 1 - path) : 0, path),
            .open = open_shard};
        for (void *at = json_object_iter(map); at != NULL && scope_ok(a->scope);
             at = json_object_iter_next(map, at))
            add_tensor(&shards, json_object_iter_key(at),
                       json_string_value(json_object_iter_value(at)));
        note_unlisted(&shards);
        json_add_metadata(a, json_object_get(root, "metadata"));
        names_free(&shards.by_name, shards.names, shards.count);
        free(shards.states);
    }
    json_decref(root);
    return scope_ok(a->scope);
}
