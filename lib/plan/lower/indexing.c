/* Operators that read or write a tensor at the places that tensors of indices give. */
#include "cpu/indexing.h"

#include "plan/lower/lower.h"

typedef enum {
    BY_LIST,   /* `index`: a tensor of indices, or none, for each of the first dimensions */
    BY_VECTOR, /* `index_select`: one vector of them, for "dim" */
    BY_ROW,    /* `embedding`: a tensor of them, for the first dimension */
    BY_ELEMENT /* `gather`: one for each element, for "dim" */
} addressing;

/* The chosen elements of a table. Each view has their shape. */
typedef struct {
    view table; /* with stride 0 where the indices lead */
    view indices[CPU_MAX_INDICES];
    cpu_indexing how;
} selection;

static bool add_index(selection *chosen, const view *table, int dim, view index)
{
    int k = chosen->how.index_count++;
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

static bool select_from(const lowering *l, const view *table, selection *chosen)
{
    *chosen = (selection){
        .how = {.element_size = (int)tch_dtype_size(table->dtype), .wraps = l->variant == BY_LIST}};
    view indices[VIEW_MAX_RANK] = {0};
    if (l->variant == BY_LIST || l->variant == BY_ROW) {
        size_t count = arg_list_length(l, "indices");
        for (size_t i = 0; i < count && i < VIEW_MAX_RANK; i++)
            indices[i] = arg_list_item(l, "indices", i);
        return count <= (size_t)table->rank && (l->variant == BY_LIST || table->rank == 2) &&
               select_by_dims(chosen, table, indices);
    }
    int dim = arg_dim(l, "dim", 0, table->rank);
    view index = arg_tensor(l, "index");
    if (dim < 0 || index.buffer == NULL)
        return false;
    indices[dim] = view_at_least_1d(index);
    return l->variant == BY_ELEMENT ? select_by_element(chosen, table, dim, index)
                                    : index.rank <= 1 && select_by_dims(chosen, table, indices);
}

/* `values` has the selection's shape. */
static void add_indexing(graph *g, const node_kernel *kernel, selection *chosen, view values)
{
    cpu_indexing *how = &chosen->how;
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

static bool shape_gathered(const lowering *l, view *result)
{
    selection chosen;
    view table = arg_first(l);
    bool fits = select_from(l, &table, &chosen);
    *result = chosen.table;
    return fits;
}

static bool lower_gather(lowering *l)
{
    selection chosen;
    view table = arg_first(l);
    if (!select_from(l, &table, &chosen))
        return false;
    bool is_quantizing = l->graph->precision == TCH_INT8 || l->graph->precision == TCH_INT4;
    bool is_narrow = table.dtype == TCH_BFLOAT16 || table.dtype == TCH_FLOAT16 ||
                     table.buffer->quantization != NULL;
    if (l->variant == BY_ROW && view_is_constant(&table) &&
        recorded_result(l, 0)->dtype == TCH_FLOAT32 && (is_narrow || is_quantizing))
        return deliver(l, lookup(l->graph, table, arg_tensor(l, "indices")));
    view result = graph_add_tensor(l->graph, chosen.table, order_row_major());
    add_indexing(l->graph, &gather_kernel, &chosen, result);
    return deliver(l, result);
}

/* Gives the values of a scatter the selection's shape, by the operator's own rule. */
static bool read_values(const lowering *l, const view *places, view *values)
{
    *values = arg_tensor(l, l->variant == BY_LIST     ? "values"
                            : l->variant == BY_VECTOR ? "source"
                                                      : "src");
    if (values->buffer == NULL || values->dtype != places->dtype)
        return false;
    view wanted = *places;
    if (l->variant == BY_LIST && broadcast(&wanted, values) &&
        ints_equal(view_shape(&wanted), view_shape(places)))
        *values = view_expand_as(*values, places);
    for (int d = 0; l->variant == BY_ELEMENT && d < values->rank; d++)
        values->shape[d] = min_int(values->shape[d], places->shape[d]);
    return ints_equal(view_shape(values), view_shape(places));
}

/* A scatter in place touches only the chosen elements, so a step of a cache does not cost the
 * cache. */
static bool lower_scatter(lowering *l)
{
    graph *g = l->graph;
    view before = arg_first(l), values;
    bool is_in_place = view_equals(recorded_result(l, 0), &before);
    for (size_t i = 1; is_in_place && i < l->node->input_count; i++) {
        if (l->node->views[i].buffer == before.buffer)
            return false;
    }
    view table = is_in_place ? before : graph_add_tensor(g, before, order_row_major());
    selection chosen;
    if (arg_int(l, "accumulate", false) || arg_is_given(l, "reduce") ||
        !select_from(l, &table, &chosen) || !read_values(l, &chosen.table, &values))
        return false;
    if (!is_in_place)
        add_copy(g, before, table);
    add_indexing(g, &scatter_kernel, &chosen, values);
    return is_in_place || deliver(l, table);
}

const lowering_rule indexing_rules[] = {
    {"index _unsafe_index", shape_gathered, lower_gather, BY_LIST},
    {"index_select", shape_gathered, lower_gather, BY_VECTOR},
    {"embedding", shape_gathered, lower_gather, BY_ROW},
    {"gather", shape_gathered, lower_gather, BY_ELEMENT},
    {"index_put _unsafe_index_put", shape_of_first, lower_scatter, BY_LIST},
    {"index_copy", shape_of_first, lower_scatter, BY_VECTOR},
    {"scatter", shape_of_first, lower_scatter, BY_ELEMENT},
    {"scatter_add index_add index_fill masked_scatter slice_scatter select_scatter", shape_of_first,
     NULL, 0},
    {0},
};
