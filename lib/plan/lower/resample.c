/* Operators whose output pixels each sum a few input pixels: adaptive means, and the second half of
 * a transposed convolution. */
#include "plan/lower/resample.h"

/* Tables lie in the graph's own memory, which no budget counts, so a tensor of that size asks. */
static void *allocate_table(graph *g, int64_t count, size_t size)
{
    SCOPE_LOCAL(local, g->scope);
    const int64_t bytes = count * (int64_t)size, unremarkable = 1 << 20;
    if (bytes > unremarkable && scope_ok(local))
        tensor_allocate(local, TCH_INTS(bytes), TCH_UINT8, &(void *){NULL});
    return graph_allocate(g, (size_t)count, size);
}

static const cpu_taps *list_taps(graph *g, const axis_job *job, tap_lister *list)
{
    int64_t total = 0;
    cpu_taps *table = allocate_table(g, job->out, sizeof *table);
    for (int64_t place = 0; table != NULL && place < job->out; place++)
        total += list(job, place, NULL);
    cpu_tap *taps = table != NULL ? allocate_table(g, total + 1, sizeof *taps) : NULL;
    for (int64_t place = 0; taps != NULL && place < job->out; taps += table[place++].count)
        table[place] = (cpu_taps){taps, list(job, place, taps)};
    return table;
}

static view resample(const lowering *l, view in, int dims, tap_lister *list, const void *settings)
{
    view out = image_for_result(l, dims);
    cpu_resample r = {in.shape[0], view_count(&in) / in.shape[0], out.shape[1],
                      .out = {out.shape[2], out.shape[3]}};
    for (int axis = 0; axis < 2; axis++) {
        axis_job job = {axis, in.shape[2 + axis], out.shape[2 + axis], in.strides[2 + axis],
                        settings};
        r.taps[axis] = list_taps(l->graph, &job, list);
    }
    ADD_NODE(l->graph, resample_kernel, r, 1, in, out);
    return out;
}

bool deliver_resampled_by_axis(const lowering *l, int dims, tap_lister *list, const void *settings)
{
    static const cpu_tap itself = {0, 1};
    static const cpu_taps only_itself = {&itself, 1};
    graph *g = l->graph;
    const view result = as_image(*recorded_result(l, 0), dims);
    view in = image_argument(l, dims);
    for (int dim = 2; dim < in.rank; dim++) {
        view out = in;
        out.shape[dim] = result.shape[dim];
        out = graph_add_tensor(g, out, channels_last(dims));
        /* All that lies inside the axis counts as channels. */
        const int64_t inner = in.shape[1] * count_in(&in, last_dims(in.rank, in.rank - dim - 1));
        const axis_job job = {dim + 2 - in.rank, in.shape[dim], out.shape[dim], inner, settings};
        const cpu_resample r = {view_count(&in) / (job.in * inner),
                                job.in * inner,
                                inner,
                                {1, job.out},
                                {&only_itself, list_taps(g, &job, list)}};
        ADD_NODE(g, resample_kernel, r, 1, in, out);
        in = out;
    }
    return deliver_image(l, in, dims);
}

bool deliver_resampled(const lowering *l, int dims, tap_lister *list, const void *settings)
{
    return dims > 2
               ? deliver_resampled_by_axis(l, dims, list, settings)
               : deliver_image(l, resample(l, image_argument(l, dims), dims, list, settings), dims);
}

/* ---- Adaptive means ---- */

static int64_t list_covered(const axis_job *job, int64_t place, cpu_tap *taps)
{
    int64_t first = place * job->in / job->out;
    int64_t count = divide_up((place + 1) * job->in, job->out) - first;
    for (int64_t i = 0; taps != NULL && i < count; i++)
        put_tap(taps, i, (first + i) * job->step, 1 / (float)count);
    return count;
}

static bool lower_adaptive_mean(lowering *l)
{
    view x = arg_first(l);
    int dims = l->variant;
    view out = as_image(*recorded_result(l, 0), dims);
    return view_count(&out) == out.shape[0] * out.shape[1]
               ? deliver(l, sum_over(l->graph, x, last_dims(x.rank, dims), true))
               : deliver_resampled(l, dims, list_covered, NULL);
}

/* ---- Transposed convolution ----
 *
 * A linear layer gives each input pixel its patch of the output. Then the patches are added up. */

typedef struct {
    int64_t size, stride, padding, dilation;
    int64_t step; /* from one pixel of a patch to the next */
} patch_axis;

static int64_t list_overlapping(const axis_job *job, int64_t place, cpu_tap *taps)
{
    const patch_axis *p = (const patch_axis *)job->settings + job->axis;
    int64_t count = 0;
    for (int64_t k = 0; k < p->size; k++) {
        int64_t corner = place + p->padding - k * p->dilation;
        if (corner >= 0 && corner % p->stride == 0 && corner / p->stride < job->in)
            count = put_tap(taps, count, corner / p->stride * job->step + k * p->step, 1);
    }
    return count;
}

/* From [in, out, height, width] to [height * width * out, in]. */
static view patch_weight(graph *g, const view *weight)
{
    return constant_reshaped(g, view_permute(*weight, (dim_order){{2, 3, 1, 0}}),
                             TCH_INTS(view_count(weight) / weight->shape[0], weight->shape[0]));
}

static bool lower_transposed_conv(lowering *l)
{
    /* The patches may take this many times the result's memory, or a few megabytes. */
    const int64_t most_overlap = 9, few_floats = 1 << 20;
    graph *g = l->graph;
    view weight = arg_tensor(l, "weight");
    int dims = weight.rank - 2;
    if (!arg_int(l, "transposed", l->variant) || dims > 2 || !view_is_constant(&weight) ||
        arg_int(l, "groups", 1) != 1)
        return false;
    weight = as_image(weight, dims);
    int64_t pixels = view_count(&l->node->views[0]) / weight.shape[0];
    if (view_count(&weight) / weight.shape[0] >
        (most_overlap * view_count(recorded_result(l, 0)) + few_floats) / pixels)
        return false;

    view by_pixel = patch_weight(g, &weight);
    if (!scope_ok(g->scope))
        return false;
    view in = image_argument(l, dims);
    view patches = in;
    patches.shape[1] = by_pixel.shape[0];
    patches = graph_add_tensor(g, patches, CHANNELS_LAST);
    add_linear(g, by_pixel, in, in.shape[1], patches);
    patch_axis axes[2];
    for (int axis = 0; axis < 2; axis++)
        axes[axis] = (patch_axis){weight.shape[2 + axis], arg_for_axis(l, "stride", axis, dims, 1),
                                  arg_for_axis(l, "padding", axis, dims, 0),
                                  arg_for_axis(l, "dilation", axis, dims, 1),
                                  weight.shape[1] * (axis == 0 ? weight.shape[3] : 1)};
    return deliver_image(l, with_bias(l, resample(l, patches, dims, list_overlapping, axes)), dims);
}

const lowering_rule resampling_rules[] = {
    {"adaptive_avg_pool1d", shape_resized, lower_adaptive_mean, 1},
    {"adaptive_avg_pool2d _adaptive_avg_pool2d", shape_resized, lower_adaptive_mean, 2},
    {"adaptive_avg_pool3d _adaptive_avg_pool3d", shape_resized, lower_adaptive_mean, 3},
    {"conv_transpose1d conv_transpose2d", shape_convolved, lower_transposed_conv, true},
    {"convolution _convolution", NULL, lower_transposed_conv, false},
    {0},
};
