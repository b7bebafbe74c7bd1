/* Reading an image at other positions: interpolate, grid_sample, affine_grid and pad. */
#include "nn/resample.h"

#include <torchc/call.h>
#include <torchc/functional.h>
#include <torchc/ops.h>
#include <torchc/value.h>

#include "nn/sizes.h"
#include "tensor/tensor.h"
#include "variant/table.h"

tch_tensor *adaptive_avg_pool(tch_scope *local, tch_tensor *input, tch_ints size)
{
    return IN_DIMS(size.count, tch_adaptive_avg_pool, )(local, input, size);
}

/* Some of these operators are private, so all go by name. The overloads differ only in having
 * `align_corners`. */
static const struct upsampler {
    tch_tag mode;
    unsigned dims;
    const char *plain, *antialiased;
} upsamplers[] = {
    {TCH_TAG_NEAREST, 1, "upsample_nearest1d.vec", NULL},
    {TCH_TAG_NEAREST, 2, "upsample_nearest2d.vec", NULL},
    {TCH_TAG_NEAREST, 3, "upsample_nearest3d.vec", NULL},
    {TCH_TAG_NEAREST_EXACT, 1, "_upsample_nearest_exact1d.vec", NULL},
    {TCH_TAG_NEAREST_EXACT, 2, "_upsample_nearest_exact2d.vec", NULL},
    {TCH_TAG_NEAREST_EXACT, 3, "_upsample_nearest_exact3d.vec", NULL},
    {TCH_TAG_LINEAR, 1, "upsample_linear1d.vec", NULL},
    {TCH_TAG_BILINEAR, 2, "upsample_bilinear2d.vec", "_upsample_bilinear2d_aa.vec"},
    {TCH_TAG_BICUBIC, 2, "upsample_bicubic2d.vec", "_upsample_bicubic2d_aa.vec"},
    {TCH_TAG_TRILINEAR, 3, "upsample_trilinear3d.vec", NULL},
};

typedef struct {
    tch_tag mode;
    bool align_corners, antialias;
    size_t dims;
    int64_t size[MAX_SPATIAL_DIMS];
    double scale[MAX_SPATIAL_DIMS];
    bool samples_by_scale;
} resizing;

static bool blends(tch_tag mode)
{
    return mode != TCH_TAG_NEAREST && mode != TCH_TAG_NEAREST_EXACT && mode != TCH_TAG_AREA;
}

static bool read_scale(tch_scope *s, tch_floats given, const int64_t *input_size, resizing *r)
{
    if (!factors_expand(s, given, r->dims, "scale_factor", r->scale))
        return false;
    for (size_t i = 0; i < r->dims; i++) {
        double size = r->scale[i] * (double)input_size[i];
        if (!scope_require(s, size >= 1 && size <= INT32_MAX, TCH_ERR_RANGE,
                           "'scale_factor' %g would make a size of %g", r->scale[i], size))
            return false;
        r->size[i] = (int64_t)size;
    }
    return true;
}

static tch_tensor *upsample(tch_scope *local, tch_tensor *input, const resizing *r)
{
    const struct upsampler *found = upsamplers;
    while (found < upsamplers + COUNT_OF(upsamplers) &&
           (found->mode != r->mode || found->dims != r->dims))
        found++;
    if (!scope_require(local, found < upsamplers + COUNT_OF(upsamplers), TCH_ERR_ARGUMENT,
                       "mode %s is not for an input with %zu dimensions", tch_tag_name(r->mode),
                       r->dims + 2))
        return NULL;
    tch_value *arguments[4] = {
        tch_value_from_tensor(local, input),
        r->samples_by_scale ? tch_value_none()
                            : tch_value_from_ints(local, (tch_ints){r->size, r->dims}),
    };
    size_t count = 2;
    if (blends(r->mode))
        arguments[count++] = tch_value_from_bool(local, r->align_corners);
    arguments[count++] = r->samples_by_scale
                             ? tch_value_from_floats(local, (tch_floats){r->scale, r->dims})
                             : tch_value_none();
    return tch_value_to_tensor(local,
                               tch_call(local, r->antialias ? found->antialiased : found->plain,
                                        (tch_values){arguments, count}));
}

static tch_tensor *interpolate(tch_scope *s, tch_tensor *input, tch_ints size,
                               tch_floats scale_factor, resizing r)
{
    bridge_tensor_info info;
    bool has_size = size.count != SIZE_MAX;
    if (!tensor_describe(s, input, "input", &info) ||
        variant_check_tag(s, TCH_VARIANT_INTERPOLATE_MODE, r.mode, "mode") < 0 ||
        !scope_require(s, info.shape.count >= 3 && info.shape.count <= 5, TCH_ERR_RANGE,
                       "the input needs 3, 4 or 5 dimensions, not %zu", info.shape.count) ||
        !scope_require(s, has_size != (scale_factor.count != SIZE_MAX), TCH_ERR_ARGUMENT,
                       "exactly one of 'size' and 'scale_factor' must be absent") ||
        !scope_require(s, blends(r.mode) || !r.align_corners, TCH_ERR_ARGUMENT,
                       "'align_corners' is not for mode %s", tch_tag_name(r.mode)) ||
        !scope_require(s, !r.antialias || r.mode == TCH_TAG_BILINEAR || r.mode == TCH_TAG_BICUBIC,
                       TCH_ERR_ARGUMENT, "'antialias' is not for mode %s", tch_tag_name(r.mode)))
        return NULL;
    r.dims = info.shape.count - 2;
    r.samples_by_scale = r.samples_by_scale && !has_size;
    if (has_size ? !sizes_expand(s, size, r.dims, 1, "size", r.size)
                 : !read_scale(s, scale_factor, info.shape.data + 2, &r))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, r.mode == TCH_TAG_AREA
                              ? adaptive_avg_pool(local, input, (tch_ints){r.size, r.dims})
                              : upsample(local, input, &r));
}

tch_tensor *tch_interpolate(tch_scope *s, tch_tensor *input, tch_ints size, tch_tag mode)
{
    return scope_enter(s)
               ? interpolate(s, input, size, TCH_ABSENT(tch_floats), (resizing){.mode = mode})
               : NULL;
}

tch_tensor *tch_interpolate_with(tch_scope *s, tch_tensor *input, tch_ints size,
                                 tch_floats scale_factor, tch_tag mode, bool align_corners,
                                 bool recompute_scale_factor, bool antialias)
{
    resizing r = {mode, align_corners, antialias, .samples_by_scale = !recompute_scale_factor};
    return scope_enter(s) ? interpolate(s, input, size, scale_factor, r) : NULL;
}

/* The variants' indices are also libtorch's numbers for these modes. */
static tch_tensor *grid_sample(tch_scope *s, tch_tensor *input, tch_tensor *grid, tch_tag mode,
                               tch_tag padding_mode, bool align_corners)
{
    SCOPE_LOCAL(local, s);
    int mode_index = variant_check_tag(local, TCH_VARIANT_GRID_SAMPLE_MODE, mode, "mode");
    int padding_index = variant_check_tag(local, TCH_VARIANT_GRID_SAMPLE_PADDING_MODE, padding_mode,
                                          "padding_mode");
    return scope_share(
        s, tch_grid_sampler(local, input, grid, mode_index, padding_index, align_corners));
}

tch_tensor *tch_grid_sample(tch_scope *s, tch_tensor *input, tch_tensor *grid)
{
    return scope_enter(s) ? grid_sample(s, input, grid, TCH_TAG_BILINEAR, TCH_TAG_ZEROS, false)
                          : NULL;
}

tch_tensor *tch_grid_sample_with(tch_scope *s, tch_tensor *input, tch_tensor *grid, tch_tag mode,
                                 tch_tag padding_mode, bool align_corners)
{
    return scope_enter(s) ? grid_sample(s, input, grid, mode, padding_mode, align_corners) : NULL;
}

tch_tensor *tch_affine_grid(tch_scope *s, tch_tensor *theta, tch_ints size, bool align_corners)
{
    if (!scope_enter(s) || !scope_check_list(s, size, "size") ||
        !scope_require(s, size.count == 4 || size.count == 5, TCH_ERR_RANGE,
                       "'size' needs 4 or 5 integers, not %zu", size.count) ||
        !sizes_check(s, size.data, size.count, 1, "size"))
        return NULL;
    SCOPE_LOCAL(local, s);
    int64_t dims = (int64_t)size.count - 2;
    if (shape_require(local, theta, TCH_INTS(size.data[0], dims, dims + 1), "theta"))
        scope_require(local, tch_is_floating_point(local, theta), TCH_ERR_TYPE,
                      "'theta' must hold floating-point numbers");
    return scope_share(s, tch_affine_grid_generator(local, theta, size, align_corners));
}

tch_tensor *tch_functional_pad(tch_scope *s, tch_tensor *input, tch_ints pad, tch_tag mode,
                               double value)
{
    static const char *const modes[] = {"constant", "reflect", "replicate", "circular"};
    int index = scope_enter(s) && tensor_check(s, input, "input")
                    ? variant_check_tag(s, TCH_VARIANT_PADDING_MODE, mode, "mode")
                    : -1;
    if (index < 0)
        return NULL;
    SCOPE_LOCAL(local, s);
    bool has_value = mode == TCH_TAG_CONSTANT || value != 0;
    return scope_share(
        s, tch_pad_with(local, input, pad, modes[index], has_value ? TCH_FLOAT(value) : TCH_NONE));
}
