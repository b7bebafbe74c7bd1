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

/* Only for doubling, where no scale factor is rounded. */
static bool lower_upsample(lowering *l)
{
    view x = arg_first(l);
    const view *result = recorded_result(l, 0);
    if (x.rank > 4 || arg_real(l, "scales", 2) != 2 || arg_real(l, "scales_h", 2) != 2 ||
        arg_real(l, "scales_w", 2) != 2)
        return false;
    for (int d = 2; d < x.rank; d++) {
        if (result->shape[d] != 2 * x.shape[d] ||
            arg_real_at(l, "scale_factors", (size_t)d - 2, 2) != 2)
            return false;
    }
    view doubled = graph_add_tensor(l->graph, *result, order_of(&x));
    view pairs = doubled;
    for (int d = x.rank - 1; d >= 2; d--) {
        pairs = view_unflatten(pairs, d, x.shape[d]);
        x = view_unsqueeze(x, d + 1);
    }
    add_copy(l->graph, view_expand_as(x, &pairs), pairs);
    return deliver(l, doubled);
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
    {"upsample_nearest1d upsample_nearest2d", lower_upsample, 0},
    {"embedding", lower_embedding, 0},
    {0},
};
