/* Operators that write to a tensor at the places that tensors of indices, or masks, give. */
#include <math.h>

#include "plan/lower/indexing.h"

typedef struct {
    const char *names;
    general_function function;
    double identity;
} scatter_reduction;

static const scatter_reduction reductions[] = {
    {"sum add mean", GENERAL_ADD, 0},
    {"prod multiply", GENERAL_MUL, 1},
    {"amax", GENERAL_MAXIMUM, -INFINITY},
    {"amin", GENERAL_MINIMUM, INFINITY},
};

static const scatter_reduction replacement = {"", GENERAL_CAST, 0};

static const scatter_reduction *reduction_of(const lowering *l)
{
    const bool adds = arg_int(l, "accumulate", false) || strstr(l->call->name, "_add") != NULL;
    const char *name = adds ? "sum" : arg_text(l, "reduce");
    for (size_t i = 0; i < COUNT_OF(reductions); i++) {
        if (is_among_words(reductions[i].names, name, strlen(name)))
            return &reductions[i];
    }
    return arg_is_given(l, "reduce") ? NULL : &replacement;
}

static view identity_of(graph *g, const scatter_reduction *reduction, tch_dtype dtype)
{
    if (!isinf(reduction->identity) || is_full_float(dtype))
        return constant_number(g, TCH_FLOAT(reduction->identity), dtype);
    const bool is_signed = dtype != TCH_BOOL && dtype != TCH_UINT8;
    const int64_t most = is_signed ? INT64_MAX >> (64 - 8 * tch_dtype_size(dtype)) : UINT8_MAX;
    return constant_number(g,
                           TCH_INT(reduction->identity > 0 ? most
                                   : is_signed             ? -most - 1
                                                           : 0),
                           dtype);
}

/* False unless the values broadcast to the places, once any extra dimensions of size 1 are gone. */
static bool expand_values(view *values, const view *places)
{
    while (values->rank > places->rank && values->shape[0] == 1)
        *values = view_select(*values, 0, 0);
    view both = *places;
    if (!broadcast(&both, values) || !ints_equal(view_shape(&both), view_shape(places)))
        return false;
    *values = view_expand_as(*values, places);
    return true;
}

/* Gives the values of a scatter the selection's shape, by the operator's own rule. */
static bool read_values(const lowering *l, const view *places, view *values)
{
    const bool is_one_value = arg_is_given(l, "value");
    *values = is_one_value ? fill_value(l, "value", places->dtype)
                           : arg_tensor(l, l->variant == BY_LIST     ? "values"
                                           : l->variant == BY_VECTOR ? "source"
                                                                     : "src");
    if (values->buffer == NULL || values->dtype != places->dtype)
        return false;
    if (is_one_value || l->variant == BY_LIST)
        return expand_values(values, places);
    *values = view_at_least_1d(*values);
    for (int d = 0; l->variant == BY_ELEMENT && d < values->rank; d++)
        values->shape[d] = min_int(values->shape[d], places->shape[d]);
    if (arg_real(l, "alpha", 1) != 1) {
        const view alpha = fill_value(l, "alpha", values->dtype);
        if (alpha.buffer == NULL)
            return false;
        *values = EVALUATE(l->graph, "mul(x, y)", *values, alpha);
    }
    return ints_equal(view_shape(values), view_shape(places));
}

static void scatter_one(const lowering *l, view table, view value, general_function combining)
{
    selection chosen;
    if (select_from(l, table, &chosen))
        add_scatter(l->graph, chosen, view_expand_as(value, &chosen.table), combining);
}

/* Divides each sum by the number of its terms. */
static view mean_of_sums(const lowering *l, view sums, bool includes_self)
{
    graph *g = l->graph;
    const view counts = filled(g, sums, integer(g, includes_self));
    scatter_one(l, counts, integer(g, 1), GENERAL_ADD);
    return EVALUATE(g,
                    is_full_float(sums.dtype) ? "div(x, max(y, 1))" : "floor_divide(x, max(y, 1))",
                    sums, counts);
}

/* A scatter in place touches only the chosen elements, so a step of a cache does not cost the
 * cache. */
static bool lower_scatter(lowering *l)
{
    graph *g = l->graph;
    const view before = arg_first(l);
    const scatter_reduction *reduction = reduction_of(l);
    const bool includes_self = arg_int(l, "include_self", true);
    const bool takes_mean = arg_is_text(l, "reduce", "mean");
    if (reduction == NULL || (reduction != &replacement && !cpu_numbers_take(before.dtype)))
        return false;
    bool is_in_place = view_equals(recorded_result(l, 0), &before) && !takes_mean;
    for (size_t i = 1; i < l->node->input_count; i++)
        is_in_place &= l->node->views[i].buffer != before.buffer;
    const view table = is_in_place ? before : graph_add_tensor(g, before, order_row_major());
    selection chosen;
    view values;
    if (!select_from(l, table, &chosen) || !read_values(l, &chosen.table, &values))
        return false;
    if (!is_in_place)
        add_copy(g, before, table);
    if (!includes_self)
        scatter_one(l, table, identity_of(g, reduction, table.dtype), GENERAL_CAST);
    chosen.how.wraps |= text_after(l->call->name, "index_fill") != NULL;
    add_scatter(g, chosen, values, reduction->function);
    return is_in_place || deliver(l, takes_mean ? mean_of_sums(l, table, includes_self) : table);
}

/* ---- By masks ---- */

/* x[:, mask] = values, where those are the same for each place that the mask chooses. */
static bool lower_put_by_mask(lowering *l)
{
    const view x = arg_first(l);
    const size_t count = arg_list_length(l, "indices");
    view mask = arg_list_item(l, "indices", count - 1), values = arg_tensor(l, "values");
    const int first = (int)min_int((int64_t)count, VIEW_MAX_RANK + 1) - 1, end = first + mask.rank;
    for (int i = 0; i < first; i++) {
        if (arg_list_item(l, "indices", (size_t)i).buffer != NULL)
            return false;
    }
    if (!is_mask(&mask) || end > x.rank || values.dtype != x.dtype || !cpu_numbers_take(x.dtype) ||
        !ints_equal(view_shape(&mask), (tch_ints){x.shape + first, (size_t)mask.rank}))
        return false;
    view rest = {.rank = x.rank - end};
    memcpy(rest.shape, x.shape + end, (size_t)rest.rank * sizeof *x.shape);
    while (mask.rank < x.rank - first)
        mask = view_unsqueeze(mask, mask.rank);
    const char *text =
        arg_int(l, "accumulate", false) ? "where(y, add(x, z), x)" : "where(y, z, x)";
    return expand_values(&values, &rest) && deliver(l, EVALUATE(l->graph, text, x, mask, values));
}

static bool shape_masked(const lowering *l, view *result)
{
    const view mask = arg_tensor(l, "mask");
    *result = arg_first(l);
    return mask.dtype == TCH_BOOL && arg_tensor(l, "source").dtype == result->dtype &&
           broadcast(result, &mask);
}

/* Each chosen place takes the element of the source that has its number among them. */
static bool lower_masked_scatter(lowering *l)
{
    graph *g = l->graph;
    view all;
    if (!shape_masked(l, &all) || !cpu_numbers_take(all.dtype))
        return false;
    const view mask = view_expand_as(arg_tensor(l, "mask"), &all);
    const view counts = running_sum(g, reshape(g, mask, TCH_INTS(-1)), 0, TCH_INT64);
    const view taken = select_along(g, reshape(g, arg_tensor(l, "source"), TCH_INTS(-1)), 0,
                                    EVALUATE(g, "max(sub(x, 1), 0)", counts));
    return deliver(
        l, EVALUATE(g, "where(y, z, x)", arg_first(l), mask, reshape(g, taken, view_shape(&all))));
}

/* ---- Classes and bags ---- */

static bool shape_one_hot(const lowering *l, view *result)
{
    *result = arg_first(l);
    if (result->dtype != TCH_INT64 || result->rank == VIEW_MAX_RANK)
        return false;
    result->shape[result->rank++] = arg_int(l, "num_classes", -1);
    return view_last_size(result) > 0;
}

static bool lower_one_hot(lowering *l)
{
    graph *g = l->graph;
    const view classes = arg_first(l);
    if (!shape_one_hot(l, &(view){0}))
        return false;
    selection chosen = {.how.element_size = sizeof(int64_t), .how.index_count = 1};
    const view made = filled(g, *recorded_result(l, 0), integer(g, 0));
    chosen.table = view_select(made, classes.rank, 0);
    chosen.indices[0] = classes;
    chosen.how.indices[0] = (cpu_index){.size = view_last_size(&made), .table_stride = 1};
    add_scatter(g, chosen, view_expand_as(integer(g, 1), &classes), GENERAL_CAST);
    return deliver(l, made);
}

enum {
    BAG_SUM,
    BAG_MEAN,
    BAG_MAX
};

static bool is_index_vector(const view *v)
{
    return v->rank == 1 && (v->dtype == TCH_INT64 || v->dtype == TCH_INT32);
}

/* The other results are only for the backward pass. */
static bool shape_bags(const lowering *l, view *result)
{
    const view indices = arg_tensor(l, "indices"), offsets = arg_tensor(l, "offsets");
    const view weights = arg_tensor(l, "per_sample_weights");
    const int64_t mode = arg_int(l, "mode", BAG_SUM);
    if (!shape_of_reals(l, result) || result->rank != 2 || !is_index_vector(&indices) ||
        !is_index_vector(&offsets) || mode < BAG_SUM || mode > BAG_MAX)
        return false;
    result->shape[0] = offsets.shape[0] - (arg_int(l, "include_last_offset", false) != 0);
    return weights.buffer == NULL || (mode == BAG_SUM && weights.dtype == result->dtype &&
                                      ints_equal(view_shape(&weights), view_shape(&indices)));
}

/* The bag of each index, counted from 1. Padding, and what precedes the first bag, is in bag 0. */
static view bag_numbers(const lowering *l, view indices, view offsets)
{
    graph *g = l->graph;
    view starts = indices;
    starts.shape[0]++;
    starts = filled(g, starts, integer(g, 0));
    scatter_along(g, starts, 0, offsets, integer(g, 1), GENERAL_ADD);
    const view bags = running_sum(g, view_narrow(starts, 0, 0, indices.shape[0]), 0, TCH_INT64);
    const int64_t padding = arg_int(l, "padding_idx", -1);
    const bool wraps = padding < 0 && arg_is_given(l, "padding_idx") && l->variant;
    return EVALUATE(g, "where(eq(y, z), 0, x)", bags, indices,
                    integer(g, wraps ? padding + arg_first(l).shape[0] : padding));
}

static bool lower_bags(lowering *l)
{
    graph *g = l->graph;
    const view indices = arg_tensor(l, "indices"), offsets = arg_tensor(l, "offsets");
    const view weights = arg_tensor(l, "per_sample_weights");
    view result;
    if (!has_one_live_result(l) || !shape_bags(l, &result) || !can_cast(result.dtype) ||
        !is_full_float(recorded_result(l, 0)->dtype) ||
        is_better_left(l, (double)indices.shape[0] * (double)result.shape[1]))
        return false;
    const int64_t mode = arg_int(l, "mode", BAG_SUM);
    const scatter_reduction *reduction = &reductions[mode == BAG_MAX ? 2 : 0];
    const view bags = bag_numbers(l, indices, offsets);
    view rows = cast(g, select_along(g, arg_first(l), 0, indices), recorded_result(l, 0)->dtype);
    if (weights.buffer != NULL)
        rows = EVALUATE(g, "mul(x, y)", rows, view_unsqueeze(weights, 1));
    view all = {.rank = 2, .shape = {offsets.shape[0] + 1, 1}};
    const view counts = filled(g, all, number_for(g, 0, rows.dtype));
    all.shape[1] = rows.shape[1];
    all = filled(g, all, identity_of(g, reduction, rows.dtype));
    scatter_along(g, all, 0, bags, rows, reduction->function);
    scatter_along(g, counts, 0, bags, number_for(g, 1, rows.dtype), GENERAL_ADD);
    static const char *const endings[] = {"x", "div(x, max(y, 1))", "where(y, x, 0)"};
    return deliver(l, view_narrow(EVALUATE(g, endings[mode], all, counts), 0, 1, result.shape[0]));
}

const lowering_rule scatter_rules[] = {
    {"index_put _unsafe_index_put _index_put_impl", shape_of_first, lower_scatter, BY_LIST},
    {"index_put _unsafe_index_put _index_put_impl", NULL, lower_put_by_mask, 0},
    {"index_copy index_add index_fill index_reduce", shape_of_first, lower_scatter, BY_VECTOR},
    {"scatter scatter_add scatter_reduce", shape_of_first, lower_scatter, BY_ELEMENT},
    {"masked_scatter", shape_masked, lower_masked_scatter, 0},
    {"one_hot", shape_one_hot, lower_one_hot, 0},
    {"_embedding_bag _embedding_bag_forward_only", shape_bags, lower_bags, false},
    {"embedding_bag", shape_bags, lower_bags, true},
    {0},
};
