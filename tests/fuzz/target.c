#include "target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MEMORY_BUDGET = 64 << 20,
    MOST_ELEMENTS = 1 << 12,
    MOST_TENSORS = 64
};

/* An input must have this mark, which keeps the fuzzer's effort on one parser. */
static const struct {
    const char *name;
    size_t offset, length;
    const char *mark;
} targets[] = {
    {"idx", 0, 0, ""},        {"index", 0, 0, ""}, {"npy", 0, 2, "\x93N"},
    {"pickle", 0, 1, "\x80"}, {"zip", 0, 2, "PK"}, {"safetensors", 5, 4, "\0\0\0{"},
};

static char folder[] = "/tmp/torchc-fuzz-XXXXXX";
static char index_path[sizeof folder + 16], shard_path[sizeof folder + 16];

static void remove_folder(void)
{
    unlink(index_path);
    unlink(shard_path);
    rmdir(folder);
}

/* An index needs a folder, and a shard in it. */
static tch_state *load_index(tch_scope *s, const uint8_t *data, size_t size)
{
    if (*index_path == '\0') {
        if (mkdtemp(folder) == NULL || atexit(remove_folder) != 0)
            abort();
        stpcpy(stpcpy(index_path, folder), "/index");
        stpcpy(stpcpy(shard_path, folder), "/shard.pt");
        tch_tensor_save(s, tch_ones(s, TCH_INTS(2)), shard_path);
    }
    FILE *file = fopen(index_path, "w");
    if (file == NULL || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    return tch_state_load(s, index_path);
}

static bool is_for(const char *target, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        if (strcmp(targets[i].name, target) == 0)
            return size >= targets[i].offset + targets[i].length &&
                   memcmp(data + targets[i].offset, targets[i].mark, targets[i].length) == 0;
    }
    abort();
}

static void read_everything(tch_scope *s, const tch_state *state)
{
    static char elements[MOST_ELEMENTS * 16];
    tch_state_skipped(s, state);
    tch_strings names = tch_state_metadata_names(s, state);
    for (size_t i = 0; i < names.count && i < MOST_TENSORS; i++)
        tch_state_get_string(s, state, names.data[i]);
    names = tch_state_names(s, state);
    for (size_t i = 0; i < names.count && i < MOST_TENSORS; i++) {
        tch_tensor *t = tch_state_get(s, state, names.data[i]);
        size_t count = (size_t)tch_tensor_numel(s, t);
        if (count <= MOST_ELEMENTS)
            tch_tensor_read(s, t, TCH_DTYPE_DEFAULT, elements,
                            count * tch_dtype_size(tch_tensor_dtype(s, t)));
    }
}

tch_status fuzz_one(const char *target, const uint8_t *data, size_t size)
{
    if (!is_for(target, data, size))
        return TCH_ERR_FORMAT;
    int64_t handles = tch_memory_total_count();
    int64_t bytes = tch_memory_total_bytes();
    tch_scope *s = tch_scope_open(NULL);
    tch_memory_set_max_bytes(MEMORY_BUDGET);
    tch_scope_set_threads(s, 1);
    tch_state *state = strcmp(target, "index") == 0 ? load_index(s, data, size)
                                                    : tch_state_load_memory(s, data, size);
    bool is_sound = (state != NULL) == (tch_scope_status(s) == TCH_OK) &&
                    tch_scope_status(s) != TCH_ERR_ARGUMENT;
    read_everything(s, state);
    tch_status status = tch_scope_status(s);
    tch_scope_close(s);
    if (!is_sound || tch_memory_total_count() != handles || tch_memory_total_bytes() != bytes)
        abort();
    return status;
}
