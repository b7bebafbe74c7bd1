/* Operators that only move elements. */
#include <torchc/ops.h>

#include "plan/lower/lower.h"

static bool lower_clone(lowering *l)
{
    return deliver(l, arg_first(l));
}

static bool lower_copy(lowering *l)
{
    view source = arg_tensor(l, "src");
    const view *result = recorded_result(l, 0);
    return source.rank <= result->rank && deliver(l, view_expand_as(source, result));
}

static bool lower_cat(lowering *l)
{
    bool stacks = l->variant;
    view result = *recorded_result(l, 0);
    int dim = wrap_dim(arg_int(l, "dim", 0), result.rank);
    view joined = {0};
    int64_t filled = 0;
    for (size_t i = 0; i < arg_list_length(l, "tensors"); i++) {
        view part = arg_list_item(l, "tensors", i);
        if (view_count(&part) == 0)
            continue;
        if (part.dtype != result.dtype)
            return false;
        if (stacks)
            part = view_unsqueeze(part, dim);
        if (joined.buffer == NULL)
            joined = graph_add_tensor(l->graph, result, order_of(&part));
        add_copy(l->graph, part, view_narrow(joined, dim, filled, part.shape[dim]));
        filled += part.shape[dim];
    }
    return deliver(l, joined);
}

static bool lower_pad(lowering *l)
{
    graph *g = l->graph;
    view x = arg_first(l);
    if (x.dtype != TCH_FLOAT32 || view_count(&x) == 0 ||
        (arg_is_given(l, "mode") && !arg_is_text(l, "mode", "constant")))
        return false;
    view padded = graph_add_tensor(g, *recorded_result(l, 0), order_of(&x));
    view value = number(g, arg_real(l, "value", 0));
    view inside = padded;
    for (size_t i = 0; i < arg_list_length(l, "pad"); i += 2) {
        int dim = x.rank - 1 - (int)i / 2;
        int64_t before = arg_int_at(l, "pad", i, 0);
        int64_t after = arg_int_at(l, "pad", i + 1, 0);
        if (before < 0 || after < 0)
            return false;
        view borders[] = {view_narrow(inside, dim, 0, before),
                          view_narrow(inside, dim, before + x.shape[dim], after)};
        for (size_t k = 0; k < COUNT_OF(borders); k++)
            add_copy(g, view_expand_as(value, &borders[k]), borders[k]);
        inside = view_narrow(inside, dim, before, x.shape[dim]);
    }
    add_copy(g, x, inside);
    return deliver(l, padded);
}

/* The coarser image has a channel for each one of the finer, and each place in a square of it. */
static bool lower_pixel_shuffle(lowering *l)
{
    bool refines = l->variant;
    int64_t side = arg_int(l, refines ? "upscale_factor" : "downscale_factor", 1);
    view x = arg_first(l);
    if (x.rank > 4)
        return false;
    view result = graph_add_tensor(l->graph, *recorded_result(l, 0), order_of(&x));
    view fine = refines ? result : x, coarse = refines ? x : result;
    int c = x.rank - 3;
    /* Both as [channel, height, side, width, side]. */
    fine = view_unflatten(view_unflatten(fine, c + 2, coarse.shape[c + 2]), c + 1,
                          coarse.shape[c + 1]);
    coarse = view_unflatten(view_unflatten(coarse, c, fine.shape[c]), c + 1, side);
    coarse = view_transpose(view_transpose(coarse, c + 1, c + 3), c + 2, c + 3);
    coarse = view_transpose(coarse, c + 3, c + 4);
    add_copy(l->graph, refines ? coarse : fine, refines ? fine : coarse);
    return deliver(l, result);
}

static bool lower_embedding(lowering *l)
{
    view table = arg_first(l);
    view indices = arg_tensor(l, "indices");
    if (table.dtype != TCH_FLOAT32 || table.strides[1] != 1 || indices.dtype != TCH_INT64)
        return false;
    view result = graph_add_tensor(l->graph, *recorded_result(l, 0), order_row_major());
    view operands[] = {table, arrange(l->graph, indices, order_row_major()), result};
    graph_add_node(l->graph, &embedding_kernel, operands, 2, COUNT_OF(operands), NULL, 0);
    return deliver(l, result);
}

const lowering_rule movement_rules[] = {
    {"contiguous clone reshape reshape_as flatten", lower_clone, 0},
    {"copy", lower_copy, 0},
    {"cat concat concatenate", lower_cat, false},
    {"stack", lower_cat, true},
    {"pad constant_pad_nd", lower_pad, 0},
    {"pixel_shuffle", lower_pixel_shuffle, true},
    {"pixel_unshuffle", lower_pixel_shuffle, false},
    {"embedding", lower_embedding, 0},
    {0},
};
