/* Layers that reshape, resize and pad. */
#include <torchc/functional.h>
#include <torchc/nn_shape.h>

#include "nn/layers/layer.h"

DEFINE_OPTIONS(flatten, TCH_NN_FLATTEN_OPTIONS_INIT)

static tch_tensor *flatten(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const tch_nn_flatten_options *options = SETTINGS_OF(tch_nn_flatten_options, m);
    return tch_flatten_with(local, input, options->start_dim, options->end_dim);
}

tch_module *tch_nn_flatten(tch_scope *s, const tch_nn_flatten_options *options)
{
    tch_nn_flatten_options chosen = flatten_defaults;
    return scope_enter(s) && scope_read_options(s, &chosen, options)
               ? module_new(s, (layer_class){"Flatten", .forward = flatten}, &chosen, sizeof chosen)
               : NULL;
}

/* The settings are the dimension and then its parts. */
static tch_tensor *unflatten(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const int64_t *numbers = SETTINGS_OF(int64_t, m);
    return tch_unflatten(local, input, numbers[0],
                         (tch_ints){numbers + 1, m->settings_size / sizeof *numbers - 1});
}

tch_module *tch_nn_unflatten(tch_scope *s, int64_t dim, tch_ints sizes)
{
    if (!scope_enter(s) || !scope_check_list(s, sizes, "sizes") ||
        !scope_require(s, sizes.count > 0, TCH_ERR_RANGE, "'sizes' needs at least one integer") ||
        !sizes_check(s, sizes.data, sizes.count, -1, "sizes"))
        return NULL;
    SCOPE_LOCAL(local, s);
    int64_t *numbers = scope_reserve(local, sizes.count + 1, sizeof *numbers);
    if (numbers == NULL)
        return NULL;
    numbers[0] = dim;
    memcpy(numbers + 1, sizes.data, sizes.count * sizeof *numbers);
    return module_new(s, (layer_class){"Unflatten", .forward = unflatten}, numbers,
                      (sizes.count + 1) * sizeof *numbers);
}

typedef struct {
    int64_t sizes[MAX_SPATIAL_DIMS];
    double scales[MAX_SPATIAL_DIMS];
    size_t count;
    bool has_size, align_corners, recompute_scale_factor;
    tch_tag mode;
} upsample_settings;

static tch_tensor *upsample(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const upsample_settings *u = SETTINGS_OF(upsample_settings, m);
    return tch_interpolate_with(
        local, input, u->has_size ? (tch_ints){u->sizes, u->count} : TCH_ABSENT(tch_ints),
        u->has_size ? TCH_ABSENT(tch_floats) : (tch_floats){u->scales, u->count}, u->mode,
        u->align_corners, u->recompute_scale_factor, false);
}

static tch_module *new_upsample(tch_scope *s, tch_ints size, tch_floats scale, upsample_settings u)
{
    u.has_size = size.count != SIZE_MAX;
    u.count = u.has_size ? size.count : scale.count;
    if (!scope_require(s, u.has_size != (scale.count != SIZE_MAX), TCH_ERR_ARGUMENT,
                       "exactly one of 'size' and 'scale_factor' must be absent") ||
        !scope_require(s, u.count >= 1 && u.count <= MAX_SPATIAL_DIMS, TCH_ERR_RANGE,
                       "'%s' needs from 1 to 3 numbers, not %zu",
                       u.has_size ? "size" : "scale_factor", u.count) ||
        !(u.has_size ? sizes_expand(s, size, u.count, 1, "size", u.sizes)
                     : factors_expand(s, scale, u.count, "scale_factor", u.scales)) ||
        variant_check_tag(s, TCH_VARIANT_UPSAMPLE_MODE, u.mode, "mode") < 0 ||
        !scope_require(s, u.mode != TCH_TAG_NEAREST || !u.align_corners, TCH_ERR_ARGUMENT,
                       "'align_corners' is not for mode kNearest"))
        return NULL;
    return module_new(s, (layer_class){"Upsample", .forward = upsample}, &u, sizeof u);
}

tch_module *tch_nn_upsample(tch_scope *s, tch_ints size, tch_floats scale_factor)
{
    upsample_settings u = {.mode = TCH_TAG_NEAREST};
    return scope_enter(s) ? new_upsample(s, size, scale_factor, u) : NULL;
}

tch_module *tch_nn_upsample_with(tch_scope *s, tch_ints size, tch_floats scale_factor, tch_tag mode,
                                 bool align_corners, bool recompute_scale_factor)
{
    upsample_settings u = {.align_corners = align_corners, recompute_scale_factor, mode};
    return scope_enter(s) ? new_upsample(s, size, scale_factor, u) : NULL;
}

typedef struct {
    int64_t sides[2 * MAX_SPATIAL_DIMS];
    size_t count;
    tch_tag mode;
    double value;
} pad_settings;

static tch_tensor *pad(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const pad_settings *p = SETTINGS_OF(pad_settings, m);
    return tch_functional_pad(local, input, (tch_ints){p->sides, p->count}, p->mode, p->value);
}

/* A negative padding crops. */
static tch_module *new_pad(tch_scope *s, const char *name, size_t dims, tch_ints padding,
                           tch_tag mode, double value)
{
    pad_settings p = {.count = 2 * dims, mode, value};
    return sizes_expand(s, padding, p.count, -INT32_MAX, "padding", p.sides)
               ? module_new(s, (layer_class){name, .forward = pad}, &p, sizeof p)
               : NULL;
}

#define DEFINE_PAD(function, name, dims, mode)                                             \
    tch_module *tch_nn_##function##dims##d(tch_scope *s, tch_ints padding)                 \
    {                                                                                      \
        return scope_enter(s) ? new_pad(s, name #dims "d", dims, padding, mode, 0) : NULL; \
    }

#define DEFINE_PADS(dims)                                                                        \
    DEFINE_PAD(zero_pad, "ZeroPad", dims, TCH_TAG_CONSTANT)                                      \
    DEFINE_PAD(reflection_pad, "ReflectionPad", dims, TCH_TAG_REFLECT)                           \
    DEFINE_PAD(replication_pad, "ReplicationPad", dims, TCH_TAG_REPLICATE)                       \
    DEFINE_PAD(circular_pad, "CircularPad", dims, TCH_TAG_CIRCULAR)                              \
    tch_module *tch_nn_constant_pad##dims##d(tch_scope *s, tch_ints padding, double value)       \
    {                                                                                            \
        return scope_enter(s)                                                                    \
                   ? new_pad(s, "ConstantPad" #dims "d", dims, padding, TCH_TAG_CONSTANT, value) \
                   : NULL;                                                                       \
    }

DEFINE_PADS(1)
DEFINE_PADS(2)
DEFINE_PADS(3)
