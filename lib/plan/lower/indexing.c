/* Operators that read a tensor at the places that tensors of indices give. */
#include "plan/lower/indexing.h"

static bool add_index(selection *chosen, const view *table, int dim, view index)
{
    int k = chosen->how.index_count++;
    chosen->how.element_size = (int)tch_dtype_size(table->dtype);
    if (k == CPU_MAX_INDICES || (index.dtype != TCH_INT64 && index.dtype != TCH_INT32))
        return false;
    chosen->indices[k] = index;
    chosen->how.indices[k] =
        (cpu_index){.size = table->shape[dim], .table_stride = table->strides[dim]};
    return true;
}

/* As NumPy does: the indices' common shape takes the place of their dimensions if those are
 * adjacent, and otherwise comes first. */
static bool select_by_dims(selection *chosen, const view *table, const view *indices)
{
    view common = {0};
    int first = -1, last = -1;
    for (int d = 0; d < table->rank; d++) {
        if (indices[d].buffer == NULL)
            continue;
        if (!broadcast(&common, &indices[d]) || !add_index(chosen, table, d, indices[d]))
            return false;
        first = first < 0 ? d : first;
        last = d;
    }
    const int count = chosen->how.index_count, place = last - first + 1 == count ? first : 0;
    if (count == 0 || table->rank - count + common.rank > VIEW_MAX_RANK)
        return false;
    view *all = &chosen->table;
    *all = *table;
    for (int d = last; d >= first; d--)
        *all = indices[d].buffer != NULL ? view_select(*all, d, 0) : *all;
    for (int d = 0; d < common.rank; d++) {
        *all = view_unsqueeze(*all, place + d);
        all->shape[place + d] = common.shape[d];
    }
    for (view *index = chosen->indices; index != chosen->indices + count; index++) {
        for (int d = place + common.rank; d < all->rank; d++)
            *index = view_unsqueeze(*index, index->rank);
    }
    return true;
}

static bool select_by_element(selection *chosen, const view *table, int dim, view index)
{
    chosen->table = *table;
    chosen->table.strides[dim] = 0;
    for (int d = 0; d < table->rank && index.rank == table->rank; d++) {
        if (d != dim && index.shape[d] > table->shape[d])
            return false;
        chosen->table.shape[d] = index.shape[d];
    }
    return index.rank == table->rank && add_index(chosen, table, dim, index);
}

/* Where a constant is not 0, as a constant matrix with a row for each such element. Only a constant
 * has this shape before a run. Absent if it is none. */
static view find_nonzero(graph *g, view x)
{
    if (!view_is_constant(&x) || !cpu_numbers_take(x.dtype))
        return (view){0};
    void *elements = NULL, *data = NULL;
    constant_copy(g, x, &elements);
    view found = {.dtype = TCH_INT64, .rank = 2, .shape = {0, x.rank}};
    for (int pass = 0; pass < 2 && scope_ok(g->scope); pass++) {
        int64_t *row = data;
        numbers_piece piece;
        for (int64_t i = 0, count = view_count(&x); i < count; i++) {
            if (i % NUMBERS_PIECE == 0)
                cpu_numbers_load(x.dtype, elements, i, 1, true, &piece,
                                 min_int(NUMBERS_PIECE, count - i));
            if (piece.reals[i % NUMBERS_PIECE] == 0)
                continue;
            found.shape[0] += pass == 0;
            for (int64_t d = x.rank - 1, rest = i; row != NULL && d >= 0; rest /= x.shape[d--])
                row[d] = rest % x.shape[d];
            row = row != NULL ? row + x.rank : NULL;
        }
        found = pass == 0 ? constant_new(g, found, &data) : found;
    }
    return scope_ok(g->scope) ? found : (view){0};
}

/* A mask stands for a vector of indices in each of its dimensions. */
static bool place_mask(graph *g, view mask, const view *table, int dim, view *indices)
{
    if (mask.rank == 0 || dim + mask.rank > table->rank ||
        !ints_equal(view_shape(&mask), (tch_ints){table->shape + dim, (size_t)mask.rank}))
        return false;
    const view found = find_nonzero(g, mask);
    for (int d = 0; found.buffer != NULL && d < mask.rank; d++)
        indices[dim + d] = view_select(found, 1, d);
    return found.buffer != NULL;
}

static bool select_by_list(const lowering *l, const view *table, selection *chosen)
{
    view indices[VIEW_MAX_RANK] = {0};
    int dim = 0;
    for (size_t i = 0; i < arg_list_length(l, "indices"); i++) {
        const view index = arg_list_item(l, "indices", i);
        const bool is_masked = l->variant == BY_LIST && is_mask(&index);
        if (dim == table->rank || (is_masked && !place_mask(l->graph, index, table, dim, indices)))
            return false;
        indices[dim] = is_masked ? indices[dim] : index;
        dim += is_masked ? index.rank : 1;
    }
    return select_by_dims(chosen, table, indices);
}

bool select_from(const lowering *l, view table, selection *chosen)
{
    *chosen = (selection){.how.wraps = l->variant == BY_LIST};
    if (l->variant == BY_LIST || l->variant == BY_ROW)
        return (l->variant == BY_LIST || table.rank == 2) && select_by_list(l, &table, chosen) &&
               has_modest_size(&chosen->table);
    table = view_at_least_1d(table);
    const int dim = arg_dim(l, "dim", 0, table.rank);
    const view index = view_at_least_1d(arg_tensor(l, "index"));
    if (dim < 0 || index.buffer == NULL)
        return false;
    view indices[VIEW_MAX_RANK] = {0};
    indices[dim] = index;
    return l->variant == BY_ELEMENT ? select_by_element(chosen, &table, dim, index)
                                    : index.rank == 1 && select_by_dims(chosen, &table, indices) &&
                                          has_modest_size(&chosen->table);
}

/* `values` has the selection's shape. */
static void add_indexing(graph *g, const node_kernel *kernel, selection *chosen, view values)
{
    cpu_indexing *how = &chosen->how;
    if (view_count(&values) == 0)
        return;
    size_t count = (size_t)how->index_count + 2;
    view views[CPU_MAX_INDICES + 2];
    views[0] = kernel == &gather_kernel ? chosen->table : values;
    views[count - 1] = kernel == &gather_kernel ? values : chosen->table;
    for (int k = 0; k < how->index_count; k++) {
        views[1 + k] = view_expand_as(cast(g, chosen->indices[k], TCH_INT64), &values);
        memcpy(how->indices[k].strides, view_at_least_1d(views[1 + k]).strides, sizeof how->shape);
    }
    values = view_at_least_1d(values);
    how->rank = values.rank;
    memcpy(how->shape, values.shape, sizeof how->shape);
    memcpy(how->value_strides, values.strides, sizeof how->shape);
    memcpy(how->table_strides, view_at_least_1d(chosen->table).strides, sizeof how->shape);
    graph_node *n = graph_add_node(g, kernel, views, count - 1, count, how, sizeof *how);
    /* A bad index is an error even if nothing reads the result. */
    if (n != NULL)
        n->has_effects = true;
}

void add_scatter(graph *g, selection chosen, view values, general_function combining)
{
    chosen.how.combined_dtype = combining != GENERAL_CAST ? values.dtype : TCH_DTYPE_DEFAULT;
    chosen.how.combining = combining;
    add_indexing(g, &scatter_kernel, &chosen, values);
}

static view add_gather(graph *g, selection chosen)
{
    const view result = graph_add_tensor(g, chosen.table, order_row_major());
    add_indexing(g, &gather_kernel, &chosen, result);
    return result;
}

static selection selection_along(view table, int dim, view index)
{
    selection chosen = {0};
    view indices[VIEW_MAX_RANK] = {0};
    indices[dim] = index;
    select_by_dims(&chosen, &table, indices);
    return chosen;
}

view select_along(graph *g, view table, int dim, view indices)
{
    return add_gather(g, selection_along(table, dim, indices));
}

view gather_along(graph *g, view table, int dim, view indices)
{
    selection chosen = {0};
    select_by_element(&chosen, &table, dim, indices);
    return add_gather(g, chosen);
}

void scatter_along(graph *g, view table, int dim, view indices, view values,
                   general_function combining)
{
    const selection chosen = selection_along(table, dim, indices);
    add_scatter(g, chosen, view_expand_as(values, &chosen.table), combining);
}

static bool shape_gathered(const lowering *l, view *result)
{
    selection chosen;
    const view table = arg_first(l);
    const bool fits = select_from(l, table, &chosen);
    *result = chosen.table;
    /* select_from() takes a tensor with no dimensions for a vector. */
    if (l->variant == BY_ELEMENT)
        result->rank = arg_tensor(l, "index").rank;
    else if (table.rank == 0 && view_count(result) == 1)
        result->rank = 0;
    return fits;
}

static bool lower_gather(lowering *l)
{
    selection chosen;
    view table = arg_first(l);
    if (!select_from(l, table, &chosen))
        return false;
    bool is_quantizing = l->graph->precision == TCH_INT8 || l->graph->precision == TCH_INT4;
    bool is_narrow = table.dtype == TCH_BFLOAT16 || table.dtype == TCH_FLOAT16 ||
                     table.buffer->quantization != NULL;
    if (l->variant == BY_ROW && view_is_constant(&table) &&
        recorded_result(l, 0)->dtype == TCH_FLOAT32 && (is_narrow || is_quantizing))
        return deliver(l, lookup(l->graph, table, arg_tensor(l, "indices")));
    return deliver(l, add_gather(l->graph, chosen));
}

/* The two operands of take_along_dim broadcast, but for one dimension. Returns that, or -1. */
static int read_taken(const lowering *l, view *table, view *indices)
{
    *table = arg_first(l);
    *indices = arg_tensor(l, "indices");
    if (!arg_is_given(l, "dim")) {
        *table = (view){.dtype = table->dtype, .rank = 1, .shape = {view_count(table)}};
        *indices = (view){.dtype = indices->dtype, .rank = 1, .shape = {view_count(indices)}};
    }
    const int dim = arg_dim(l, "dim", 0, table->rank);
    if (dim < 0 || indices->rank != table->rank || indices->dtype != TCH_INT64)
        return -1;
    view both = *table;
    both.shape[dim] = indices->shape[dim];
    if (!broadcast(&both, indices) || !has_modest_size(&both))
        return -1;
    *indices = view_expand_as(*indices, &both);
    both.shape[dim] = table->shape[dim];
    *table = view_expand_as(*table, &both);
    return dim;
}

static bool shape_taken(const lowering *l, view *result)
{
    view table;
    const bool fits = read_taken(l, &table, result) >= 0;
    result->dtype = table.dtype;
    return fits;
}

static bool lower_taken(lowering *l)
{
    view table, indices;
    const int dim = read_taken(l, &table, &indices);
    if (dim < 0)
        return false;
    if (!arg_is_given(l, "dim")) {
        table = reshape(l->graph, arg_first(l), TCH_INTS(-1));
        indices = reshape(l->graph, arg_tensor(l, "indices"), TCH_INTS(-1));
    }
    selection chosen = {.how.wraps = arg_is_given(l, "dim")};
    return select_by_element(&chosen, &table, dim, indices) &&
           deliver(l, add_gather(l->graph, chosen));
}

/* ---- Results whose size follows from the elements of a constant ---- */

static bool shape_nonzero(const lowering *l, view *result)
{
    *result = find_nonzero(l->graph, arg_first(l));
    return result->buffer != NULL;
}

static bool lower_nonzero(lowering *l)
{
    view found;
    return shape_nonzero(l, &found) && deliver(l, found);
}

static bool select_by_mask(const lowering *l, selection *chosen)
{
    view both = view_at_least_1d(arg_first(l)), indices[VIEW_MAX_RANK] = {0};
    const view mask = arg_tensor(l, "mask");
    *chosen = (selection){0};
    if (mask.dtype != TCH_BOOL || !broadcast(&both, &mask) || !has_modest_size(&both))
        return false;
    const view table = view_expand_as(arg_first(l), &both);
    return place_mask(l->graph, view_expand_as(mask, &both), &table, 0, indices) &&
           select_by_dims(chosen, &table, indices);
}

static bool shape_masked(const lowering *l, view *result)
{
    selection chosen;
    const bool fits = select_by_mask(l, &chosen);
    *result = chosen.table;
    return fits;
}

static bool lower_masked(lowering *l)
{
    selection chosen;
    return select_by_mask(l, &chosen) && deliver(l, add_gather(l->graph, chosen));
}

const lowering_rule indexing_rules[] = {
    {"index _unsafe_index", shape_gathered, lower_gather, BY_LIST},
    {"index_select", shape_gathered, lower_gather, BY_VECTOR},
    {"embedding", shape_gathered, lower_gather, BY_ROW},
    {"gather", shape_gathered, lower_gather, BY_ELEMENT},
    {"take_along_dim", shape_taken, lower_taken, 0},
    {"nonzero", shape_nonzero, lower_nonzero, 0},
    {"masked_select", shape_masked, lower_masked, 0},
    {0},
};
