/* Convolutions and pooling in one and two dimensions, with the channels last. */
#include "plan/lower/image.h"

view as_image(view v, int dims)
{
    if (v.rank == dims + 1)
        v = view_unsqueeze(v, 0);
    return dims == 1 ? view_unsqueeze(v, 2) : v;
}

dim_order channels_last(int dims)
{
    return dims == 3 ? (dim_order){{0, 2, 3, 4, 1}} : CHANNELS_LAST;
}

view image_argument(const lowering *l, int dims)
{
    return arrange(l->graph, as_image(arg_first(l), dims), channels_last(dims));
}

view image_for_result(const lowering *l, int dims)
{
    return graph_add_tensor(l->graph, as_image(*recorded_result(l, 0), dims), channels_last(dims));
}

bool deliver_image(const lowering *l, view image, int dims)
{
    if (dims == 1)
        image = view_select(image, 2, 0);
    return deliver(l, recorded_result(l, 0)->rank == dims + 1 ? view_select(image, 0, 0) : image);
}

view with_bias(const lowering *l, view out)
{
    view bias = arg_tensor(l, "bias");
    return bias.buffer != NULL ? combine(l->graph, CPU_ADD, out, per_channel(bias, out.rank)) : out;
}

int64_t arg_for_axis(const lowering *l, const char *name, int axis, int dims, int64_t absent)
{
    return axis < 2 - dims ? absent : arg_int_at(l, name, (size_t)(axis - (2 - dims)), absent);
}

int64_t padding_for_axis(const lowering *l, int axis, int dims, int64_t size)
{
    return arg_is_text(l, "padding", "same")
               ? arg_for_axis(l, "dilation", axis, dims, 1) * (size - 1) / 2
               : arg_for_axis(l, "padding", axis, dims, 0);
}

static cpu_window window_of(const lowering *l, const view *in, const view *out, const int64_t *size,
                            int dims)
{
    cpu_window w = {.batch = in->shape[0]};
    for (int axis = 0; axis < 2; axis++) {
        w.in[axis] = in->shape[2 + axis];
        w.out[axis] = out->shape[2 + axis];
        w.size[axis] = size[axis];
        w.stride[axis] =
            arg_for_axis(l, "stride", axis, dims, arg_is_given(l, "weight") ? 1 : size[axis]);
        w.dilation[axis] = arg_for_axis(l, "dilation", axis, dims, 1);
        w.padding[axis] = padding_for_axis(l, axis, dims, size[axis]);
    }
    return w;
}

void add_image_conv(const lowering *l, view weight, view in, view out, int dims)
{
    cpu_conv conv = {.window = window_of(l, &in, &out, weight.shape + 2, dims),
                     .in_channels = in.shape[1],
                     .out_channels = out.shape[1],
                     .groups = arg_int(l, "groups", 1),
                     .in_stride = in.shape[1],
                     .out_stride = out.shape[1]};
    add_conv(l->graph, conv, weight, in, out);
}

static bool lower_conv(lowering *l)
{
    view weight = arg_tensor(l, "weight");
    int dims = weight.rank - 2;
    if (dims > 2 || arg_int(l, "transposed", false) || !view_is_constant(&weight))
        return false;
    view in = image_argument(l, dims);
    view out = image_for_result(l, dims);
    add_image_conv(l, as_image(weight, dims), in, out, dims);
    return deliver_image(l, with_bias(l, out), dims);
}

cpu_pool add_image_pool(const lowering *l, view in, view out, int dims)
{
    int64_t size[] = {arg_for_axis(l, "kernel_size", 0, dims, 1),
                      arg_for_axis(l, "kernel_size", 1, dims, 1)};
    cpu_pool_kind kind = !arg_is_given(l, "count_include_pad") ? CPU_POOL_MAX
                         : arg_int(l, "count_include_pad", 0)  ? CPU_POOL_PADDED_MEAN
                                                               : CPU_POOL_MEAN;
    cpu_pool pool = {kind, window_of(l, &in, &out, size, dims), in.shape[1]};
    ADD_NODE(l->graph, pool_kernel, pool, 1, in, out);
    return pool;
}

static bool lower_pool(lowering *l)
{
    int dims = l->variant;
    if (arg_is_given(l, "divisor_override") || !has_one_live_result(l))
        return false;
    view in = image_argument(l, dims);
    view out = image_for_result(l, dims);
    add_image_pool(l, in, out, dims);
    return deliver_image(l, out, dims);
}

const lowering_rule image_rules[] = {
    {"conv1d conv2d convolution _convolution _convolution_mode", shape_convolved, lower_conv, 0},
    {"max_pool1d max_pool1d_with_indices avg_pool1d", shape_pooled, lower_pool, 1},
    {"max_pool2d max_pool2d_with_indices avg_pool2d", shape_pooled, lower_pool, 2},
    {0},
};
