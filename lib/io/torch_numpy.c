/* NumPy's arrays and numbers, which checkpoints often hold among their tensors. */
#include <stdio.h>

#include "io/npy_header.h"
#include "io/torch_file.h"

/* The rest of a name such as "numpy.core.multiarray.scalar", in which NumPy 2 has "_core". */
static const char *numpy_function(const pickle_node *object)
{
    const char *name = node_name(object);
    return strncmp(name, "numpy.", strlen("numpy.")) == 0 ? strrchr(name, '.') + 1 : "";
}

static bool read_type(const pickle_node *dtype, npy_header *header)
{
    const pickle_node *code = node_argument(dtype, 0);
    const pickle_node *order = node_item(node_part(dtype, PART_STATE), 1);
    char descr[NPY_MAX_STRING];
    if (!node_is(code, NODE_STRING) || code->count >= sizeof descr - 1)
        return false;
    snprintf(descr, sizeof descr, "%c%.*s", node_spells(order, ">") ? '>' : '<', (int)code->count,
             code->text);
    npy_header_set_type(header, descr);
    return header->dtype != TCH_DTYPE_DEFAULT;
}

/* Protocol 2 has no bytes, so Python 3 writes _codecs.encode(text, "latin1"), with text in UTF-8.
 */
static size_t decode_latin1(const pickle_node *text, uint8_t *out)
{
    const uint8_t *in = (const uint8_t *)text->text;
    size_t count = 0;
    for (size_t i = 0; i < text->count; i++) {
        bool is_pair = in[i] >= 0x80 && i + 1 < text->count;
        out[count++] = is_pair ? (uint8_t)(in[i] << 6 | (in[i + 1] & 0x3f)) : in[i];
        i += is_pair;
    }
    return count;
}

static bool read_elements(torch_reader *r, const pickle_node *node, storage *elements)
{
    bool is_encoded = strcmp(node_name(node), "_codecs.encode") == 0;
    const pickle_node *text = is_encoded ? node_argument(node, 0) : node;
    if (!node_is(text, NODE_STRING) && !node_is(text, NODE_BYTES))
        return node_is(node, NODE_OBJECT) && node_argument(node, 0) == NULL; /* bytes() */
    uint8_t *copy = torch_spend(r, text->count)
                        ? arena_copy(r->file->scope, &r->file->memory, text->text, text->count)
                        : NULL;
    elements->where.memory = copy;
    elements->bytes = copy != NULL && is_encoded ? decode_latin1(text, copy) : text->count;
    return copy != NULL;
}

static const stored_tensor *describe(torch_reader *r, const char *name, npy_header *header,
                                     const pickle_node *dtype, const pickle_node *data)
{
    storage elements = {.where.kind = PLACE_MEMORY};
    size_t bytes = 0;
    if (!read_type(dtype, header) || !read_elements(r, data, &elements) ||
        !torch_spend(r, sizeof(stored_tensor) + 2 * sizeof(int64_t) * header->rank) ||
        !archive_bytes_for(r->file, name, (tch_ints){header->shape, header->rank}, header->dtype,
                           &bytes) ||
        bytes != elements.bytes)
        return NULL;
    elements.dtype = header->dtype;
    elements.is_big_endian = header->is_big_endian;
    int64_t strides[FILE_MAX_RANK];
    return archive_describe(
        r->file, name, npy_header_tensor(header, archive_add_storage(r->file, elements), strides));
}

static double real_of(uint64_t bits, tch_dtype dtype)
{
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    if (dtype != TCH_FLOAT16)
        return dtype == TCH_FLOAT64 ? wide.value : narrow.value;
    /* As a float with the same exponent bits, a half is only too small by a power of two. */
    bool is_finite = (bits & 0x7c00) != 0x7c00;
    narrow.bits =
        (uint32_t)((bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | (is_finite ? 0 : 0x7f800000));
    return narrow.value * 0x1p112;
}

static bool add_number(torch_reader *r, const pickle_node *object)
{
    npy_header header = {.rank = 0};
    storage element = {.bytes = 0};
    if (!read_type(node_argument(object, 0), &header) ||
        !read_elements(r, node_argument(object, 1), &element) || element.where.memory == NULL ||
        element.bytes != tch_dtype_size(header.dtype) || header.code[0] == 'c')
        return false;
    const uint8_t *bytes = element.where.memory;
    size_t last = element.bytes - 1;
    bool is_negative = header.code[0] == 'i' && bytes[header.is_big_endian ? 0 : last] >= 0x80;
    uint64_t bits = is_negative ? UINT64_MAX : 0;
    for (size_t i = 0; i <= last; i++)
        bits = bits << 8 | bytes[header.is_big_endian ? i : last - i];
    tch_scalar number = header.code[0] == 'f'   ? TCH_FLOAT(real_of(bits, header.dtype))
                        : header.code[0] == 'b' ? TCH_BOOL(bits)
                                                : TCH_INT((int64_t)bits);
    return archive_add_metadata(r->file, r->name,
                                header.code[0] == 'u' ? metadata_of_unsigned(bits)
                                                      : (metadata_value){.number = number});
}

static bool add_array(torch_reader *r, const pickle_node *shape, const pickle_node *dtype,
                      bool is_fortran_order, const pickle_node *data)
{
    const char *name = r->depth > 1 ? r->name : LONE_TENSOR_NAME;
    npy_header header = {.is_fortran_order = is_fortran_order};
    return node_ints(shape, header.shape, FILE_MAX_RANK, &header.rank) &&
           archive_add_tensor(r->file, name, describe(r, name, &header, dtype, data));
}

bool torch_add_numpy(torch_reader *r, pickle_node *node)
{
    const char *function = numpy_function(node);
    const pickle_node *state = node_part(node, PART_STATE);
    if (strcmp(function, "_reconstruct") == 0)
        return add_array(r, node_item(state, 1), node_item(state, 2),
                         node_is_true(node_item(state, 3)), node_item(state, 4));
    /* From protocol 5. An order other than these two has its axes shuffled. */
    const pickle_node *order = node_argument(node, 3);
    if (strcmp(function, "_frombuffer") == 0 &&
        (node_spells(order, "C") || node_spells(order, "F")))
        return add_array(r, node_argument(node, 2), node_argument(node, 1), node_spells(order, "F"),
                         node_argument(node, 0));
    return strcmp(function, "scalar") == 0 && add_number(r, node);
}
