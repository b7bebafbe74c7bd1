/* NumPy's .npy: a magic string, a version, the header's length, the header and the elements. */
#include <endian.h>

#include <torchc/ops/shape.h>

#include "file/output.h"
#include "io/npy_header.h"
#include "scope/text.h"

#define MAGIC "\x93NUMPY"

enum {
    PREFIX_BYTES = sizeof MAGIC - 1 + 2 + 2, /* in version 1 */
    DATA_ALIGNMENT = 64,
    MAX_HEADER_BYTES = 1 << 20
};

bool npy_recognizes(const uint8_t magic[MAGIC_BYTES])
{
    return memcmp(magic, MAGIC, MAGIC_BYTES) == 0;
}

static bool read_header(input *in, npy_header *header)
{
    struct {
        char magic_end[2];
        uint8_t major, minor;
    } start;
    uint32_t length = 0;
    if (!input_read(in, &start, sizeof start) ||
        !input_require(in, memcmp(start.magic_end, &MAGIC[MAGIC_BYTES], 2) == 0,
                       "is not a .npy file") ||
        !input_require(in, start.major >= 1 && start.major <= 3,
                       "is in version %d of .npy, and only 1 to 3 are known", start.major) ||
        !input_read(in, &length, start.major == 1 ? 2 : 4))
        return false;
    length = le32toh(length);
    if (!input_require(in, length <= MAX_HEADER_BYTES,
                       "has a header of %" PRIu32 " bytes, and the limit is %d", length,
                       MAX_HEADER_BYTES))
        return false;
    char *text = scope_reserve(in->scope, length + 1, 1);
    if (text == NULL || !input_read(in, text, length))
        return false;
    text[length] = '\0';
    return npy_header_parse(in, text, header);
}

tch_tensor *npy_read(input *in)
{
    npy_header header;
    if (!read_header(in, &header))
        return NULL;
    if (!header.is_fortran_order)
        return input_read_elements(in, (tch_ints){header.shape, header.rank}, header.dtype,
                                   header.is_big_endian);

    /* As in NumPy, the result is a transposed view, and nothing is copied. */
    int64_t stored_shape[FILE_MAX_RANK];
    int64_t reversal[FILE_MAX_RANK];
    for (size_t i = 0; i < header.rank; i++) {
        reversal[i] = (int64_t)(header.rank - 1 - i);
        stored_shape[i] = header.shape[reversal[i]];
    }
    tch_tensor *stored = input_read_elements(in, (tch_ints){stored_shape, header.rank},
                                             header.dtype, header.is_big_endian);
    return tch_permute(in->scope, stored, (tch_ints){reversal, header.rank});
}

static void write_header(output *out, const bridge_tensor_info *info)
{
    int order = tch_dtype_size(info->dtype) == 1 ? '|' : "<>"[HOST_IS_BIG_ENDIAN];
    const char *dict =
        scope_printf(out->scope, "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }", order,
                     npy_type_code(info->dtype), text_of_tuple(out->scope, info->shape));
    if (dict == NULL)
        return;
    size_t total = (PREFIX_BYTES + strlen(dict) + DATA_ALIGNMENT) / DATA_ALIGNMENT * DATA_ALIGNMENT;
    uint16_t length = htole16((uint16_t)(total - PREFIX_BYTES));
    const char *padded = scope_printf(out->scope, "%-*s\n", (int)(total - PREFIX_BYTES - 1), dict);
    output_write(out, MAGIC "\1\0", PREFIX_BYTES - sizeof length);
    output_write(out, &length, sizeof length);
    output_write(out, padded, total - PREFIX_BYTES);
}

void npy_write(tch_scope *local, tch_tensor *t, const char *path)
{
    bridge_tensor_info info;
    size_t bytes = 0;
    if (!tensor_describe(local, t, "t", &info) ||
        !tensor_bytes_for(local, info.shape, info.dtype, &bytes) ||
        !scope_require(local, npy_type_code(info.dtype) != NULL, TCH_ERR_TYPE,
                       ".npy has no type for %s: convert the tensor first",
                       tch_dtype_name(info.dtype)) ||
        !scope_require(local, info.shape.count <= FILE_MAX_RANK, TCH_ERR_RANGE,
                       ".npy holds at most %d dimensions", FILE_MAX_RANK))
        return;
    void *elements = info.data;
    if (elements == NULL && tensor_allocate(local, info.shape, info.dtype, &elements) != NULL)
        tch_tensor_read(local, t, info.dtype, elements, bytes);
    output out;
    if (!scope_ok(local) || !output_start(local, path, &out))
        return;
    write_header(&out, &info);
    output_write(&out, elements, bytes);
    output_finish(&out);
}
