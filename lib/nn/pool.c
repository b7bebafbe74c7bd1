/* Pooling layers in one to three dimensions. */
#include <torchc/ops/nn.h>

#include "nn/module.h"
#include "nn/resample.h"
#include "nn/sizes.h"

typedef struct {
    size_t dims;
    int64_t size[MAX_SPATIAL_DIMS]; /* of the window, or of an adaptive layer's output */
    union {
        tch_nn_max_pool_options max;
        tch_nn_avg_pool_options avg;
    };
} pool_settings;

#define PER_DIM(p, member) ((tch_ints){(p)->member, (p)->dims})

static const tch_nn_max_pool_options max_defaults = TCH_NN_MAX_POOL_OPTIONS_INIT;
static const tch_nn_avg_pool_options avg_defaults = TCH_NN_AVG_POOL_OPTIONS_INIT;

void tch_nn_max_pool_options_init(tch_nn_max_pool_options *options, size_t size)
{
    options_init(options, size, &max_defaults);
}

void tch_nn_avg_pool_options_init(tch_nn_avg_pool_options *options, size_t size)
{
    options_init(options, size, &avg_defaults);
}

static bool read_window(tch_scope *s, pool_settings *p, tch_ints kernel, int64_t *stride,
                        const int64_t *padding)
{
    if (!sizes_expand(s, kernel, p->dims, 1, "kernel", p->size) ||
        !sizes_check(s, stride, p->dims, 0, "stride") ||
        !sizes_check(s, padding, p->dims, 0, "padding"))
        return false;
    for (size_t i = 0; i < p->dims; i++)
        stride[i] = stride[i] != 0 ? stride[i] : p->size[i];
    return true;
}

static tch_tensor *max_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    static __typeof__(tch_max_pool1d_with) *const operators[] = {
        tch_max_pool1d_with, tch_max_pool2d_with, tch_max_pool3d_with};
    const pool_settings *p = SETTINGS_OF(pool_settings, m);
    return operators[p->dims - 1](local, input, PER_DIM(p, size), PER_DIM(p, max.stride),
                                  PER_DIM(p, max.padding), PER_DIM(p, max.dilation),
                                  p->max.ceil_mode);
}

static tch_module *new_max(tch_scope *s, size_t dims, tch_ints kernel,
                           const tch_nn_max_pool_options *options)
{
    static const layer_class layers[] = {
        {"MaxPool1d", max_forward}, {"MaxPool2d", max_forward}, {"MaxPool3d", max_forward}};
    pool_settings p = {.dims = dims, .max = max_defaults};
    if (!scope_read_options(s, &p.max, options) ||
        !read_window(s, &p, kernel, p.max.stride, p.max.padding) ||
        !sizes_check(s, p.max.dilation, dims, 1, "dilation"))
        return NULL;
    return module_new(s, &layers[dims - 1], &p, sizeof p);
}

static tch_tensor *avg_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const pool_settings *p = SETTINGS_OF(pool_settings, m);
    if (p->dims == 1)
        return tch_avg_pool1d_with(local, input, PER_DIM(p, size), PER_DIM(p, avg.stride),
                                   PER_DIM(p, avg.padding), p->avg.ceil_mode,
                                   p->avg.count_include_pad);
    tch_scalar divisor = p->avg.divisor_override != 0 ? TCH_INT(p->avg.divisor_override) : TCH_NONE;
    return (p->dims == 2 ? tch_avg_pool2d_with : tch_avg_pool3d_with)(
        local, input, PER_DIM(p, size), PER_DIM(p, avg.stride), PER_DIM(p, avg.padding),
        p->avg.ceil_mode, p->avg.count_include_pad, divisor);
}

static tch_module *new_avg(tch_scope *s, size_t dims, tch_ints kernel,
                           const tch_nn_avg_pool_options *options)
{
    static const layer_class layers[] = {
        {"AvgPool1d", avg_forward}, {"AvgPool2d", avg_forward}, {"AvgPool3d", avg_forward}};
    pool_settings p = {.dims = dims, .avg = avg_defaults};
    if (!scope_read_options(s, &p.avg, options) ||
        !read_window(s, &p, kernel, p.avg.stride, p.avg.padding) ||
        !scope_require(s, dims > 1 || p.avg.divisor_override == 0, TCH_ERR_ARGUMENT,
                       "'divisor_override' must be 0 in one dimension"))
        return NULL;
    return module_new(s, &layers[dims - 1], &p, sizeof p);
}

static tch_tensor *adaptive_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    return adaptive_avg_pool(local, input, PER_DIM(SETTINGS_OF(pool_settings, m), size));
}

static tch_module *new_adaptive(tch_scope *s, size_t dims, tch_ints size)
{
    static const layer_class layers[] = {{"AdaptiveAvgPool1d", adaptive_forward},
                                         {"AdaptiveAvgPool2d", adaptive_forward},
                                         {"AdaptiveAvgPool3d", adaptive_forward}};
    pool_settings p = {.dims = dims};
    return sizes_expand(s, size, dims, 1, "size", p.size)
               ? module_new(s, &layers[dims - 1], &p, sizeof p)
               : NULL;
}

#define DEFINE_POOLS(dims)                                                       \
    tch_module *tch_nn_max_pool##dims##d(tch_scope *s, tch_ints kernel,          \
                                         const tch_nn_max_pool_options *options) \
    {                                                                            \
        return scope_enter(s) ? new_max(s, dims, kernel, options) : NULL;        \
    }                                                                            \
    tch_module *tch_nn_avg_pool##dims##d(tch_scope *s, tch_ints kernel,          \
                                         const tch_nn_avg_pool_options *options) \
    {                                                                            \
        return scope_enter(s) ? new_avg(s, dims, kernel, options) : NULL;        \
    }                                                                            \
    tch_module *tch_nn_adaptive_avg_pool##dims##d(tch_scope *s, tch_ints size)   \
    {                                                                            \
        return scope_enter(s) ? new_adaptive(s, dims, size) : NULL;              \
    }

DEFINE_POOLS(1)
DEFINE_POOLS(2)
DEFINE_POOLS(3)
