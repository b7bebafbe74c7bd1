/* Writes tensors in the format that the file's ending names. */
#include <torchc/io.h>

#include "backend/files.h"
#include "base/ascii.h"
#include "file/json.h"
#include "io/formats.h"

typedef void (*writer)(output *out, const tch_state *state);

static void torch_write(output *out, const tch_state *state)
{
    backend_write_torch_file(out, state, false);
}

static void torch_write_bare(output *out, const tch_state *state)
{
    backend_write_torch_file(out, state, true);
}

static const struct format {
    const char *ending;
    writer write_state, write_tensor;
} formats[] = {
    {".safetensors", safetensors_write, safetensors_write},
    {".pt", torch_write, torch_write_bare},
    {".pth", torch_write, torch_write_bare},
    {".bin", torch_write, torch_write_bare},
    {".ckpt", torch_write, torch_write_bare},
    {".npz", npz_write, npz_write},
    {".npy", npy_write, npy_write},
};

bool writer_describe(tch_scope *s, const char *format, const char *(*code_of)(tch_dtype),
                     const tch_state *state, size_t position, bridge_tensor_info *info)
{
    const char *name = state->names[position];
    return tensor_describe(s, state->tensors[position], name, info) &&
           scope_require(s, info->layout == TCH_LAYOUT_STRIDED, TCH_ERR_TYPE,
                         "%s is sparse, which %s cannot hold: make it dense, or use .pt",
                         file_quote(s, name), format) &&
           scope_require(s, code_of(info->dtype) != NULL, TCH_ERR_TYPE,
                         "%s is %s, for which %s has no type: convert it, or use .pt",
                         file_quote(s, name), tch_dtype_name(info->dtype), format);
}

bool writer_takes_metadata(tch_scope *s, const tch_state *state, size_t position)
{
    const char *name = state->metadata.names[position];
    const char *text = state->metadata.values[position].text;
    /* Hugging Face's label on a safetensors file would be an unexpected key to load_state_dict. */
    if (strcmp(name, "format") == 0 && text != NULL && strcmp(text, "pt") == 0)
        return false;
    return scope_require(s, state_position(state, name) == NAME_NOT_FOUND, TCH_ERR_ARGUMENT,
                         "%s names both a tensor and metadata, which only safetensors keeps apart",
                         file_quote(s, name));
}

const void *writer_elements(tch_scope *temporary, void *tensor)
{
    bridge_tensor_info info;
    if (!tensor_describe(temporary, tensor, "t", &info))
        return NULL;
    if (info.data == NULL && tensor_allocate(temporary, info.shape, info.dtype, &info.data) != NULL)
        tch_tensor_read(temporary, tensor, info.dtype, info.data, writer_bytes(&info));
    return scope_ok(temporary) ? info.data : NULL;
}

static bool check_text(tch_scope *s, const char *text)
{
    return scope_require(s, is_utf8(s, text, strlen(text)), TCH_ERR_ARGUMENT, "%s is not UTF-8",
                         file_quote(s, text));
}

bool writer_check_tensor(tch_scope *s, const char *name, tch_tensor *t)
{
    bridge_tensor_info info;
    return check_text(s, name) && tensor_describe(s, t, name, &info) &&
           scope_require(s, info.shape.count <= FILE_MAX_RANK, TCH_ERR_RANGE,
                         "%s has %zu dimensions, and the limit is %d", file_quote(s, name),
                         info.shape.count, FILE_MAX_RANK) &&
           scope_require(
               s, info.device.type == BRIDGE_CPU || strcmp(tch_tensor_device(s, t), "meta") != 0,
               TCH_ERR_ARGUMENT, "%s is a meta tensor, which has no data", file_quote(s, name));
}

static bool check_state(tch_scope *s, const tch_state *state)
{
    bool is_valid = state_check(s, state, "state");
    for (size_t i = 0; is_valid && i < state->count; i++)
        is_valid = writer_check_tensor(s, state->names[i], state->tensors[i]);
    for (size_t i = 0; is_valid && i < state->metadata.count; i++) {
        const char *text = state->metadata.values[i].text;
        is_valid = check_text(s, state->metadata.names[i]) && (text == NULL || check_text(s, text));
    }
    return is_valid;
}

static const struct format *format_for(tch_scope *s, const char *path)
{
    const char *ending = scope_check_pointer(s, path, "path") ? strrchr(path, '.') : NULL;
    for (size_t i = 0; ending != NULL && i < COUNT_OF(formats); i++) {
        if (strlen(ending) == strlen(formats[i].ending) &&
            ascii_starts_with(ending, formats[i].ending))
            return &formats[i];
    }
    if (path != NULL)
        scope_fail(s, TCH_ERR_ARGUMENT,
                   "\"%s\" must end in .safetensors, .pt, .pth, .bin, .ckpt, .npz or .npy, which "
                   "chooses the format",
                   path);
    return NULL;
}

static void save(tch_scope *s, const tch_state *state, const char *path, bool is_lone_tensor)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    const struct format *format = format_for(local, path);
    output out;
    if (format == NULL || !check_state(local, state) || !output_start(local, path, &out))
        return;
    (is_lone_tensor ? format->write_tensor : format->write_state)(&out, state);
    output_finish(&out);
}

tch_status tch_state_save(tch_scope *s, const tch_state *state, const char *path)
{
    if (scope_enter(s))
        save(s, state, path, false);
    return scope_outcome(s);
}

tch_status tch_tensor_save(tch_scope *s, tch_tensor *t, const char *path)
{
    if (scope_enter(s)) {
        SCOPE_LOCAL(local, s);
        tch_state *state = tch_state_new(local);
        if (tch_state_set(local, state, LONE_TENSOR_NAME, t) == TCH_OK)
            save(local, state, path, true);
    }
    return scope_outcome(s);
}
