#include "torchfile/torch_layout.h"

#include <torchc/ops.h>

#include "io/geometry.h"
#include "torchfile/sparse.h"

static void add_piece(torch_layout *plan, tch_tensor *t)
{
    piece *added = &plan->pieces[plan->piece_count];
    *added = (piece){.tensor = t};
    if (!tensor_describe(plan->scope, t, "t", &added->info) ||
        !bridge_storage_describe(&plan->scope->context, t->impl, &added->storage))
        return;
    if (added->storage.is_lazy)
        add_piece(plan, tch_resolve_neg(plan->scope, tch_resolve_conj(plan->scope, t)));
    else
        plan->piece_count++;
}

bool is_quantized_by_channel(tch_scope *s, tch_tensor *t)
{
    return dtype_family_of(tch_tensor_dtype(s, t)) == DTYPE_QUANTIZED &&
           tch_q_scheme(s, t) != TCH_QSCHEME_PER_TENSOR_AFFINE;
}

static void add_pieces(torch_layout *plan, tch_tensor *t)
{
    tch_scope *s = plan->scope;
    tch_layout layout = tch_tensor_layout(s, t);
    bool is_by_rows = layout == TCH_LAYOUT_SPARSE_CSR || layout == TCH_LAYOUT_SPARSE_BSR;
    if (layout == TCH_LAYOUT_SPARSE_COO) {
        add_piece(plan, sparse_coo_indices(s, t));
        add_piece(plan, sparse_coo_values(s, t));
    } else if (torch_layout_name(layout) != NULL) {
        add_piece(plan, is_by_rows ? tch_crow_indices(s, t) : tch_ccol_indices(s, t));
        add_piece(plan, is_by_rows ? tch_col_indices(s, t) : tch_row_indices(s, t));
        add_piece(plan, tch_sparse_values(s, t));
    } else {
        add_piece(plan, layout == TCH_LAYOUT_STRIDED ? t : tch_to_dense(s, t));
    }
    if (is_quantized_by_channel(s, t)) {
        add_piece(plan, tch_q_per_channel_scales(s, t));
        add_piece(plan, tch_q_per_channel_zero_points(s, t));
    }
}

static bool share_storage(const piece *a, const piece *b)
{
    return a->storage.identity == b->storage.identity && a->info.dtype == b->info.dtype;
}

/* Brings together those that share a storage, each group in the pickle's order. */
static int compare_pieces(const void *first, const void *second)
{
    const piece *a = *(const piece *const *)first;
    const piece *b = *(const piece *const *)second;
    if (a->storage.identity != b->storage.identity)
        return (uintptr_t)a->storage.identity > (uintptr_t)b->storage.identity ? 1 : -1;
    return a->info.dtype != b->info.dtype ? (int)a->info.dtype - (int)b->info.dtype
                                          : (a > b) - (a < b);
}

/* One member holds the part of a storage that a group uses, so tied weights stay tied, and a slice
 * does not bring along all that it was cut from. */
static void add_member(torch_layout *plan, piece *const *group, size_t count)
{
    const piece *first = group[0];
    int64_t size = (int64_t)tch_dtype_size(first->info.dtype);
    int64_t start = INT64_MAX;
    int64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t span = 0;
        geometry_span(group[i]->info.shape, group[i]->info.strides, &span);
        start = span > 0 ? min_int(start, group[i]->storage.offset) : start;
        end = span > 0 ? max_int(end, group[i]->storage.offset + span) : end;
    }
    start = min_int(start, end);
    bool is_quantized = dtype_family_of(first->info.dtype) == DTYPE_QUANTIZED;
    bool is_compacted = count == 1 && end - start > first->info.numel && !is_quantized;
    int64_t room = (int64_t)first->storage.bytes / size;
    /* Some quantized types pack several elements into a byte. */
    end = is_quantized ? min_int(end, room) : end;
    if (!scope_require(plan->scope, end <= room, TCH_ERR_ARGUMENT,
                       "a tensor's storage has been shrunk"))
        return;
    int64_t elements = is_compacted ? first->info.numel : end - start;
    for (size_t i = 0; i < count; i++) {
        group[i]->member = plan->member_count;
        group[i]->member_count = elements;
        group[i]->is_compacted = is_compacted;
        group[i]->offset =
            is_compacted || group[i]->info.numel == 0 ? 0 : group[i]->storage.offset - start;
    }
    bridge_view bytes = {TCH_UINT8, start * size, TCH_INTS(elements * size),
                         .strides = TCH_INTS(1)};
    tch_tensor *body =
        is_compacted ? first->tensor
                     : tensor_adopt(plan->scope, bridge_storage_view(&plan->scope->context,
                                                                     first->tensor->impl, &bytes));
    const char *name =
        scope_printf(plan->scope, "archive/data/%zu", plan->member_count - OTHER_MEMBERS);
    plan->members[plan->member_count++] =
        (zip_item){name, .body_bytes = (size_t)(elements * size), .body = body};
}

static void add_members(torch_layout *plan)
{
    piece **sorted = scope_reserve(plan->scope, plan->piece_count, sizeof(void *));
    size_t *places = scope_reserve(plan->scope, plan->piece_count, sizeof *places);
    if (sorted == NULL || places == NULL)
        return;
    for (size_t i = 0; i < plan->piece_count; i++)
        sorted[i] = &plan->pieces[i];
    qsort(sorted, plan->piece_count, sizeof(void *), compare_pieces);
    for (size_t i = 0; i < plan->piece_count; i++)
        places[sorted[i] - plan->pieces] = i;
    for (size_t i = 0; i < plan->piece_count && scope_ok(plan->scope); i++) {
        size_t first = places[i];
        size_t count = 1;
        if (first > 0 && share_storage(sorted[first - 1], sorted[first]))
            continue;
        while (first + count < plan->piece_count &&
               share_storage(sorted[first], sorted[first + count]))
            count++;
        add_member(plan, &sorted[first], count);
    }
}

bool torch_lay_out(tch_scope *s, const tch_state *state, torch_layout *layout)
{
    size_t most = MOST_PARTS * state->count;
    *layout =
        (torch_layout){s, scope_reserve(s, most, sizeof *layout->pieces),
                       .members = scope_reserve(s, most + OTHER_MEMBERS, sizeof *layout->members),
                       .member_count = OTHER_MEMBERS};
    for (size_t i = 0; i < state->count && scope_ok(s); i++)
        add_pieces(layout, state->tensors[i]);
    add_members(layout);
    return scope_ok(s);
}
