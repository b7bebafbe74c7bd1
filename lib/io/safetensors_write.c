#include <endian.h>

#include "io/safetensors.h"

enum {
    WIDEST_ELEMENT = 8,
    DATA_ALIGNMENT = 64
};

/* The widest elements come first, which aligns every tensor without the gaps that are forbidden. */
static size_t *order_by_width(tch_scope *s, const bridge_tensor_info *infos, size_t count)
{
    size_t *order = scope_reserve(s, count, sizeof *order);
    size_t placed = 0;
    for (size_t width = WIDEST_ELEMENT; order != NULL && width > 0; width /= 2) {
        for (size_t i = 0; i < count; i++) {
            if (tch_dtype_size(infos[i].dtype) == width)
                order[placed++] = i;
        }
    }
    return order;
}

static json_t *describe_tensor(const bridge_tensor_info *info, size_t offset)
{
    json_t *shape = json_array();
    for (size_t i = 0; i < info->shape.count; i++) {
        bool is_paired = info->dtype == TCH_FLOAT4_E2M1FN_X2 && i + 1 == info->shape.count;
        if (json_array_append_new(shape, json_integer(info->shape.data[i] << is_paired)) != 0) {
            json_decref(shape);
            return NULL;
        }
    }
    return json_pack("{s:s, s:o, s:[I, I]}", "dtype", safetensors_type_code(info->dtype), "shape",
                     shape, "data_offsets", (json_int_t)offset,
                     (json_int_t)offset + (json_int_t)writer_bytes(info));
}

static bool put(tch_scope *s, json_t *object, const char *name, json_t *item)
{
    return scope_require(s, json_object_set_new_nocheck(object, name, item) == 0, TCH_ERR_MEMORY,
                         "out of memory");
}

static void fill_header(tch_scope *s, json_t *header, const tch_state *state,
                        const bridge_tensor_info *infos, const size_t *order)
{
    const state_metadata *metadata = &state->metadata;
    if (metadata->count > 0)
        put(s, header, SAFETENSORS_METADATA, json_object());
    for (size_t i = 0; i < metadata->count && scope_ok(s); i++)
        put(s, json_object_get(header, SAFETENSORS_METADATA), metadata->names[i],
            json_string_nocheck(metadata_text(s, metadata->values[i])));

    size_t *offsets = scope_reserve(s, state->count, sizeof *offsets);
    for (size_t i = 0, end = 0; offsets != NULL && i < state->count; i++) {
        offsets[order[i]] = end;
        end += writer_bytes(&infos[order[i]]);
    }
    for (size_t i = 0; offsets != NULL && i < state->count && scope_ok(s); i++)
        put(s, header, state->names[i], describe_tensor(&infos[i], offsets[i]));
}

static int write_text(const char *text, size_t bytes, void *out)
{
    return output_write(out, text, bytes) ? 0 : -1;
}

static void write_header(output *out, json_t *header)
{
    uint64_t length = 0;
    if (!output_write(out, &length, sizeof length) ||
        !scope_require(out->scope, json_dump_callback(header, write_text, out, JSON_COMPACT) == 0,
                       TCH_ERR_MEMORY, "out of memory"))
        return;
    while (out->size % DATA_ALIGNMENT != 0 && output_write(out, " ", 1))
        continue;
    if (!scope_require(out->scope, out->size - sizeof length <= MAX_JSON_BYTES, TCH_ERR_RANGE,
                       "the safetensors header would pass %d bytes, the limit", MAX_JSON_BYTES))
        return;
    length = htole64(out->size - sizeof length);
    out->position = 0;
    output_write(out, &length, sizeof length);
    out->position = out->size;
}

void safetensors_write(output *out, const tch_state *state)
{
    tch_scope *s = out->scope;
    bridge_tensor_info *infos = scope_reserve(s, state->count, sizeof *infos);
    if (infos == NULL ||
        !scope_require(s, !HOST_IS_BIG_ENDIAN, TCH_ERR_UNSUPPORTED,
                       "safetensors cannot be written on a big-endian machine") ||
        !scope_require(s, state_position(state, SAFETENSORS_METADATA) == NAME_NOT_FOUND,
                       TCH_ERR_ARGUMENT, "safetensors keeps the name %s for itself",
                       SAFETENSORS_METADATA))
        return;
    for (size_t i = 0; i < state->count; i++) {
        if (!writer_describe(s, "safetensors", safetensors_type_code, state, i, &infos[i]))
            return;
    }
    size_t *order = order_by_width(s, infos, state->count);
    json_t *header = order != NULL ? json_object() : NULL;
    if (!scope_check_memory(s, header))
        return;
    fill_header(s, header, state, infos, order);
    write_header(out, header);
    json_decref(header);
    for (size_t i = 0; i < state->count && scope_ok(s); i++) {
        SCOPE_LOCAL(temporary, s);
        const void *elements = writer_elements(temporary, state->tensors[order[i]]);
        if (elements != NULL)
            output_write(out, elements, writer_bytes(&infos[order[i]]));
    }
}
