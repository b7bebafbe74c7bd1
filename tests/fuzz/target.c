#include "target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <zip.h>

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
    {"idx", 0, 0, ""},        {"index", 0, 0, ""},    {"npy", 0, 2, "\x93N"},
    {"pickle", 0, 1, "\x80"}, {"zip", 0, 2, "PK"},    {"safetensors", 5, 4, "\0\0\0{"},
    {"exported", 0, 2, "PK"}, {"program", 0, 1, "{"}, {"tokenizer", 0, 1, "{"},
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

static void add_member(zip_t *zip, const char *name, const void *data, size_t size)
{
    zip_int64_t index = zip_file_add(zip, name, zip_source_buffer(zip, data, size, 0), 0);
    if (index < 0 || zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) != 0)
        abort();
}

/* A program is the JSON of an exported one with no weights. Outside a zip, its length can change.
 */
static tch_model *load_program(tch_scope *s, const uint8_t *data, size_t size)
{
    static const char index[] = "{\"config\": {}}";
    zip_source_t *bytes = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_source_keep(bytes);
    zip_t *zip = zip_open_from_source(bytes, ZIP_TRUNCATE, NULL);
    add_member(zip, "a/models/model.json", data, size);
    add_member(zip, "a/data/weights/model_weights_config.json", index, strlen(index));
    add_member(zip, "a/data/constants/model_constants_config.json", index, strlen(index));
    size_t room = size + 4096;
    char *archive = malloc(room);
    if (archive == NULL || zip_close(zip) != 0 || zip_source_open(bytes) != 0)
        abort();
    tch_model *m = tch_model_load_memory(s, archive, (size_t)zip_source_read(bytes, archive, room));
    zip_source_close(bytes);
    zip_source_free(bytes);
    free(archive);
    return m;
}

/* libtorch loads TorchScript and trusts it, so an archive that has turned into that is passed over.
 */
static tch_model *load_model(tch_scope *s, const char *target, const uint8_t *data, size_t size)
{
    if (strcmp(target, "program") == 0)
        return load_program(s, data, size);
    if (memmem(data, size, "constants.pkl", strlen("constants.pkl")) == NULL)
        return tch_model_load_memory(s, data, size);
    tch_scope_fail(s, TCH_ERR_FORMAT, "TorchScript");
    return NULL;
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

/* Offsets must lie in the text, and decoding must give text that can be encoded again. */
static void use_tokenizer(tch_scope *s, const tch_tokenizer *t)
{
    static const char text[] = " Ab\taab.  <s>[SEP] e\xcc\x81\xc3\xa9's 12\r\n\xe4\xb8\xad</s>";
    tch_ints offsets = tch_tokenizer_offsets(s, t, text, NULL, NULL);
    for (size_t i = 0; i < offsets.count; i += 2) {
        if (offsets.data[i] > offsets.data[i + 1] || offsets.data[i + 1] >= (int64_t)sizeof text)
            abort();
    }
    tch_encode_options options = TCH_ENCODE_OPTIONS_INIT;
    options.max_length = 12;
    options.split_special_tokens = true;
    tch_tokenizer_encode_batch(s, t, TCH_STRINGS(text, ""), TCH_STRINGS("b", text), &options);
    tch_ints ids = tch_tokenizer_encode(s, t, text);
    for (size_t count = 0, done = 0; count <= ids.count && count < MOST_TENSORS; count++)
        tch_tokenizer_decode_next(s, t, (tch_ints){ids.data, count}, &done);
    tch_tokenizer_encode(s, t, tch_tokenizer_decode(s, t, TCH_INTS(9, 4, 1, 2, 5, 3, 1, 0, 6)));
    if (tch_scope_status(s) != TCH_OK && strstr(tch_scope_message(s), "text is not UTF-8") != NULL)
        abort();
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
    tch_state *state = NULL;
    tch_tokenizer *tokenizer = NULL;
    if (strcmp(target, "exported") == 0 || strcmp(target, "program") == 0)
        state = tch_model_state(s, load_model(s, target, data, size));
    else if (strcmp(target, "index") == 0)
        state = load_index(s, data, size);
    else if (strcmp(target, "tokenizer") == 0)
        tokenizer = tch_tokenizer_load_memory(s, data, size);
    else
        state = tch_state_load_memory(s, data, size);
    bool is_sound = (state != NULL || tokenizer != NULL) == (tch_scope_status(s) == TCH_OK) &&
                    tch_scope_status(s) != TCH_ERR_ARGUMENT;
    if (tokenizer != NULL)
        use_tokenizer(s, tokenizer);
    else
        read_everything(s, state);
    tch_status status = tch_scope_status(s);
    tch_scope_clear_error(s);
    tch_scope_close(s);
    if (!is_sound || tch_memory_total_count() != handles || tch_memory_total_bytes() != bytes)
        abort();
    return status;
}
