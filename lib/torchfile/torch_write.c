/* Writes what torch.save would, with only the instructions and names that weights_only allows. */
#include <endian.h>

#include <torchc/ops.h>

#include "backend/files.h"
#include "io/geometry.h"
#include "scope/text.h"
#include "torchfile/torch_layout.h"

enum {
    MOST_GLOBALS = UINT8_MAX
};

typedef struct {
    tch_scope *scope;
    torch_layout layout;
    size_t next_piece;
    FILE *pickle;
    size_t global_count;
    char **globals;
    name_index by_global;
} writer;

static void emit(writer *w, pickle_opcode opcode)
{
    putc_unlocked((int)opcode, w->pickle);
}

static void emit_with(writer *w, pickle_opcode opcode, uint64_t number, size_t bytes)
{
    number = htole64(number);
    emit(w, opcode);
    fwrite(&number, 1, bytes, w->pickle);
}

static void emit_int(writer *w, int64_t n)
{
    if (n >= 0 && n <= UINT8_MAX) {
        emit_with(w, PICKLE_BININT1, (uint64_t)n, 1);
    } else if (n == (int32_t)n) {
        emit_with(w, PICKLE_BININT, (uint64_t)n, sizeof(int32_t));
    } else {
        emit(w, PICKLE_LONG1);
        emit_with(w, (pickle_opcode)sizeof n, (uint64_t)n, sizeof n);
    }
}

static void emit_number(writer *w, tch_scalar number)
{
    uint64_t bits = 0;
    memcpy(&bits, &number.real, sizeof bits);
    if (number.kind == TCH_SCALAR_INT)
        emit_int(w, number.integer);
    else if (number.kind == TCH_SCALAR_FLOAT)
        emit_with(w, PICKLE_BINFLOAT, __builtin_bswap64(bits), sizeof bits);
    else if (number.kind == TCH_SCALAR_BOOL)
        emit(w, number.integer != 0 ? PICKLE_NEWTRUE : PICKLE_NEWFALSE);
    else
        emit(w, PICKLE_NONE);
}

/* A ninth byte keeps the top bit from being a sign. */
static void emit_unsigned(writer *w, uint64_t n)
{
    emit(w, PICKLE_LONG1);
    emit_with(w, (pickle_opcode)(sizeof n + 1), n, sizeof n);
    putc_unlocked(0, w->pickle);
}

static void emit_string(writer *w, const char *text)
{
    if (!scope_require(w->scope, strlen(text) <= UINT32_MAX, TCH_ERR_RANGE,
                       "a string of over 4 GiB cannot be saved"))
        return;
    emit_with(w, PICKLE_BINUNICODE, strlen(text), sizeof(uint32_t));
    fputs(text, w->pickle);
}

static void emit_ints(writer *w, tch_ints ints)
{
    emit(w, PICKLE_MARK);
    for (size_t i = 0; i < ints.count; i++)
        emit_int(w, ints.data[i]);
    emit(w, PICKLE_TUPLE);
}

/* Each is spelled out once, and then recalled from the memo. */
static void emit_global(writer *w, const char *module, const char *name, const char *suffix)
{
    char lines[128];
    snprintf(lines, sizeof lines, "%s\n%s%s\n", module, name, suffix);
    size_t position = name_find(&w->by_global, w->globals, lines);
    if (position != NAME_NOT_FOUND) {
        emit_with(w, PICKLE_BINGET, position, 1);
        return;
    }
    emit(w, PICKLE_GLOBAL);
    fputs(lines, w->pickle);
    if (w->global_count < MOST_GLOBALS &&
        name_append(&w->by_global, &w->globals, w->global_count, lines))
        emit_with(w, PICKLE_BINPUT, w->global_count++, 1);
}

static void begin_call(writer *w, const char *module, const char *function)
{
    emit_global(w, module, function, "");
    emit(w, PICKLE_MARK);
}

static void end_call(writer *w)
{
    emit(w, PICKLE_TUPLE);
    emit(w, PICKLE_REDUCE);
}

static void emit_storage(writer *w, const piece *p)
{
    const char *type = torch_storage_type(p->info.dtype);
    emit(w, PICKLE_MARK);
    emit_string(w, "storage");
    emit_global(w, type != NULL ? "torch" : "torch.storage", type != NULL ? type : "Untyped",
                "Storage");
    emit_string(w, strrchr(w->layout.members[p->member].name, '/') + 1);
    emit_string(w, "cpu");
    emit_int(w, p->member_count * (type != NULL ? 1 : (int64_t)tch_dtype_size(p->info.dtype)));
    emit(w, PICKLE_TUPLE);
    emit(w, PICKLE_BINPERSID);
}

static void emit_piece(writer *w);

static void emit_quantizer(writer *w, tch_tensor *t)
{
    bool is_by_channel = is_quantized_by_channel(w->scope, t);
    emit(w, PICKLE_MARK);
    emit_global(w, "torch", is_by_channel ? "per_channel" : "per_tensor", "_affine");
    if (is_by_channel) {
        emit_piece(w);
        emit_piece(w);
    } else {
        emit_number(w, TCH_FLOAT(tch_q_scale(w->scope, t)));
    }
    emit_int(w, (is_by_channel ? tch_q_per_channel_axis : tch_q_zero_point)(w->scope, t));
    emit(w, PICKLE_TUPLE);
}

static void emit_piece(writer *w)
{
    const piece *p = &w->layout.pieces[w->next_piece++];
    bool is_quantized = dtype_family_of(p->info.dtype) == DTYPE_QUANTIZED;
    bool is_typed = torch_storage_type(p->info.dtype) != NULL;
    int64_t row_major[FILE_MAX_RANK + MOST_PARTS];
    begin_call(w, "torch._utils",
               is_quantized ? "_rebuild_qtensor"
               : is_typed   ? "_rebuild_tensor_v2"
                            : "_rebuild_tensor_v3");
    emit_storage(w, p);
    emit_int(w, p->offset);
    emit_ints(w, p->info.shape);
    emit_ints(w, p->is_compacted ? geometry_row_major(p->info.shape, row_major) : p->info.strides);
    if (is_quantized)
        emit_quantizer(w, p->tensor);
    emit(w, PICKLE_NEWFALSE);                    /* requires_grad */
    begin_call(w, "collections", "OrderedDict"); /* backward hooks */
    end_call(w);
    if (!is_typed)
        emit_global(w, "torch", tch_dtype_name(p->info.dtype), "");
    end_call(w);
}

static void emit_tensor(writer *w, tch_tensor *t)
{
    tch_layout layout = tch_tensor_layout(w->scope, t);
    if (torch_layout_name(layout) == NULL) {
        emit_piece(w);
        return;
    }
    begin_call(w, "torch._utils", "_rebuild_sparse_tensor");
    begin_call(w, "torch.serialization", "_get_layout");
    emit_string(w, torch_layout_name(layout));
    end_call(w);
    emit(w, PICKLE_MARK);
    for (size_t i = layout == TCH_LAYOUT_SPARSE_COO ? 2 : 3; i > 0; i--)
        emit_piece(w);
    emit_ints(w, tch_tensor_shape(w->scope, t));
    emit(w, PICKLE_TUPLE);
    end_call(w);
}

static void emit_dict(writer *w, const tch_state *state)
{
    emit(w, PICKLE_EMPTY_DICT);
    for (size_t i = 0; i < state->count && scope_ok(w->scope); i++) {
        emit_string(w, state->names[i]);
        emit_tensor(w, state->tensors[i]);
        emit(w, PICKLE_SETITEM);
    }
    for (size_t i = 0; i < state->metadata.count; i++) {
        metadata_value value = state->metadata.values[i];
        if (!writer_takes_metadata(w->scope, state, i))
            continue;
        emit_string(w, state->metadata.names[i]);
        if (value.text != NULL)
            emit_string(w, value.text);
        else if (value.is_unsigned)
            emit_unsigned(w, (uint64_t)value.number.integer);
        else
            emit_number(w, value.number);
        emit(w, PICKLE_SETITEM);
    }
}

void backend_write_torch_file(output *out, const tch_state *state, bool is_bare)
{
    tch_scope *s = out->scope;
    writer w = {.scope = s};
    text_builder text;
    w.pickle = torch_lay_out(s, state, &w.layout) ? text_begin(s, &text) : NULL;
    if (w.pickle == NULL)
        return;
    emit_with(&w, PICKLE_PROTO, 2, 1);
    if (is_bare)
        emit_tensor(&w, state->tensors[0]);
    else
        emit_dict(&w, state);
    emit(&w, PICKLE_STOP);
    names_free(&w.by_global, w.globals, w.global_count);
    const char *pickled = text_end(s, &text);
    const char *order = HOST_IS_BIG_ENDIAN ? "big" : "little";
    w.layout.members[0] = (zip_item){"archive/data.pkl", pickled, .head_bytes = text.length};
    w.layout.members[1] = (zip_item){"archive/byteorder", order, .head_bytes = strlen(order)};
    w.layout.members[2] = (zip_item){"archive/version", "3\n", .head_bytes = 2};
    if (pickled != NULL)
        zip_write(out, w.layout.members, w.layout.member_count, writer_elements);
}
