/* Operators whose output pixels each sum a few input pixels: upsampling, padding by reflection and
 * its like, adaptive means, and the second half of a transposed convolution. */
#include <math.h>

#include "cpu/resample.h"
#include "plan/lower/image.h"

typedef struct {
    int axis;
    int64_t in, out; /* the sizes */
    int64_t step;    /* from one input pixel to the next */
    const void *settings;
} axis_job;

/* Writes the taps of one place on an axis, and returns their count. With NULL it only counts. */
typedef int64_t tap_lister(const axis_job *job, int64_t place, cpu_tap *taps);

static int64_t put_tap(cpu_tap *taps, int64_t count, int64_t offset, float weight)
{
    if (taps != NULL)
        taps[count] = (cpu_tap){offset, weight};
    return count + 1;
}

static const cpu_taps *list_taps(graph *g, const axis_job *job, tap_lister *list)
{
    int64_t total = 0;
    for (int64_t place = 0; place < job->out; place++)
        total += list(job, place, NULL);
    cpu_taps *table = graph_allocate(g, (size_t)job->out, sizeof *table);
    cpu_tap *taps = graph_allocate(g, (size_t)total + 1, sizeof *taps);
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

static bool deliver_resampled(const lowering *l, int dims, tap_lister *list, const void *settings)
{
    return deliver_image(l, resample(l, image_argument(l, dims), dims, list, settings), dims);
}

/* ---- Upsampling, with libtorch's own float32 arithmetic ---- */

typedef struct {
    float spacings[2]; /* of the output's pixels, in those of the input */
    bool aligns_corners;
} scaling;

/* A tiny scale factor gives a source that no integer holds, which each CPU casts in its own way. */
static int64_t pixel_at(const axis_job *job, float source)
{
    return source < 0x1p62F ? min_int((int64_t)source, job->in - 1) : job->in - 1;
}

static int64_t list_nearest(const axis_job *job, int64_t place, cpu_tap *taps)
{
    float source = (float)place * ((const scaling *)job->settings)->spacings[job->axis];
    return put_tap(taps, 0, pixel_at(job, source) * job->step, 1);
}

static int64_t list_linear(const axis_job *job, int64_t place, cpu_tap *taps)
{
    const scaling *scale = job->settings;
    float spacing = scale->spacings[job->axis];
    if (job->in == job->out)
        return put_tap(taps, 0, place * job->step, 1);
    float source = scale->aligns_corners ? spacing * (float)place
                                         : fmaxf(spacing * ((float)place + 0.5F) - 0.5F, 0);
    int64_t first = pixel_at(job, source);
    float beyond = fminf(source - (float)first, 1);
    put_tap(taps, 0, first * job->step, 1 - beyond);
    return put_tap(taps, 1, min_int(first + 1, job->in - 1) * job->step, beyond);
}

static double factor_for_axis(const lowering *l, int axis, int dims)
{
    if (axis < 2 - dims)
        return 0;
    const char *name = dims == 1 ? "scales" : axis == 0 ? "scales_h" : "scales_w";
    return arg_real_at(l, "scale_factors", (size_t)(axis - (2 - dims)), arg_real(l, name, 0));
}

static bool lower_upsample(lowering *l)
{
    int dims = l->variant;
    view in = as_image(l->node->views[0], dims);
    view out = as_image(*recorded_result(l, 0), dims);
    scaling scale = {.aligns_corners = arg_int(l, "align_corners", false)};
    for (int axis = 0; axis < 2; axis++) {
        int64_t from = in.shape[2 + axis], to = out.shape[2 + axis];
        double factor = factor_for_axis(l, axis, dims);
        /* Only some of libtorch's kernels go by the factor then. */
        if (factor > 0 && (to == from || to == 2 * from) && factor * (double)from != (double)to)
            return false;
        scale.spacings[axis] = scale.aligns_corners ? (float)(from - 1) / (float)max_int(to - 1, 1)
                               : factor > 0         ? (float)(1 / factor)
                                                    : (float)from / (float)to;
    }
    return deliver_resampled(l, dims, arg_is_given(l, "align_corners") ? list_linear : list_nearest,
                             &scale);
}

/* ---- Padding with an image's own pixels ---- */

typedef enum {
    BY_ARGUMENT,
    REFLECT,
    REPLICATE,
    CIRCULAR
} padding_mode;

typedef struct {
    padding_mode mode;
    int64_t before[2];
} padding;

static int64_t list_padded(const axis_job *job, int64_t place, cpu_tap *taps)
{
    const padding *p = job->settings;
    int64_t source = place - p->before[job->axis], last = job->in - 1;
    source = p->mode == REFLECT     ? last - llabs(last - llabs(source))
             : p->mode == REPLICATE ? max_int(min_int(source, last), 0)
                                    : (source + job->in) % job->in;
    return put_tap(taps, 0, source * job->step, 1);
}

static bool lower_padding(lowering *l)
{
    padding p = {.mode = l->variant != BY_ARGUMENT             ? (padding_mode)l->variant
                         : arg_is_text(l, "mode", "reflect")   ? REFLECT
                         : arg_is_text(l, "mode", "replicate") ? REPLICATE
                         : arg_is_text(l, "mode", "circular")  ? CIRCULAR
                                                               : BY_ARGUMENT};
    const char *name = arg_is_given(l, "pad") ? "pad" : "padding";
    int dims = (int)arg_list_length(l, name) / 2;
    int rank = recorded_result(l, 0)->rank;
    if (p.mode == BY_ARGUMENT || dims < 1 || dims > 2 || rank < dims + 1 || rank > dims + 2)
        return false;
    for (size_t i = 0; i < 2 * (size_t)dims; i++) {
        if (arg_int_at(l, name, i, 0) < 0)
            return false;
    }
    p.before[1] = arg_int_at(l, name, 0, 0);
    p.before[0] = dims == 2 ? arg_int_at(l, name, 2, 0) : 0;
    return deliver_resampled(l, dims, list_padded, &p);
}

/* ---- Adaptive means ---- */

static int64_t list_covered(const axis_job *job, int64_t place, cpu_tap *taps)
{
    int64_t first = place * job->in / job->out;
    int64_t count = divide_up((place + 1) * job->in, job->out) - first;
    for (int64_t i = 0; i < count; i++)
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
               : dims < 3 && deliver_resampled(l, dims, list_covered, NULL);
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
    {"upsample_nearest1d upsample_linear1d", shape_resized, lower_upsample, 1},
    {"upsample_nearest2d upsample_bilinear2d", shape_resized, lower_upsample, 2},
    {"pad", NULL, lower_padding, BY_ARGUMENT},
    {"reflection_pad1d reflection_pad2d", NULL, lower_padding, REFLECT},
    {"replication_pad1d replication_pad2d", NULL, lower_padding, REPLICATE},
    {"adaptive_avg_pool1d", shape_resized, lower_adaptive_mean, 1},
    {"adaptive_avg_pool2d _adaptive_avg_pool2d", shape_resized, lower_adaptive_mean, 2},
    {"adaptive_avg_pool3d", shape_resized, lower_adaptive_mean, 3},
    {"conv_transpose1d conv_transpose2d", shape_convolved, lower_transposed_conv, true},
    {"convolution _convolution", NULL, lower_transposed_conv, false},
    {"upsample_bicubic2d", shape_resized, NULL, 2},
    {0},
};
