/* Convolutions and pooling in one and two dimensions, with the channels last. */
#include "cpu/pool.h"
#include "plan/lower/lower.h"

static const dim_order channels_last = {{0, 2, 3, 1}};

/* As [batch, channels, height, width], where `dims` of the last two are there. */
static view as_image(view v, int dims)
{
    if (v.rank == dims + 1)
        v = view_unsqueeze(v, 0);
    return dims == 1 ? view_unsqueeze(v, 2) : v;
}

static bool deliver_image(const lowering *l, view image, int dims)
{
    if (dims == 1)
        image = view_select(image, 2, 0);
    return deliver(l, recorded_result(l, 0)->rank == dims + 1 ? view_select(image, 0, 0) : image);
}

/* An argument's item for the height (0) or the width (1). */
static int64_t arg_for_axis(const lowering *l, const char *name, int axis, int dims, int64_t absent)
{
    return axis < 2 - dims ? absent : arg_int_at(l, name, (size_t)(axis - (2 - dims)), absent);
}

static cpu_window window_of(const lowering *l, const view *in, const view *out, const int64_t *size,
                            int dims)
{
    cpu_window w = {.batch = in->shape[0]};
    for (int axis = 0; axis < 2; axis++) {
        w.in[axis] = in->shape[2 + axis];
        w.out[axis] = out->shape[2 + axis];
        w.size[axis] = size[axis];
        w.stride[axis] = arg_for_axis(l, "stride", axis, dims, size[axis]);
        w.dilation[axis] = arg_for_axis(l, "dilation", axis, dims, 1);
        w.padding[axis] = arg_is_text(l, "padding", "same")
                              ? w.dilation[axis] * (size[axis] - 1) / 2
                              : arg_for_axis(l, "padding", axis, dims, 0);
    }
    return w;
}

static bool lower_conv(lowering *l)
{
    graph *g = l->graph;
    view weight = arg_tensor(l, "weight");
    view bias = arg_tensor(l, "bias");
    int dims = weight.rank - 2;
    if (dims > 2 || arg_int(l, "transposed", false) || !view_is_constant(&weight))
        return false;
    weight = as_image(weight, dims);
    view in = arrange(g, as_image(arg_first(l), dims), channels_last);
    view out = graph_add_tensor(g, as_image(*recorded_result(l, 0), dims), channels_last);
    cpu_conv conv = {.window = window_of(l, &in, &out, weight.shape + 2, dims),
                     .in_channels = in.shape[1],
                     .out_channels = out.shape[1],
                     .groups = arg_int(l, "groups", 1),
                     .in_step = in.shape[1],
                     .out_step = out.shape[1]};
    add_conv(g, conv, weight, in, out);
    return deliver_image(
        l, bias.buffer != NULL ? combine(g, CPU_ADD, out, per_channel(bias, 4)) : out, dims);
}

static bool deliver_pooled(const lowering *l, cpu_pool_kind kind, const int64_t *size, int dims)
{
    graph *g = l->graph;
    view in = arrange(g, as_image(arg_first(l), dims), channels_last);
    view out = graph_add_tensor(g, as_image(*recorded_result(l, 0), dims), channels_last);
    cpu_pool pool = {kind, window_of(l, &in, &out, size, dims), in.shape[1]};
    ADD_NODE(g, pool_kernel, pool, 1, in, out);
    return deliver_image(l, out, dims);
}

static bool lower_pool(lowering *l)
{
    int dims = l->variant;
    int64_t size[] = {arg_for_axis(l, "kernel_size", 0, dims, 1),
                      arg_for_axis(l, "kernel_size", 1, dims, 1)};
    cpu_pool_kind kind = !arg_is_given(l, "count_include_pad") ? CPU_POOL_MAX
                         : arg_int(l, "count_include_pad", 0)  ? CPU_POOL_PADDED_MEAN
                                                               : CPU_POOL_MEAN;
    return !arg_is_given(l, "divisor_override") && deliver_pooled(l, kind, size, dims);
}

static bool lower_adaptive_mean(lowering *l)
{
    int dims = l->variant;
    view x = arg_first(l);
    view in = as_image(x, dims);
    view out = as_image(*recorded_result(l, 0), dims);
    if (out.shape[2] * out.shape[3] == 1)
        return deliver(l, sum_over(l->graph, x, last_dims(x.rank, dims), true));
    int64_t size[] = {in.shape[2] / out.shape[2], in.shape[3] / out.shape[3]};
    return in.shape[2] % out.shape[2] == 0 && in.shape[3] % out.shape[3] == 0 &&
           deliver_pooled(l, CPU_POOL_MEAN, size, dims);
}

const lowering_rule image_rules[] = {
    {"conv1d conv2d convolution _convolution _convolution_mode", lower_conv, 0},
    {"max_pool1d avg_pool1d", lower_pool, 1},
    {"max_pool2d avg_pool2d", lower_pool, 2},
    {"adaptive_avg_pool1d", lower_adaptive_mean, 1},
    {"adaptive_avg_pool2d", lower_adaptive_mean, 2},
    {0},
};
