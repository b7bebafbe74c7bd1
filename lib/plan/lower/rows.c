/* Sums, softmax and the norms, in float32. */
#include <float.h>

#include "cpu/rows.h"
#include "plan/lower/lower.h"

int64_t count_in(const view *v, unsigned dims)
{
    int64_t count = 1;
    for (int d = 0; d < v->rank; d++)
        count *= dims >> d & 1 ? v->shape[d] : 1;
    return count;
}

/* False unless the dimensions lie side by side in memory. */
static bool split_around(const view *x, dim_order order, unsigned dims, cpu_sum *sum)
{
    *sum = (cpu_sum){1, 1, 1, 1};
    for (int i = 0; i < x->rank; i++) {
        int64_t size = x->shape[order.dims[i]];
        bool is_summed = dims >> order.dims[i] & 1;
        if (is_summed && size > 1 && sum->inner > 1)
            return false;
        *(is_summed ? &sum->summed : sum->summed > 1 ? &sum->inner : &sum->outer) *= size;
    }
    return true;
}

static view reduce_floats(graph *g, const node_kernel *kernel, view x, unsigned dims, float scale)
{
    dim_order order = order_of(&x);
    cpu_sum sum;
    while (!split_around(&x, order, dims, &sum))
        order = order_with_inner(order, x.rank, dims);
    sum.scale = scale;
    view out = x;
    for (int d = 0; d < x.rank; d++)
        out.shape[d] = dims >> d & 1 ? 1 : x.shape[d];
    x = arrange(g, x, order);
    out = graph_add_tensor(g, out, order);
    ADD_NODE(g, *kernel, sum, 1, x, out);
    return out;
}

view sum_over(graph *g, view x, unsigned dims, bool takes_mean)
{
    return reduce_floats(g, &sum_kernel, x, dims, takes_mean ? 1 / (float)count_in(&x, dims) : 1);
}

view extreme_over(graph *g, view x, unsigned dims, bool is_largest)
{
    return reduce_floats(g, &extreme_kernel, x, dims, is_largest ? 1 : -1);
}

static bool shape_softmax(const lowering *l, view *result)
{
    return shape_of_floats(l, result) && arg_dim(l, "dim", 0, result->rank) >= 0;
}

/* Whether each tensor after the first is absent, or float32 of this shape. */
static bool others_have_shape(const lowering *l, tch_ints shape)
{
    for (const view *v = l->node->views + 1; v != l->node->views + l->node->input_count; v++) {
        if (v->buffer != NULL && (v->dtype != TCH_FLOAT32 || !ints_equal(view_shape(v), shape)))
            return false;
    }
    return true;
}

static bool shape_layer_norm(const lowering *l, view *result)
{
    size_t dims = arg_list_length(l, "normalized_shape");
    if (!shape_of_floats(l, result) || dims == 0 || dims > (size_t)result->rank)
        return false;
    tch_ints normalized = {result->shape + result->rank - dims, dims};
    for (size_t i = 0; i < dims; i++) {
        if (arg_int_at(l, "normalized_shape", i, 0) != normalized.data[i])
            return false;
    }
    return others_have_shape(l, normalized);
}

/* After the result come the mean and the reciprocal deviation. */
static bool shape_native_layer_norm(const lowering *l, view *results)
{
    if (!shape_layer_norm(l, results))
        return false;
    results[1] = results[0];
    for (size_t i = 1; i <= arg_list_length(l, "normalized_shape"); i++)
        results[1].shape[results->rank - (int)i] = 1;
    results[2] = results[1];
    return true;
}

static int64_t group_count(const lowering *l, const view *x)
{
    return arg_int(l, "num_groups", arg_int(l, "group", x->shape[1]));
}

static bool has_channels(const lowering *l, view *result)
{
    return shape_of_floats(l, result) && result->rank >= 2 && group_count(l, result) > 0 &&
           result->shape[1] % group_count(l, result) == 0 &&
           others_have_shape(l, (tch_ints){result->shape + 1, 1});
}

static bool shape_native_group_norm(const lowering *l, view *results)
{
    if (!has_channels(l, results))
        return false;
    results[1] = results[2] = (view){
        .dtype = TCH_FLOAT32, .rank = 2, .shape = {results->shape[0], group_count(l, results)}};
    return arg_int(l, "N", 0) == results->shape[0] && arg_int(l, "C", 0) == results->shape[1] &&
           arg_int(l, "HxW", 0) == count_in(results, last_dims(results->rank, results->rank - 2));
}

/* `variant` says that it normalizes by the input's own statistics, which takes several elements. */
static bool shape_channel_norm(const lowering *l, view *result)
{
    return has_channels(l, result) && !arg_int(l, "training", false) &&
           (l->variant ? arg_is_given(l, "num_groups") ||
                             view_count(result) > result->shape[0] * result->shape[1]
                       : arg_is_given(l, "running_mean") && arg_is_given(l, "running_var"));
}

static bool lower_softmax(lowering *l)
{
    graph *g = l->graph;
    view x = arg_first(l);
    if (x.dtype != TCH_FLOAT32 || x.rank == 0)
        return false;
    int dim = wrap_dim(arg_int(l, "dim", 0), x.rank);
    x = arrange_inner(g, x, 1U << dim);
    view out = graph_add_tensor(g, x, order_of(&x));
    cpu_softmax softmax = {view_count(&x) / x.shape[dim], x.shape[dim], l->variant};
    ADD_NODE(g, softmax_kernel, softmax, 1, x, out);
    return deliver(l, out);
}

view layer_norm(graph *g, view x, int dims, view scale, view shift, float epsilon, bool centers)
{
    x = arrange_inner(g, x, last_dims(x.rank, dims));
    scale = arrange(g, scale, order_row_major());
    shift = arrange(g, shift, order_row_major());
    view out = graph_add_tensor(g, x, order_of(&x));
    int64_t width = count_in(&x, last_dims(x.rank, dims));
    cpu_norm norm = {view_count(&x) / width, width, epsilon, centers};
    ADD_NODE(g, norm_kernel, norm, 3, x, scale, shift, out);
    return out;
}

static bool lower_layer_norm(lowering *l)
{
    const view x = arg_first(l);
    const int dims = (int)arg_list_length(l, "normalized_shape");
    return deliver(l, layer_norm(l->graph, x, dims, arg_tensor(l, "weight"), arg_tensor(l, "bias"),
                                 (float)arg_real(l, "eps", FLT_EPSILON), l->variant)) &&
           deliver_moments(l, x, last_dims(x.rank, dims));
}

static view scale_channels(graph *g, view x, view scale, view shift)
{
    if (scale.buffer != NULL)
        x = combine(g, CPU_MUL, x, per_channel(scale, x.rank));
    return shift.buffer != NULL ? combine(g, CPU_ADD, x, per_channel(shift, x.rank)) : x;
}

static bool lower_group_norm(lowering *l)
{
    graph *g = l->graph;
    if (arg_is_given(l, "running_mean"))
        return false;
    view x = arrange(g, arg_first(l), order_row_major());
    view groups = view_unflatten(x, 1, group_count(l, &x));
    x.buffer = layer_norm(g, groups, groups.rank - 2, (view){0}, (view){0},
                          (float)arg_real(l, "eps", 0), true)
                   .buffer;
    x.offset = 0;
    return deliver(l, scale_channels(g, x, arg_tensor(l, "weight"), arg_tensor(l, "bias"))) &&
           deliver_moments(l, groups, last_dims(groups.rank, groups.rank - 2));
}

/* One float for each channel, or NULL if the argument is absent. */
static const float *channel_floats(const lowering *l, const char *name)
{
    view v = arg_tensor(l, name);
    return graph_floats(l->graph, &v);
}

/* A batch norm with its running statistics. pass_fuse folds the result into the layer before. */
static bool lower_batch_norm(lowering *l)
{
    graph *g = l->graph;
    view x = arg_first(l);
    if (arg_int(l, "training", false) || !has_one_live_result(l))
        return false;
    for (size_t i = 1; i < l->node->input_count; i++) {
        const view *v = &l->node->views[i];
        if (v->buffer != NULL && (!view_is_constant(v) || view_count(v) != x.shape[1]))
            return false;
    }
    const float *mean = channel_floats(l, "running_mean"),
                *variance = channel_floats(l, "running_var");
    const float *weight = channel_floats(l, "weight"), *bias = channel_floats(l, "bias");
    view vector = {.dtype = TCH_FLOAT32, .rank = 1, .shape = {x.shape[1]}};
    void *scales = NULL, *shifts = NULL;
    view scale = constant_new(g, vector, &scales), shift = constant_new(g, vector, &shifts);
    if (mean == NULL || variance == NULL || shifts == NULL)
        return false;
    double epsilon = arg_real(l, "eps", 0);
    for (int64_t c = 0; c < x.shape[1]; c++) {
        double factor = (weight != NULL ? weight[c] : 1) / sqrt(variance[c] + epsilon);
        ((float *)scales)[c] = (float)factor;
        ((float *)shifts)[c] = (float)((bias != NULL ? bias[c] : 0) - mean[c] * factor);
    }
    return deliver(l, scale_channels(g, x, scale, shift));
}

const lowering_rule row_rules[] = {
    {"softmax _softmax", shape_softmax, lower_softmax, false},
    {"log_softmax _log_softmax", shape_softmax, lower_softmax, true},
    {"layer_norm", shape_layer_norm, lower_layer_norm, true},
    {"native_layer_norm", shape_native_layer_norm, lower_layer_norm, true},
    {"native_group_norm", shape_native_group_norm, lower_group_norm, true},
    {"rms_norm", shape_layer_norm, lower_layer_norm, false},
    {"group_norm instance_norm", shape_channel_norm, lower_group_norm, true},
    {"batch_norm native_batch_norm _native_batch_norm_legit_no_training", shape_channel_norm,
     lower_batch_norm, false},
    {0},
};
