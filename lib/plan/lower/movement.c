/* Operators that only move elements. */
#include "plan/lower/halves.h"

static bool lower_clone(lowering *l)
{
    return deliver(l, arg_first(l));
}

/* Whether a result's only use is to meet a weight of its own dtype, as when a norm in float32 goes
 * back to the network's 16 bits. */
static bool only_meets_weight(const view *result)
{
    const graph_node *reader = result->buffer->last_user;
    if (result->buffer->reads != 1 || reader == NULL)
        return false;
    bool is_read = false, has_weight = false;
    for (const view *v = reader->views; v != reader->views + reader->input_count; v++) {
        is_read |= v->buffer == result->buffer;
        has_weight |= view_is_constant(v) && v->rank > 0 && v->dtype == result->dtype;
    }
    return is_read && has_weight;
}

/* `v` holds an input that was recorded as `from`. A program may cast to a half just to round. */
static view cast_to_result(const lowering *l, view v, tch_dtype from)
{
    const view *result = node_output(l->recorded);
    if (!can_cast(from) || !can_cast(result->dtype) || from == result->dtype)
        return v;
    return cast(l->graph, v,
                only_meets_weight(result) ? computed_dtype(result->dtype) : result->dtype);
}

static bool lower_half_cast(lowering *l)
{
    const tch_dtype from = l->recorded->views[0].dtype, to = node_output(l->recorded)->dtype;
    return (is_half(to) || (is_half(from) && to == TCH_FLOAT32)) &&
           deliver(l, cast_to_result(l, arg_first(l), from));
}

static bool shape_overwritten(const lowering *l, view *result)
{
    view source = arg_tensor(l, "src"), both = *result = arg_first(l);
    return broadcast(&both, &source) && ints_equal(view_shape(&both), view_shape(result));
}

static bool lower_copy(lowering *l)
{
    view source = cast_to_result(l, arg_tensor(l, "src"), l->recorded->views[1].dtype);
    const view *result = recorded_result(l, 0);
    /* The kernel may not read what it writes. */
    return source.rank <= result->rank && source.buffer != result->buffer &&
           deliver(l, view_expand_as(source, result));
}

static bool lower_fill(lowering *l)
{
    const view *result = recorded_result(l, 0);
    tch_scalar value = arg_is_given(l, "value") ? arg_number_at(l, "value", 0) : TCH_INT(0);
    view filler = constant_number(l->graph, value, result->dtype);
    return filler.buffer != NULL && deliver(l, view_expand_as(filler, result));
}

static bool shape_joined(const lowering *l, view *result)
{
    bool stacks = l->variant;
    int dim = -1;
    for (size_t i = 0; i < arg_list_length(l, "tensors"); i++) {
        view part = arg_list_item(l, "tensors", i);
        if (!stacks && part.rank == 1 && part.shape[0] == 0 &&
            part.dtype == arg_list_item(l, "tensors", !i).dtype)
            continue;
        int along = arg_dim(l, "dim", 0, part.rank + stacks);
        if (along < 0 || part.rank + stacks > VIEW_MAX_RANK)
            return false;
        part = stacks ? view_unsqueeze(part, along) : part;
        part.shape[along] += dim >= 0 ? result->shape[dim] : 0;
        result->shape[along] = part.shape[along];
        if (dim >= 0 &&
            (part.dtype != result->dtype || !ints_equal(view_shape(&part), view_shape(result))))
            return false;
        *result = part;
        dim = along;
    }
    return dim >= 0;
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

view fill_around(graph *g, view whole, int dim, int64_t before, int64_t length, view value)
{
    view borders[] = {view_narrow(whole, dim, 0, before),
                      view_narrow(whole, dim, before + length, whole.shape[dim] - before - length)};
    for (size_t i = 0; i < COUNT_OF(borders); i++)
        add_copy(g, view_expand_as(value, &borders[i]), borders[i]);
    return view_narrow(whole, dim, before, length);
}

/* The shape for every mode of padding. Modes that repeat the tensor's own elements cannot reach
 * beyond them. */
static bool shape_padded(const lowering *l, view *result)
{
    const char *name = arg_is_given(l, "pad") ? "pad" : "padding";
    bool is_constant =
        l->variant && (!arg_is_given(l, "mode") || arg_is_text(l, "mode", "constant"));
    size_t count = arg_list_length(l, name);
    *result = arg_first(l);
    if (count % 2 != 0 || count > 2 * (size_t)result->rank)
        return false;
    for (size_t i = 0; i < count; i += 2) {
        int64_t *size = &result->shape[result->rank - 1 - (int)i / 2];
        int64_t before = arg_int_at(l, name, i, 0), after = arg_int_at(l, name, i + 1, 0);
        if (min_int(before, after) < -*size ||
            max_int(before, after) >= (is_constant ? INT32_MAX : *size))
            return false;
        *size += before + after;
    }
    return true;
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
        inside = fill_around(g, inside, dim, before, x.shape[dim], value);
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
    /* Views both images as [channel, height, side, width, side]. */
    fine = view_unflatten(view_unflatten(fine, c + 2, coarse.shape[c + 2]), c + 1,
                          coarse.shape[c + 1]);
    coarse = view_unflatten(view_unflatten(coarse, c, fine.shape[c]), c + 1, side);
    coarse = view_transpose(view_transpose(coarse, c + 1, c + 3), c + 2, c + 3);
    coarse = view_transpose(coarse, c + 3, c + 4);
    add_copy(l->graph, refines ? coarse : fine, refines ? fine : coarse);
    return deliver(l, result);
}

static bool shape_shuffled(const lowering *l, view *result)
{
    bool refines = l->variant;
    int64_t side = arg_int(l, refines ? "upscale_factor" : "downscale_factor", 0);
    *result = arg_first(l);
    if (result->rank < 3 || side < 1 || side > INT16_MAX)
        return false;
    int64_t *sizes = result->shape + result->rank - 3;
    if ((refines ? sizes[0] % (side * side) : sizes[1] % side + sizes[2] % side) != 0)
        return false;
    sizes[0] = refines ? sizes[0] / (side * side) : sizes[0] * side * side;
    for (int i = 1; i < 3; i++)
        sizes[i] = refines ? sizes[i] * side : sizes[i] / side;
    return true;
}

static bool lower_roll(lowering *l)
{
    view x = arg_first(l);
    size_t count = arg_list_length(l, "dims");
    for (size_t i = 0; i < count; i++) {
        int64_t given = arg_int_at(l, "dims", i, 0);
        if (given < -x.rank || given >= x.rank)
            return false;
        int dim = wrap_dim(given, x.rank);
        int64_t size = x.shape[dim], shift = (arg_int_at(l, "shifts", i, 0) % size + size) % size;
        view rolled = graph_add_tensor(l->graph, x, order_of(&x));
        add_copy(l->graph, view_narrow(x, dim, 0, size - shift),
                 view_narrow(rolled, dim, shift, size - shift));
        add_copy(l->graph, view_narrow(x, dim, size - shift, shift),
                 view_narrow(rolled, dim, 0, shift));
        x = rolled;
    }
    return count > 0 && deliver(l, x);
}

const lowering_rule movement_rules[] = {
    {"clone", shape_of_first, lower_clone, 0},
    {"contiguous reshape reshape_as flatten", NULL, lower_clone, 0},
    {"to type_as _to_copy", NULL, lower_half_cast, 0},
    {"copy", shape_overwritten, lower_copy, 0},
    {"fill zero", shape_of_first, lower_fill, 0},
    {"cat concat concatenate", shape_joined, lower_cat, false},
    {"stack", shape_joined, lower_cat, true},
    {"pad constant_pad_nd", shape_padded, lower_pad, true},
    {"reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d", shape_padded, NULL,
     false},
    {"pixel_shuffle", shape_shuffled, lower_pixel_shuffle, true},
    {"pixel_unshuffle", shape_shuffled, lower_pixel_shuffle, false},
    {"roll", shape_of_first, lower_roll, 0},
    {"flip tril triu", shape_of_first, NULL, 0},
    {0},
};
