/* Brings an archive's storages and tensors into memory. */
#include "backend/files.h"
#include "file/checksum.h"
#include "io/input.h"

#define SWAP_EACH(bits, data, bytes)                    \
    for (size_t i = 0; i < (bytes) / ((bits) / 8); i++) \
    ((uint##bits##_t *)(data))[i] = __builtin_bswap##bits(((uint##bits##_t *)(data))[i])

static void swap_bytes(void *data, size_t bytes, size_t size)
{
    if (size == 2)
        SWAP_EACH(16, data, bytes);
    else if (size == 4)
        SWAP_EACH(32, data, bytes);
    else if (size == 8)
        SWAP_EACH(64, data, bytes);
}

static bool needs_swapping(const storage *wanted)
{
    return wanted->is_big_endian != HOST_IS_BIG_ENDIAN && dtype_part_size(wanted->dtype) > 1;
}

static bool are_bools(const uint8_t *data, size_t count)
{
    uint8_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= data[i];
    return bits <= 1;
}

/* The storage's address if it can be used where it lies, else NULL. */
static void *in_mapping(const input *in, const storage *wanted)
{
    const archive *a = in->file;
    if (a->source.mapping == NULL || !place_is_plain(wanted->where) || wanted->bytes == 0 ||
        needs_swapping(wanted))
        return NULL;
    const uint8_t *data = a->source.data + in->start + wanted->offset;
    bool is_usable = (uintptr_t)data % tch_dtype_size(wanted->dtype) == 0 &&
                     (wanted->dtype != TCH_BOOL || are_bools(data, wanted->bytes));
    return is_usable ? (void *)data : NULL;
}

static bool verify_in_mapping(const input *in)
{
    archive *a = in->file;
    zip_member member = in->where.member;
    return a->access == MAP_ON_DEMAND || member.checksum == 0 ||
           zip_reader_verify(a->scope, &a->zip, member,
                             checksum_of_mapped(a->source.data + in->start, member.size));
}

static bool fill(input *in, const storage *wanted, void *data)
{
    if (wanted->where.kind == PLACE_MEMORY) {
        if (wanted->bytes > 0)
            memcpy(data, wanted->where.memory, wanted->bytes);
    } else if (!input_skip(in, wanted->offset) || !input_read(in, data, wanted->bytes) ||
               !input_check_end(in)) {
        return false;
    }
    if (needs_swapping(wanted))
        swap_bytes(data, wanted->bytes, dtype_part_size(wanted->dtype));
    if (wanted->dtype == TCH_BOOL)
        tensor_normalize_bools(data, wanted->bytes);
    return scope_ok(in->file->scope);
}

static bridge_tensor *load_on_cpu(input *in, const storage *wanted)
{
    bridge_context *context = &in->file->scope->context;
    void *data = in_mapping(in, wanted);
    if (data != NULL && !verify_in_mapping(in))
        return NULL;
    if (data != NULL)
        return bridge_storage_borrow(context, data, wanted->bytes, BRIDGE_HOST, mapping_release,
                                     mapping_retain(in->file->source.mapping));
    bridge_tensor *copy =
        bridge_tensor_empty(context, TCH_INTS((int64_t)wanted->bytes), TCH_UINT8, &data);
    if (copy != NULL && fill(in, wanted, data))
        return copy;
    bridge_tensor_release(copy);
    return NULL;
}

bridge_tensor *storage_load(archive *a, storage *wanted)
{
    if (wanted->loaded != NULL)
        return wanted->loaded;
    input in;
    bridge_tensor *on_cpu = input_open(a, wanted->where, &in) ? load_on_cpu(&in, wanted) : NULL;
    input_close(&in);
    wanted->loaded = on_cpu;
    if (on_cpu != NULL && a->device.type != BRIDGE_CPU) {
        /* The storage moves as a whole, so that tied weights stay tied. */
        wanted->loaded = bridge_tensor_to(&a->scope->context, on_cpu, TCH_UINT8, &a->device);
        bridge_tensor_release(on_cpu);
    }
    a->unread -= wanted->loaded != NULL;
    return wanted->loaded;
}

static tch_tensor *load_strided(archive *a, const stored_tensor *t)
{
    bridge_view view = {t->promise.dtype, t->offset,     t->promise.shape, t->strides,
                        t->is_conjugated, t->is_negated, t->quantizer};
    bridge_quantizer by_channel;
    if (t->parts[0] != NULL) {
        tch_tensor *scales = stored_tensor_load(a, t->parts[0]);
        tch_tensor *zero_points = stored_tensor_load(a, t->parts[1]);
        if (scales == NULL || zero_points == NULL)
            return NULL;
        by_channel = (bridge_quantizer){0, 0, scales->impl, zero_points->impl, t->quantizer->axis};
        view.quantizer = &by_channel;
    }
    bridge_tensor *bytes = scope_ok(a->scope) ? storage_load(a, t->storage) : NULL;
    return bytes != NULL
               ? tensor_adopt(a->scope, bridge_storage_view(&a->scope->context, bytes, &view))
               : NULL;
}

static tch_tensor *load_sparse(archive *a, const stored_tensor *t)
{
    sparse_parts stored = {t->layout, t->promise.dtype, t->promise.shape,
                           .is_coalesced = t->is_coalesced};
    for (size_t i = 0; i < COUNT_OF(t->parts) && t->parts[i] != NULL; i++)
        stored.parts[i] = stored_tensor_load(a, t->parts[i]);
    return scope_ok(a->scope) ? backend_sparse_tensor(a->scope, a->label, &stored) : NULL;
}

tch_tensor *stored_tensor_load(archive *a, const stored_tensor *t)
{
    return t->layout == TCH_LAYOUT_STRIDED ? load_strided(a, t) : load_sparse(a, t);
}
