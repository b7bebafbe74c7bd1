/* Pooling over a sliding window, in one to three dimensions. */
#include <torchc/functional_layers.h>

#include "nn/layers/window.h"
#include "ops/kernels/kernels.h"

typedef struct {
    window window;
    union {
        tch_nn_max_pool_options max;
        tch_nn_avg_pool_options avg;
        struct {
            double power;
            bool ceil_mode;
        } lp;
    };
} pool_settings;

#define WINDOW_ARGUMENTS(w) WINDOW_INTS(w, size), WINDOW_INTS(w, stride), WINDOW_INTS(w, padding)

DEFINE_OPTIONS(max_pool, TCH_NN_MAX_POOL_OPTIONS_INIT)
DEFINE_OPTIONS(avg_pool, TCH_NN_AVG_POOL_OPTIONS_INIT)
DEFINE_OPTIONS(lp_pool, TCH_NN_LP_POOL_OPTIONS_INIT)

static tch_tensor *max_pool(tch_scope *local, tch_tensor *input, const window *w,
                            const int64_t *dilation, bool ceil_mode)
{
    const kernel_window sliding = {w->stride, w->padding, dilation};
    tch_tensor *output =
        w->dims == 2 ? kernel_max_pool2d(local, input, w->size, sliding, ceil_mode) : NULL;
    if (output != NULL)
        return output;
    return IN_DIMS(w->dims, tch_max_pool, _with)(local, input, WINDOW_ARGUMENTS(*w),
                                                 (tch_ints){dilation, w->dims}, ceil_mode);
}

static size_t max_forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                          tch_tensor **outputs)
{
    const pool_settings *p = SETTINGS_OF(pool_settings, m);
    if (!p->max.return_indices) {
        outputs[0] = max_pool(local, inputs[0], &p->window, p->max.dilation, p->max.ceil_mode);
        return 1;
    }
    return layer_output_all(outputs,
                            IN_DIMS(p->window.dims, tch_max_pool, _with_indices_with)(
                                local, inputs[0], WINDOW_ARGUMENTS(p->window),
                                (tch_ints){p->max.dilation, p->window.dims}, p->max.ceil_mode));
}

static tch_module *new_max(tch_scope *s, const char *name, size_t dims, tch_ints kernel,
                           const tch_nn_max_pool_options *options)
{
    pool_settings p = {.max = max_pool_defaults};
    if (!scope_read_options(s, &p.max, options) ||
        !window_read(s, dims, kernel, p.max.stride, p.max.padding, &p.window) ||
        !sizes_check(s, p.max.dilation, dims, 1, "dilation"))
        return NULL;
    return module_new(s, (layer_class){name, .forward_many = max_forward, .required_inputs = 1}, &p,
                      sizeof p);
}

static tch_tensor *avg_pool(tch_scope *local, tch_tensor *input, const window *w,
                            const tch_nn_avg_pool_options *o)
{
    if (w->dims == 1)
        return tch_avg_pool1d_with(local, input, WINDOW_ARGUMENTS(*w), o->ceil_mode,
                                   o->count_include_pad);
    return (w->dims == 2 ? tch_avg_pool2d_with : tch_avg_pool3d_with)(
        local, input, WINDOW_ARGUMENTS(*w), o->ceil_mode, o->count_include_pad,
        o->divisor_override != 0 ? TCH_INT(o->divisor_override) : TCH_NONE);
}

static tch_tensor *avg_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const pool_settings *p = SETTINGS_OF(pool_settings, m);
    return avg_pool(local, input, &p->window, &p->avg);
}

static tch_module *new_avg(tch_scope *s, const char *name, size_t dims, tch_ints kernel,
                           const tch_nn_avg_pool_options *options)
{
    pool_settings p = {.avg = avg_pool_defaults};
    if (!scope_read_options(s, &p.avg, options) ||
        !window_read(s, dims, kernel, p.avg.stride, p.avg.padding, &p.window) ||
        !scope_require(s, dims > 1 || p.avg.divisor_override == 0, TCH_ERR_ARGUMENT,
                       "'divisor_override' must be 0 in one dimension"))
        return NULL;
    return module_new(s, (layer_class){name, .forward = avg_forward}, &p, sizeof p);
}

static tch_tensor *lp_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const pool_settings *p = SETTINGS_OF(pool_settings, m);
    if (isinf(p->lp.power)) {
        tch_scalar sign = TCH_INT(p->lp.power > 0 ? 1 : -1);
        tch_tensor *greatest = max_pool(local, tch_mul_scalar(local, tch_abs(local, input), sign),
                                        &p->window, max_pool_defaults.dilation, p->lp.ceil_mode);
        return tch_mul_scalar(local, greatest, sign);
    }
    tch_nn_avg_pool_options averaging = avg_pool_defaults;
    averaging.ceil_mode = p->lp.ceil_mode;
    tch_tensor *mean = avg_pool(local, tch_pow_scalar(local, input, TCH_FLOAT(p->lp.power)),
                                &p->window, &averaging);
    /* Keeps the values, but gives a gradient of 0 where the root's would be infinite. */
    mean = tch_mul(local, tch_sign(local, mean), tch_relu(local, tch_abs(local, mean)));
    double volume = 1;
    for (size_t i = 0; i < p->window.dims; i++)
        volume *= (double)p->window.size[i];
    return tch_pow_scalar(local, tch_mul_scalar(local, mean, TCH_FLOAT(volume)),
                          TCH_FLOAT(1 / p->lp.power));
}

static tch_module *new_lp(tch_scope *s, const char *name, size_t dims, double norm_type,
                          tch_ints kernel, const tch_nn_lp_pool_options *options)
{
    tch_nn_lp_pool_options chosen = lp_pool_defaults;
    pool_settings p = {.lp.power = norm_type};
    if (!scope_read_options(s, &chosen, options) ||
        !window_read(s, dims, kernel, chosen.stride, NULL, &p.window) ||
        !scope_require(s, fabs(norm_type) > 0, TCH_ERR_RANGE,
                       "'norm_type' must be above or below 0, not %g", norm_type))
        return NULL;
    p.lp.ceil_mode = chosen.ceil_mode;
    return module_new(s, (layer_class){name, .forward = lp_forward}, &p, sizeof p);
}

#define DEFINE_POOLS(dims)                                                                      \
    tch_module *tch_nn_max_pool##dims##d(tch_scope *s, tch_ints kernel,                         \
                                         const tch_nn_max_pool_options *options)                \
    {                                                                                           \
        return scope_enter(s) ? new_max(s, "MaxPool" #dims "d", dims, kernel, options) : NULL;  \
    }                                                                                           \
    tch_module *tch_nn_avg_pool##dims##d(tch_scope *s, tch_ints kernel,                         \
                                         const tch_nn_avg_pool_options *options)                \
    {                                                                                           \
        return scope_enter(s) ? new_avg(s, "AvgPool" #dims "d", dims, kernel, options) : NULL;  \
    }                                                                                           \
    tch_module *tch_nn_lp_pool##dims##d(tch_scope *s, double norm_type, tch_ints kernel,        \
                                        const tch_nn_lp_pool_options *options)                  \
    {                                                                                           \
        return scope_enter(s) ? new_lp(s, "LPPool" #dims "d", dims, norm_type, kernel, options) \
                              : NULL;                                                           \
    }                                                                                           \
    tch_tensor *tch_lp_pool##dims##d(tch_scope *s, tch_tensor *input, double norm_type,         \
                                     tch_ints kernel, const tch_nn_lp_pool_options *options)    \
    {                                                                                           \
        if (!scope_enter(s))                                                                    \
            return NULL;                                                                        \
        SCOPE_LOCAL(local, s);                                                                  \
        tch_module *m = tch_nn_lp_pool##dims##d(local, norm_type, kernel, options);             \
        return scope_share(s, tch_module_forward(local, m, input));                             \
    }

DEFINE_POOLS(1)
DEFINE_POOLS(2)
DEFINE_POOLS(3)
