/* IDX, the format of MNIST: two zero bytes, a type, a rank, the sizes and the elements, all
 * big-endian. */
#include <endian.h>

#include "io/formats.h"

static tch_dtype dtype_of(uint8_t code)
{
    static const tch_dtype dtypes[] = {
        [0x08] = TCH_UINT8, [0x09] = TCH_INT8,    [0x0b] = TCH_INT16,
        [0x0c] = TCH_INT32, [0x0d] = TCH_FLOAT32, [0x0e] = TCH_FLOAT64,
    };
    return code < COUNT_OF(dtypes) ? dtypes[code] : TCH_DTYPE_DEFAULT;
}

bool idx_recognizes(const uint8_t magic[MAGIC_BYTES])
{
    return magic[0] == 0 && magic[1] == 0 && dtype_of(magic[2]) != TCH_DTYPE_DEFAULT;
}

bool idx_read(input *in, const uint8_t magic[MAGIC_BYTES])
{
    uint32_t sizes[UINT8_MAX];
    int64_t shape[UINT8_MAX];
    stored_tensor t = {.promise = {.dtype = dtype_of(magic[2]), .shape = {shape, magic[3]}},
                       .layout = TCH_LAYOUT_STRIDED,
                       .strides = TCH_ABSENT(tch_ints)};
    if (!input_read(in, sizes, t.promise.shape.count * sizeof *sizes))
        return false;
    for (size_t i = 0; i < t.promise.shape.count; i++)
        shape[i] = be32toh(sizes[i]);
    t.storage = input_rest_as_storage(in, LONE_TENSOR_NAME, t.promise.shape, t.promise.dtype, true);
    return archive_add_tensor(in->file, LONE_TENSOR_NAME,
                              archive_describe(in->file, LONE_TENSOR_NAME, t));
}
