/* Convolutions and pooling in three dimensions. A volume with its channels last is a batch of
 * images, one for each slice. */
#include "plan/lower/image.h"

enum {
    VOLUME_DIMS = 3,
    DEPTH_AXIS = -1 /* before the height */
};

static view slices_of(view packed)
{
    view slices = view_transpose(packed, 1, 2);
    views_merge(&slices, 1, 0);
    return slices;
}

/* Gives each slice of the output, as further channels, all slices that its window covers. */
static view stack_slices(const lowering *l, view x, int64_t taps, int64_t out_depth)
{
    graph *g = l->graph;
    const int64_t stride = arg_for_axis(l, "stride", DEPTH_AXIS, VOLUME_DIMS, 1);
    const int64_t dilation = arg_for_axis(l, "dilation", DEPTH_AXIS, VOLUME_DIMS, 1);
    const int64_t padding = padding_for_axis(l, DEPTH_AXIS, VOLUME_DIMS, taps);
    view stacked = x, zero = number(g, 0);
    stacked.shape[1] *= taps;
    stacked.shape[2] = out_depth;
    stacked = graph_add_tensor(g, stacked, channels_last(VOLUME_DIMS));
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t shift = tap * dilation - padding;
        int64_t first = min_int(divide_up(max_int(-shift, 0), stride), out_depth);
        int64_t end =
            max_int(min_int(divide_up(max_int(x.shape[2] - shift, 0), stride), out_depth), first);
        view part = view_narrow(stacked, 1, tap * x.shape[1], x.shape[1]);
        view taken = view_narrow(x, 2, first * stride + shift, end - first);
        taken.strides[2] *= stride;
        add_copy(g, taken, fill_around(g, part, 2, first, end - first, zero));
    }
    return stacked;
}

static bool lower_conv(lowering *l)
{
    graph *g = l->graph;
    view weight = arg_tensor(l, "weight");
    if (weight.rank != VOLUME_DIMS + 2 || arg_int(l, "transposed", false) ||
        arg_int(l, "groups", 1) != 1 || !view_is_constant(&weight))
        return false;
    view out = image_for_result(l, VOLUME_DIMS);
    view in = stack_slices(l, as_image(arg_first(l), VOLUME_DIMS), weight.shape[2], out.shape[2]);
    const int64_t *size = weight.shape;
    view flat = constant_reshaped(g, view_transpose(weight, 1, 2),
                                  TCH_INTS(size[0], size[1] * size[2], size[3], size[4]));
    if (!scope_ok(g->scope))
        return false;
    add_image_conv(l, flat, slices_of(in), slices_of(out), VOLUME_DIMS);
    return deliver_image(l, with_bias(l, out), VOLUME_DIMS);
}

/* Each slice by itself, and then all pixels of a slice as the channels of one. */
static bool lower_pool(lowering *l)
{
    graph *g = l->graph;
    if (arg_is_given(l, "divisor_override") || !has_one_live_result(l))
        return false;
    view in = image_argument(l, VOLUME_DIMS);
    view out = image_for_result(l, VOLUME_DIMS);
    view between = out;
    between.shape[2] = in.shape[2];
    between = graph_add_tensor(g, between, channels_last(VOLUME_DIMS));
    cpu_pool pool = add_image_pool(l, slices_of(in), slices_of(between), VOLUME_DIMS);

    int64_t size = arg_for_axis(l, "kernel_size", DEPTH_AXIS, VOLUME_DIMS, 1);
    pool.channels = view_count(&out) / (out.shape[0] * out.shape[2]);
    pool.window = (cpu_window){out.shape[0],
                               {in.shape[2], 1},
                               {out.shape[2], 1},
                               {size, 1},
                               {arg_for_axis(l, "stride", DEPTH_AXIS, VOLUME_DIMS, size), 1},
                               {padding_for_axis(l, DEPTH_AXIS, VOLUME_DIMS, size), 0},
                               {arg_for_axis(l, "dilation", DEPTH_AXIS, VOLUME_DIMS, 1), 1}};
    if (size == 1 && pool.window.stride[0] == 1)
        return deliver_image(l, between, VOLUME_DIMS);
    ADD_NODE(g, pool_kernel, pool, 1, between, out);
    return deliver_image(l, out, VOLUME_DIMS);
}

const lowering_rule volume_rules[] = {
    {"conv3d convolution _convolution _convolution_mode", shape_convolved, lower_conv, false},
    {"max_pool3d max_pool3d_with_indices avg_pool3d", shape_pooled, lower_pool, VOLUME_DIMS},
    {0},
};
