#include <endian.h>

#include "file/json.h"
#include "io/safetensors.h"

static const char *const type_codes[] = {
    [TCH_BOOL] = "BOOL",
    [TCH_UINT8] = "U8",
    [TCH_UINT16] = "U16",
    [TCH_UINT32] = "U32",
    [TCH_UINT64] = "U64",
    [TCH_INT8] = "I8",
    [TCH_INT16] = "I16",
    [TCH_INT32] = "I32",
    [TCH_INT64] = "I64",
    [TCH_FLOAT16] = "F16",
    [TCH_BFLOAT16] = "BF16",
    [TCH_FLOAT32] = "F32",
    [TCH_FLOAT64] = "F64",
    [TCH_COMPLEX64] = "C64",
    [TCH_FLOAT8_E5M2] = "F8_E5M2",
    [TCH_FLOAT8_E4M3FN] = "F8_E4M3",
    [TCH_FLOAT8_E5M2FNUZ] = "F8_E5M2FNUZ",
    [TCH_FLOAT8_E4M3FNUZ] = "F8_E4M3FNUZ",
    [TCH_FLOAT8_E8M0FNU] = "F8_E8M0",
    [TCH_FLOAT4_E2M1FN_X2] = "F4",
};

typedef struct {
    json_int_t begin, end;
} extent;

const char *safetensors_type_code(tch_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(type_codes) ? type_codes[dtype] : NULL;
}

static tch_dtype dtype_of(const char *code)
{
    for (size_t dtype = 0; dtype < COUNT_OF(type_codes); dtype++) {
        if (type_codes[dtype] != NULL && strcmp(code, type_codes[dtype]) == 0)
            return (tch_dtype)dtype;
    }
    return TCH_DTYPE_DEFAULT;
}

json_t *json_read(archive *a, const void *text, size_t bytes, const char *what, bool is_from_python)
{
    if (!archive_require(a, bytes <= MAX_JSON_BYTES, "has %s of %zu bytes, and the limit is %d",
                         what, bytes, MAX_JSON_BYTES) ||
        !source_fetch(a->scope, &a->source, a->label,
                      (size_t)((const uint8_t *)text - a->source.data) + bytes))
        return NULL;
    if (is_from_python)
        text = json_quote_python_numbers(a->scope, text, &bytes);
    text = text != NULL ? json_mark_nuls(a->scope, text, bytes) : NULL;
    json_error_t error = {0};
    json_t *root = text != NULL ? json_parse(a->scope, text, bytes, &error) : NULL;
    if (root == NULL && scope_ok(a->scope))
        (void)archive_fail(a, "has %s that is not valid JSON: %s, at line %d, column %d", what,
                           file_quote(a->scope, error.text), error.line, error.column);
    return root;
}

bool json_add_metadata(archive *a, json_t *object)
{
    for (void *at = json_object_iter(object); at != NULL && scope_ok(a->scope);
         at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        json_t *item = json_object_iter_value(at);
        metadata_value value = {(char *)json_string_value(item), .number = TCH_NONE};
        if (json_is_number(item))
            value.number = json_is_real(item) ? TCH_FLOAT(json_real_value(item))
                                              : TCH_INT(json_integer_value(item));
        else if (json_is_boolean(item))
            value.number = TCH_BOOL(json_is_true(item));
        if (json_is_object(item) || json_is_array(item))
            archive_skip(a, name, "nested JSON");
        else if (json_had_nul(name) || json_had_nul(value.text))
            archive_skip(a, name, STRING_WITH_NUL);
        else
            metadata_put(a->scope, &a->state->metadata, name, value);
    }
    return scope_ok(a->scope);
}

static bool read_shape(json_t *sizes, tch_dtype dtype, int64_t shape[FILE_MAX_RANK])
{
    size_t rank = json_array_size(sizes);
    bool is_valid = json_is_array(sizes);
    for (size_t i = 0; i < rank && i < FILE_MAX_RANK; i++) {
        is_valid = is_valid && json_is_integer(json_array_get(sizes, i));
        shape[i] = json_integer_value(json_array_get(sizes, i));
    }
    /* The format counts these one by one, and PyTorch in pairs. */
    if (dtype == TCH_FLOAT4_E2M1FN_X2 && rank > 0 && rank <= FILE_MAX_RANK) {
        is_valid = is_valid && shape[rank - 1] % 2 == 0;
        shape[rank - 1] /= 2;
    }
    return is_valid;
}

static bool read_tensor(archive *a, const char *name, json_t *entry, size_t data_start, extent *in)
{
    const char *code = json_string_value(json_object_get(entry, "dtype"));
    json_t *sizes = json_object_get(entry, "shape");
    json_t *offsets = json_object_get(entry, "data_offsets");
    *in = (extent){json_integer_value(json_array_get(offsets, 0)),
                   json_integer_value(json_array_get(offsets, 1))};
    int64_t shape[FILE_MAX_RANK];
    stored_tensor t = {.promise = {.dtype = code != NULL ? dtype_of(code) : TCH_DTYPE_DEFAULT,
                                   .shape = {shape, json_array_size(sizes)}},
                       .layout = TCH_LAYOUT_STRIDED,
                       .strides = TCH_ABSENT(tch_ints)};
    if (!archive_require(a,
                         code != NULL && read_shape(sizes, t.promise.dtype, shape) &&
                             json_array_size(offsets) == 2 &&
                             json_is_integer(json_array_get(offsets, 0)) &&
                             json_is_integer(json_array_get(offsets, 1)) && in->begin >= 0 &&
                             in->begin <= in->end,
                         "is damaged: its tensor %s lacks a valid dtype, shape or data_offsets",
                         file_quote(a->scope, name)))
        return false;
    if (json_had_nul(name))
        return archive_skip(a, name, "a tensor with a NUL in its name");
    if (t.promise.dtype == TCH_DTYPE_DEFAULT)
        return archive_skip(a, name, scope_printf(a->scope, "tensor of unknown type %s", code));
    size_t bytes = 0;
    if (!archive_bytes_for(a, name, t.promise.shape, t.promise.dtype, &bytes) ||
        !archive_require(a, bytes == (size_t)(in->end - in->begin),
                         "is damaged: its tensor %s needs %zu bytes, and has %zu",
                         file_quote(a->scope, name), bytes, (size_t)(in->end - in->begin)))
        return false;
    t.storage = archive_add_storage(a, (storage){.where.kind = PLACE_FILE,
                                                 .offset = data_start + (size_t)in->begin,
                                                 .bytes = bytes,
                                                 .dtype = t.promise.dtype});
    return archive_add_tensor(a, name, archive_describe(a, name, t));
}

static int compare_extents(const void *first, const void *second)
{
    const extent *a = first;
    const extent *b = second;
    return a->begin != b->begin ? (a->begin > b->begin ? 1 : -1)
                                : (a->end > b->end) - (a->end < b->end);
}

static bool check_extents(archive *a, extent *extents, size_t count, size_t data_bytes)
{
    qsort(extents, count, sizeof *extents, compare_extents);
    json_int_t end = 0;
    for (size_t i = 0; i < count; end = extents[i++].end) {
        if (!archive_require(a, extents[i].begin == end, "is damaged: its tensors %s",
                             extents[i].begin < end ? "overlap" : "leave a gap"))
            return false;
    }
    return archive_require(a, (size_t)end <= data_bytes,
                           "is cut short, perhaps by a download that did not finish: its tensors "
                           "need %zu bytes, and there are %zu",
                           (size_t)end, data_bytes) &&
           archive_require(a, (size_t)end == data_bytes, "goes on after its last tensor");
}

static bool read_entries(archive *a, json_t *header, size_t data_start)
{
    extent *extents = scope_reserve(a->scope, json_object_size(header), sizeof *extents);
    size_t count = 0;
    for (void *at = json_object_iter(header); at != NULL && extents != NULL && scope_ok(a->scope);
         at = json_object_iter_next(header, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, SAFETENSORS_METADATA) == 0)
            json_add_metadata(a, json_object_iter_value(at));
        else
            read_tensor(a, name, json_object_iter_value(at), data_start, &extents[count++]);
    }
    return extents != NULL && scope_ok(a->scope) &&
           check_extents(a, extents, count, a->source.size - data_start);
}

bool safetensors_read(archive *a)
{
    uint64_t length = 0;
    memcpy(&length, a->source.data, SAFETENSORS_LENGTH_BYTES);
    length = le64toh(length);
    if (!archive_require(a, length <= a->source.size - SAFETENSORS_LENGTH_BYTES,
                         "is cut short: its header alone needs %" PRIu64 " bytes", length))
        return false;
    json_t *header =
        json_read(a, a->source.data + SAFETENSORS_LENGTH_BYTES, length, "a header", false);
    bool is_read = header != NULL && read_entries(a, header, SAFETENSORS_LENGTH_BYTES + length);
    json_decref(header);
    return is_read;
}
