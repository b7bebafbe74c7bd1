/* Interpolation, with libtorch's own float32 arithmetic. */
#include "cpu/grid_sample.h"
#include "plan/lower/resample.h"

typedef struct {
    float spacings[MOST_IMAGE_DIMS]; /* of the output's pixels, in those of the input */
    bool aligns_corners, is_cubic;
} scaling;

static float spacing_of(const axis_job *job)
{
    return ((const scaling *)job->settings)->spacings[job->axis + 1];
}

/* Rounds down, to a pixel of the input whatever the place is. */
static int64_t pixel_at(const axis_job *job, float place)
{
    return min_int((int64_t)fminf(fmaxf(place, 0), (float)job->in), job->in - 1);
}

static float source_of(const axis_job *job, int64_t place)
{
    return ((const scaling *)job->settings)->aligns_corners
               ? spacing_of(job) * (float)place
               : spacing_of(job) * ((float)place + 0.5F) - 0.5F;
}

static int64_t list_nearest(const axis_job *job, int64_t place, cpu_tap *taps)
{
    return put_tap(taps, 0, pixel_at(job, (float)place * spacing_of(job)) * job->step, 1);
}

static int64_t list_nearest_centre(const axis_job *job, int64_t place, cpu_tap *taps)
{
    return put_tap(taps, 0, pixel_at(job, ((float)place + 0.5F) * spacing_of(job)) * job->step, 1);
}

static int64_t list_linear(const axis_job *job, int64_t place, cpu_tap *taps)
{
    if (job->in == job->out)
        return put_tap(taps, 0, place * job->step, 1);
    const float source = fmaxf(source_of(job, place), 0);
    const int64_t first = pixel_at(job, source);
    const float beyond = fminf(source - (float)first, 1);
    put_tap(taps, 0, first * job->step, 1 - beyond);
    return put_tap(taps, 1, min_int(first + 1, job->in - 1) * job->step, beyond);
}

static int64_t list_cubic(const axis_job *job, int64_t place, cpu_tap *taps)
{
    const float source = source_of(job, place), first = floorf(source) - 1;
    int64_t count = 0;
    while (count < 4) {
        const float at = first + (float)count;
        count = put_tap(taps, count, pixel_at(job, at) * job->step,
                        cubic_weight(at - source, USUAL_CUBIC_SLOPE));
    }
    return count;
}

/* In shrinking, the filter widens so that it still covers every pixel. */
static int64_t list_antialiased(const axis_job *job, int64_t place, cpu_tap *taps)
{
    const bool is_cubic = ((const scaling *)job->settings)->is_cubic;
    const float widening = fmaxf(spacing_of(job), 1), reach = (is_cubic ? 2.0F : 1) * widening;
    const float centre = spacing_of(job) * ((float)place + 0.5F);
    const int64_t first = pixel_at(job, centre - reach + 0.5F);
    const int64_t count = max_int(pixel_at(job, centre + reach - 0.5F) + 1 - first, 1);
    float total = 0;
    for (int64_t i = 0; taps != NULL && i < count; i++) {
        const float distance = ((float)(first + i) - centre + 0.5F) / widening;
        put_tap(taps, i, (first + i) * job->step,
                is_cubic ? cubic_weight(distance, -0.5F) : fmaxf(1 - fabsf(distance), 0));
        total += taps[i].weight;
    }
    for (int64_t i = 0; taps != NULL && total != 0 && i < count; i++)
        taps[i].weight /= total;
    return count;
}

static double factor_for_axis(const lowering *l, int axis, int dims)
{
    static const char *const names[] = {"scales_d", "scales_h", "scales_w"};
    return axis < 2 - dims ? 0
                           : arg_real_at(l, "scale_factors", (size_t)(axis - (2 - dims)),
                                         arg_real(l, dims == 1 ? "scales" : names[axis + 1], 0));
}

static bool lower_upsample(lowering *l)
{
    const int dims = l->variant;
    const char *name = l->call->name;
    const view in = as_image(l->node->views[0], dims), out = as_image(*recorded_result(l, 0), dims);
    scaling scale = {.aligns_corners = arg_int(l, "align_corners", false),
                     .is_cubic = strstr(name, "cubic") != NULL};
    tap_lister *list = strstr(name, "_aa") != NULL       ? list_antialiased
                       : scale.is_cubic                  ? list_cubic
                       : strstr(name, "exact") != NULL   ? list_nearest_centre
                       : strstr(name, "nearest") != NULL ? list_nearest
                                                         : list_linear;
    for (int axis = 4 - in.rank; axis < 2; axis++) {
        const int64_t from = in.shape[in.rank - 2 + axis], to = out.shape[in.rank - 2 + axis];
        const double factor = factor_for_axis(l, axis, dims);
        /* Only some of libtorch's kernels go by the factor then. */
        if (factor > 0 && (to == from || (to == 2 * from && list == list_nearest)) &&
            factor * (double)from != (double)to)
            return false;
        scale.spacings[axis + 1] = scale.aligns_corners
                                       ? (to > 1 ? (float)(from - 1) / (float)(to - 1) : 0)
                                   : factor > 0 ? (float)(1 / factor)
                                                : (float)from / (float)to;
    }
    return list == list_antialiased || list == list_cubic
               ? deliver_resampled_by_axis(l, dims, list, &scale)
               : deliver_resampled(l, dims, list, &scale);
}

/* ---- At the places of a grid ---- */

static bool shape_sampled(const lowering *l, view *result)
{
    const view grid = arg_tensor(l, "grid");
    if (!shape_of_floats(l, result) || result->rank != 4 || view_count(result) == 0 ||
        grid.dtype != TCH_FLOAT32 || grid.rank != 4 || grid.shape[0] != result->shape[0] ||
        grid.shape[3] != 2)
        return false;
    memcpy(result->shape + 2, grid.shape + 1, 2 * sizeof *grid.shape);
    return (uint64_t)arg_int(l, "interpolation_mode", 0) <= GRID_BICUBIC &&
           (uint64_t)arg_int(l, "padding_mode", 0) <= GRID_REFLECTION;
}

static bool lower_grid_sample(lowering *l)
{
    if (!shape_sampled(l, &(view){0}))
        return false;
    const view in = image_argument(l, 2), out = image_for_result(l, 2);
    const view grid = arrange(l->graph, arg_tensor(l, "grid"), order_row_major());
    const cpu_grid_sample sample = {in.shape[0],
                                    in.shape[1],
                                    {in.shape[2], in.shape[3]},
                                    out.shape[2] * out.shape[3],
                                    (grid_interpolation)arg_int(l, "interpolation_mode", 0),
                                    (grid_padding)arg_int(l, "padding_mode", 0),
                                    arg_int(l, "align_corners", false)};
    ADD_NODE(l->graph, grid_sample_kernel, sample, 2, in, grid, out);
    return deliver(l, out);
}

const lowering_rule upsampling_rules[] = {
    {"upsample_nearest1d _upsample_nearest_exact1d upsample_linear1d", shape_resized,
     lower_upsample, 1},
    {"upsample_nearest2d _upsample_nearest_exact2d upsample_bilinear2d _upsample_bilinear2d_aa "
     "upsample_bicubic2d _upsample_bicubic2d_aa",
     shape_resized, lower_upsample, 2},
    {"upsample_nearest3d _upsample_nearest_exact3d upsample_trilinear3d", shape_resized,
     lower_upsample, 3},
    {"grid_sampler grid_sampler_2d", shape_sampled, lower_grid_sample, 0},
    {0},
};
