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
    source = source.buffer == result->buffer ? filled(l->graph, source, source) : source;
    return source.rank <= result->rank && deliver(l, view_expand_as(source, result));
}

view fill_value(const lowering *l, const char *name, tch_dtype dtype)
{
    const view given = arg_tensor(l, name);
    if (given.buffer != NULL)
        return given.rank == 0 && can_cast(given.dtype) && can_cast(dtype)
                   ? cast(l->graph, given, dtype)
                   : (view){0};
    return constant_number(l->graph, arg_is_given(l, name) ? arg_number_at(l, name, 0) : TCH_INT(0),
                           dtype);
}

static bool lower_fill(lowering *l)
{
    const view *result = recorded_result(l, 0);
    const view filler = fill_value(l, "value", result->dtype);
    return filler.buffer != NULL && deliver(l, view_expand_as(filler, result));
}

/* Dropout that is off keeps every element, as its second result says. */
static bool shape_undropped(const lowering *l, view *results)
{
    results[0] = results[1] = arg_first(l);
    results[1].dtype = TCH_BOOL;
    return !arg_int(l, "train", true);
}

static bool lower_undropped(lowering *l)
{
    const view x = arg_first(l);
    return !arg_int(l, "train", true) && deliver(l, x) &&
           (has_one_live_result(l) ||
            deliver_at(l, 1,
                       view_expand_as(constant_number(l->graph, TCH_BOOL(true), TCH_BOOL), &x)));
}

static bool shape_joined(const lowering *l, view *result)
{
    bool stacks = l->variant;
    tch_dtype dtype = TCH_DTYPE_DEFAULT;
    int dim = -1;
    for (size_t i = 0; i < arg_list_length(l, "tensors"); i++) {
        view part = arg_list_item(l, "tensors", i);
        if (!can_cast(part.dtype))
            return false;
        dtype = promote(dtype, part.dtype);
        if (!stacks && part.rank == 1 && part.shape[0] == 0)
            continue;
        int along = arg_dim(l, "dim", 0, part.rank + stacks);
        if (along < 0 || part.rank + stacks > VIEW_MAX_RANK)
            return false;
        part = stacks ? view_unsqueeze(part, along) : part;
        part.shape[along] += dim >= 0 ? result->shape[dim] : 0;
        result->shape[along] = part.shape[along];
        if (!has_modest_size(&part) ||
            (dim >= 0 && !ints_equal(view_shape(&part), view_shape(result))))
            return false;
        *result = part;
        dim = along;
    }
    result->dtype = dtype;
    return dim >= 0;
}

static bool lower_cat(lowering *l)
{
    bool stacks = l->variant;
    view result = *recorded_result(l, 0);
    int dim = wrap_dim(arg_int(l, "dim", 0), result.rank);
    view joined = {0};
    int64_t start = 0;
    for (size_t i = 0; i < arg_list_length(l, "tensors"); i++) {
        view part = arg_list_item(l, "tensors", i);
        if (view_count(&part) == 0)
            continue;
        if (part.dtype != result.dtype && !(can_cast(part.dtype) && can_cast(result.dtype)))
            return false;
        part = cast(l->graph, part, result.dtype);
        if (stacks)
            part = view_unsqueeze(part, dim);
        if (joined.buffer == NULL)
            joined = graph_add_tensor(l->graph, result, order_of(&part));
        add_copy(l->graph, part, view_narrow(joined, dim, start, part.shape[dim]));
        start += part.shape[dim];
    }
    return deliver(l, joined);
}

/* The coarser image has a channel for each one of the finer, and each place in a square of it. */
static bool lower_pixel_shuffle(lowering *l)
{
    bool refines = l->variant;
    int64_t side = arg_int(l, refines ? "upscale_factor" : "downscale_factor", 1);
    view x = arg_first(l);
    if (x.rank > VIEW_MAX_RANK - 2)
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
    const size_t count = arg_list_length(l, "shifts");
    const bool is_flat = count == 1 && arg_list_length(l, "dims") == 0;
    if (count == 0 || (!is_flat && arg_list_length(l, "dims") != count))
        return false;
    view x = is_flat ? reshape(l->graph, arg_first(l), TCH_INTS(-1)) : arg_first(l);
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
    return deliver(l, x);
}

const lowering_rule movement_rules[] = {
    {"clone lift_fresh_copy", shape_of_first, lower_clone, 0},
    {"contiguous reshape reshape_as flatten", NULL, lower_clone, 0},
    {"to type_as _to_copy", NULL, lower_half_cast, 0},
    {"copy", shape_overwritten, lower_copy, 0},
    {"native_dropout", shape_undropped, lower_undropped, 0},
    {"fill zero", shape_of_first, lower_fill, 0},
    {"cat concat concatenate", shape_joined, lower_cat, false},
    {"stack", shape_joined, lower_cat, true},
    {"pixel_shuffle", shape_shuffled, lower_pixel_shuffle, true},
    {"pixel_unshuffle", shape_shuffled, lower_pixel_shuffle, false},
    {"roll", shape_of_first, lower_roll, 0},
    {0},
};
