/* Linear layers, and other products of matrices. */
#include "plan/lower/lower.h"

void add_conv(graph *g, cpu_conv conv, view weight, view in, view out)
{
    conv_settings settings = {.conv = conv, .weight = weight};
    ADD_NODE(g, conv_kernel, settings, 2, in, {0}, out);
}

static conv_settings linear_settings(view weight, int64_t rows, int64_t in_stride)
{
    return (conv_settings){{.window = {1, {1, rows}, {1, rows}, {1, 1}, {1, 1}, {0, 0}, {1, 1}},
                            .in_channels = weight.shape[1],
                            .out_channels = weight.shape[0],
                            .groups = 1,
                            .in_stride = in_stride,
                            .out_stride = weight.shape[0]},
                           .weight = view_unsqueeze(view_unsqueeze(weight, 2), 2),
                           .allows_int4 = true};
}

void add_linear(graph *g, view weight, view in, int64_t in_stride, view out)
{
    conv_settings layer = linear_settings(weight, view_count(&in) / weight.shape[1], in_stride);
    ADD_NODE(g, conv_kernel, layer, 2, in, {0}, out);
}

view lookup(graph *g, view table, view indices)
{
    conv_settings settings = linear_settings(table, 1, table.shape[1]);
    indices = arrange(g, cast(g, indices, TCH_INT64), order_row_major());
    view rows = view_unsqueeze(indices, indices.rank);
    rows.dtype = TCH_FLOAT32;
    rows.shape[indices.rank] = table.shape[1];
    rows = graph_add_tensor(g, rows, order_row_major());
    graph_node *n = ADD_NODE(g, lookup_kernel, settings, 1, indices, rows);
    /* A bad index is an error even if nothing reads the result. */
    if (n != NULL)
        n->has_effects = true;
    return rows;
}

/* The distance between the rows of `x`, in some order of them, or 0 if there is no one distance. */
static int64_t row_stride(view x, dim_order order)
{
    int last = x.rank - 1;
    int64_t width = x.shape[last];
    int64_t step = width;
    for (int i = 0; i < last; i++)
        step = x.shape[order.dims[i]] > 1 ? x.strides[order.dims[i]] : step;
    if (width == 1)
        x.strides[last] = 1;
    x.shape[last] = step;
    return step >= width && view_is_packed(&x, order) ? step : 0;
}

static view packed_linear(graph *g, view x, view weight)
{
    dim_order order = order_with_inner(order_of(&x), x.rank, 1U << (x.rank - 1));
    if (row_stride(x, order) == 0)
        x = arrange(g, x, order);
    view out = x;
    out.shape[x.rank - 1] = weight.shape[0];
    out = graph_add_tensor(g, out, order);
    add_linear(g, weight, x, row_stride(x, order), out);
    return out;
}

view expand_batch(view v, const view *other)
{
    view wanted = *other;
    wanted.shape[other->rank - 2] = v.shape[v.rank - 2];
    wanted.shape[other->rank - 1] = view_last_size(&v);
    return view_expand_as(v, &wanted);
}

void add_batched(graph *g, const view *views, size_t count, batch_adder *add, const void *settings)
{
    view merged[NODE_MAX_OPERANDS];
    memcpy(merged, views, count * sizeof *views);
    for (int dim = merged[0].rank - 4; dim >= 0 && merged[0].rank > 4; dim--)
        views_merge(merged, count, dim);
    if (merged[0].rank > 4) {
        const int64_t most_steps = 1 << 16;
        if (count_in(merged, last_dims(merged[0].rank - 4, merged[0].rank - 4)) > most_steps)
            scope_fail(g->scope, TCH_ERR_UNSUPPORTED,
                       "a batch has too many dimensions that cannot merge");
        for (int64_t index = 0; index < merged[0].shape[0] && scope_ok(g->scope); index++) {
            view slices[NODE_MAX_OPERANDS];
            for (size_t i = 0; i < count; i++)
                slices[i] = view_select(merged[i], 0, index);
            add_batched(g, slices, count, add, settings);
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        while (merged[i].rank < 4)
            merged[i] = view_unsqueeze(merged[i], 0);
    }
    add(g, merged, settings);
}

static void add_matmul(graph *g, const view *v, const void *settings)
{
    (void)settings;
    cpu_matmul matmul = {{v[2].shape[0], v[2].shape[1]},
                         v[0].shape[2],
                         v[0].shape[3],
                         v[1].shape[3],
                         strides_of(&v[0]),
                         strides_of(&v[1]),
                         strides_of(&v[2])};
    matmul.out.column = 1;
    ADD_NODE(g, matmul_kernel, matmul, 2, v[0], v[1], v[2]);
}

/* Both operands have at least two dimensions. */
static view multiply(graph *g, view left, view right)
{
    view out = left.rank >= right.rank ? left : right;
    const view *other = left.rank >= right.rank ? &right : &left;
    for (int d = 0; d < other->rank - 2; d++) {
        int64_t *size = &out.shape[out.rank - other->rank + d];
        *size = max_int(*size, other->shape[d]);
    }
    out.shape[out.rank - 2] = left.shape[left.rank - 2];
    out.shape[out.rank - 1] = view_last_size(&right);
    out = graph_add_tensor(g, out, order_row_major());
    add_batched(g, (view[]){expand_batch(left, &out), expand_batch(right, &out), out}, 3,
                add_matmul, NULL);
    return out;
}

view linear(graph *g, view x, view weight, view bias)
{
    if (x.rank == 1)
        return view_select(linear(g, view_unsqueeze(x, 0), weight, bias), 0, 0);
    view product;
    if (view_is_constant(&weight)) {
        product = packed_linear(g, x, weight);
    } else {
        /* All rows as one matrix, where they lie so. */
        view rows = x;
        while (rows.rank > 2 && views_merge(&rows, 1, rows.rank - 3)) {
        }
        product = multiply(g, rows, view_transpose(weight, 0, 1));
        x.shape[x.rank - 1] = weight.shape[0];
        x.buffer = product.buffer;
        product = view_packed(x, order_row_major());
    }
    return bias.buffer != NULL ? combine(g, CPU_ADD, product, bias) : product;
}

static bool lower_linear(lowering *l)
{
    view weight = arg_tensor(l, "weight");
    return weight.rank == 2 &&
           deliver(l, linear(l->graph, arg_first(l), weight, arg_tensor(l, "bias")));
}

view matmul(graph *g, view left, view right)
{
    if (right.rank == 1) {
        view column = matmul(g, left, view_unsqueeze(right, 1));
        return view_select(column, column.rank - 1, 0);
    }
    if (right.rank == 2)
        return linear(g, left, view_transpose(right, 0, 1), (view){0});
    if (left.rank > 1)
        return multiply(g, left, right);
    view row = multiply(g, view_unsqueeze(left, 0), right);
    return view_select(row, row.rank - 2, 0);
}

/* The factors are the parameters from `variant` on. */
static view factor(const lowering *l, int index)
{
    return arg_tensor(l, l->call->arguments[l->variant + index].name);
}

static view product_of_arguments(const lowering *l)
{
    return matmul(l->graph, factor(l, 0), factor(l, 1));
}

static bool shape_of_product(view left, view right, view *result)
{
    if (left.rank == 0 || right.rank == 0 || left.dtype != right.dtype ||
        !cpu_numbers_take(left.dtype) || left.dtype == TCH_BOOL ||
        view_last_size(&left) != right.shape[max_int(right.rank - 2, 0)])
        return false;
    view right_batch = right;
    right_batch.rank = (int)max_int(right.rank - 2, 0);
    *result = left;
    result->rank = (int)max_int(left.rank - 2, 0);
    if (!broadcast(result, &right_batch))
        return false;
    if (left.rank > 1)
        result->shape[result->rank++] = left.shape[left.rank - 2];
    if (right.rank > 1)
        result->shape[result->rank++] = view_last_size(&right);
    return true;
}

/* Whether a term, which may be absent, can be added without widening the result. */
static bool can_add(const view *result, view term)
{
    view sum = *result;
    return term.buffer == NULL || (term.dtype == result->dtype && broadcast(&sum, &term) &&
                                   ints_equal(view_shape(&sum), view_shape(result)));
}

static bool shape_linear(const lowering *l, view *result)
{
    view weight = arg_tensor(l, "weight");
    return weight.rank == 2 && weight.dtype == TCH_FLOAT32 &&
           shape_of_product(arg_first(l), view_transpose(weight, 0, 1), result) &&
           can_add(result, arg_tensor(l, "bias"));
}

static bool shape_matmul(const lowering *l, view *result)
{
    return shape_of_product(factor(l, 0), factor(l, 1), result) &&
           (l->variant == 0 || can_add(result, arg_first(l)));
}

static bool lower_matmul(lowering *l)
{
    return deliver(l, product_of_arguments(l));
}

/* Other dtypes than float32 make every term of every sum. */
static bool lower_general_product(lowering *l)
{
    graph *g = l->graph;
    view left = factor(l, 0), right = factor(l, 1);
    const view *result = recorded_result(l, 0);
    if (left.dtype == TCH_FLOAT32 || !shape_matmul(l, &(view){0}) ||
        is_better_left(l, (double)view_count(result) * (double)view_last_size(&left)))
        return false;
    left = left.rank > 1 ? left : view_unsqueeze(left, 0);
    right = right.rank > 1 ? right : view_unsqueeze(right, 1);
    view sums = EVALUATE(g, "mul(x, y)", view_unsqueeze(left, left.rank),
                         view_unsqueeze(right, right.rank - 2));
    sums = reshape(g, reduce(g, SCAN_SUM, sums, 1U << (sums.rank - 2), NULL), view_shape(result));
    const char *const names[] = {"alpha", "beta"};
    view terms[] = {sums, arg_first(l)};
    for (int i = 0; l->variant > 0 && i < 2; i++) {
        const view by =
            arg_is_given(l, names[i]) ? fill_value(l, names[i], sums.dtype) : integer(g, 1);
        if (by.buffer == NULL)
            return false;
        terms[i] = arg_real(l, names[i], 1) != 0 ? EVALUATE(g, "mul(x, y)", terms[i], by)
                                                 : view_expand_as(by, result);
    }
    return deliver(l, l->variant > 0 ? EVALUATE(g, "add(x, y)", terms[0], terms[1]) : sums);
}

static bool shape_outer(const lowering *l, view *result)
{
    const view left = factor(l, 0), right = factor(l, 1);
    *result = (view){.dtype = promote(left.dtype, right.dtype),
                     .rank = 2,
                     .shape = {left.shape[0], right.shape[0]}};
    return left.rank == 1 && right.rank == 1 && can_cast(left.dtype) && can_cast(right.dtype);
}

static bool lower_outer(lowering *l)
{
    graph *g = l->graph;
    const tch_dtype dtype = recorded_result(l, 0)->dtype;
    return shape_outer(l, &(view){0}) &&
           deliver(l, EVALUATE(g, "mul(x, y)", view_unsqueeze(cast(g, factor(l, 0), dtype), 1),
                               cast(g, factor(l, 1), dtype)));
}

static bool lower_addmm(lowering *l)
{
    graph *g = l->graph;
    view sum = scaled(g, product_of_arguments(l), arg_real(l, "alpha", 1));
    double beta = arg_real(l, "beta", 1);
    return deliver(l, beta != 0 ? combine(g, CPU_ADD, sum, scaled(g, arg_first(l), beta)) : sum);
}

const lowering_rule product_rules[] = {
    {"linear", shape_linear, lower_linear, 0},
    {"matmul mm bmm mv dot", shape_matmul, lower_matmul, 0},
    {"addmm baddbmm addmv", shape_matmul, lower_addmm, 1},
    {0},
};

const lowering_rule general_product_rules[] = {
    {"matmul mm bmm mv dot", NULL, lower_general_product, 0},
    {"addmm baddbmm addmv", NULL, lower_general_product, 1},
    {"outer", shape_outer, lower_outer, 0},
    {0},
};
