/* Writes .npy and .npz files. */
#include <iconv.h>

#include "file/zip_writer.h"
#include "io/formats.h"
#include "io/npy_header.h"
#include "scope/text.h"

enum {
    PREFIX_BYTES = sizeof NPY_MAGIC - 1 + 2 + 2, /* in version 1 */
    DATA_ALIGNMENT = 64
};

/* Sets the item's head to a header, followed by room for `extra` bytes. Returns that room. */
static char *make_head(tch_scope *s, zip_item *item, const char *code, tch_ints shape, size_t extra)
{
    const char *dict =
        scope_printf(s, "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }",
                     strcmp(code + 1, "1") == 0 && *code != 'U' ? '|' : "<>"[HOST_IS_BIG_ENDIAN],
                     code, text_of_tuple(s, shape));
    if (dict == NULL)
        return NULL;
    size_t total = (PREFIX_BYTES + strlen(dict) + DATA_ALIGNMENT) / DATA_ALIGNMENT * DATA_ALIGNMENT;
    size_t length = total - PREFIX_BYTES;
    char *head = scope_reserve(s, total + extra + 1, 1);
    if (head == NULL)
        return NULL;
    snprintf(head, total + 1, NPY_MAGIC "\1%c%c%c%-*s\n", 0, (int)(length & 0xff),
             (int)(length >> 8), (int)length - 1, dict);
    item->head = head;
    item->head_bytes = total + extra;
    return head + total;
}

static bool describe_tensor(tch_scope *s, const tch_state *state, size_t position, zip_item *item)
{
    bridge_tensor_info info;
    if (!writer_describe(s, "NumPy", npy_type_code, state, position, &info))
        return false;
    *item = (zip_item){.body_bytes = writer_bytes(&info), .body = state->tensors[position]};
    return make_head(s, item, npy_type_code(info.dtype), info.shape, 0) != NULL;
}

static void describe_bytes(tch_scope *s, zip_item *item, const char *code, const void *data,
                           size_t bytes)
{
    char *room = code != NULL ? make_head(s, item, code, TCH_EMPTY(tch_ints), bytes) : NULL;
    if (room != NULL)
        memcpy(room, data, bytes);
}

static void describe_string(tch_scope *s, zip_item *item, const char *text)
{
    size_t left = strlen(text);
    size_t room = 4 * (left + 1);
    char *wide = scope_reserve(s, room, 1);
    iconv_t converter = iconv_open(HOST_IS_BIG_ENDIAN ? "UCS-4BE" : "UCS-4LE", "UTF-8");
    if (!scope_require(s, (intptr_t)converter != -1, TCH_ERR_MEMORY, "out of memory"))
        return;
    /* NumPy has no type for an empty string, and ignores a NUL at the end of one. */
    left += left == 0;
    char *end = wide;
    if (wide != NULL) {
        iconv(converter, (char **)&text, &left, &end, &room);
        size_t bytes = (size_t)(end - wide);
        describe_bytes(s, item, scope_printf(s, "U%zu", bytes / 4), wide, bytes);
    }
    iconv_close(converter);
}

/* Metadata becomes an array with no dimensions, as in numpy.savez. */
static void describe_metadata(tch_scope *s, metadata_value value, zip_item *item)
{
    *item = (zip_item){0};
    if (value.text != NULL || value.number.kind == TCH_SCALAR_NONE)
        describe_string(s, item, value.text != NULL ? value.text : "None");
    else if (value.number.kind == TCH_SCALAR_FLOAT)
        describe_bytes(s, item, "f8", &value.number.real, sizeof(double));
    else if (value.number.kind == TCH_SCALAR_INT)
        describe_bytes(s, item, value.is_unsigned ? "u8" : "i8", &value.number.integer,
                       sizeof(int64_t));
    else
        describe_bytes(s, item, "b1", &(uint8_t){value.number.integer != 0}, 1);
}

void npy_write(output *out, const tch_state *state)
{
    zip_item item;
    for (size_t i = 0; i < state->metadata.count; i++) {
        if (writer_takes_metadata(out->scope, state, i))
            scope_fail(out->scope, TCH_ERR_ARGUMENT,
                       "a .npy file cannot hold metadata such as %s: use .npz, or tch_tensor_save",
                       file_quote(out->scope, state->metadata.names[i]));
    }
    if (scope_require(out->scope, state->count == 1, TCH_ERR_ARGUMENT,
                      "a .npy file holds one tensor, not %zu: use .npz", state->count) &&
        describe_tensor(out->scope, state, 0, &item) &&
        output_write(out, item.head, item.head_bytes))
        output_write(out, writer_elements(out->scope, item.body), item.body_bytes);
}

void npz_write(output *out, const tch_state *state)
{
    tch_scope *s = out->scope;
    zip_item *items = scope_reserve(s, state->count + state->metadata.count, sizeof *items);
    size_t count = 0;
    for (; items != NULL && count < state->count && scope_ok(s); count++) {
        describe_tensor(s, state, count, &items[count]);
        items[count].name = scope_printf(s, "%s.npy", state->names[count]);
    }
    for (size_t i = 0; items != NULL && i < state->metadata.count && scope_ok(s); i++) {
        if (!writer_takes_metadata(s, state, i))
            continue;
        describe_metadata(s, state->metadata.values[i], &items[count]);
        items[count++].name = scope_printf(s, "%s.npy", state->metadata.names[i]);
    }
    if (scope_ok(s))
        zip_write(out, items, count, writer_elements);
}
