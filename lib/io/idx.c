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

tch_tensor *idx_read(input *in, const uint8_t magic[MAGIC_BYTES])
{
    size_t rank = magic[3];
    uint32_t sizes[FILE_MAX_RANK];
    if (!input_require(in, rank <= FILE_MAX_RANK, "has %zu dimensions, and the limit is %d", rank,
                       FILE_MAX_RANK) ||
        !input_read(in, sizes, rank * sizeof *sizes))
        return NULL;
    int64_t shape[FILE_MAX_RANK];
    for (size_t i = 0; i < rank; i++)
        shape[i] = be32toh(sizes[i]);
    return input_read_elements(in, (tch_ints){shape, rank}, dtype_of(magic[2]), true);
}
