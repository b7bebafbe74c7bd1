/* Pooling to a given output size: adaptive and fractional. */
#include <torchc/functional_layers.h>

#include "nn/layers/layer.h"
#include "nn/resample.h"

enum {
    KEEP_SIZE = -1
};

typedef struct {
    size_t dims;
    int64_t size[MAX_SPATIAL_DIMS];   /* of the output */
    double ratio[MAX_SPATIAL_DIMS];   /* to the input, for a size of KEEP_SIZE */
    int64_t kernel[MAX_SPATIAL_DIMS]; /* only for fractional pooling */
} adaptive_settings;

/* Returns the input's shape. */
static tch_ints find_size(tch_scope *local, const adaptive_settings *p, tch_tensor *input,
                          int64_t *size)
{
    tch_ints shape = shape_checked(local, input, p->dims + 1, p->dims + 2, "input");
    for (size_t i = 0; i < p->dims; i++) {
        int64_t old = scope_ok(local) ? shape.data[shape.count - p->dims + i] : 0;
        size[i] = p->size[i] != KEEP_SIZE ? p->size[i] : (int64_t)((double)old * p->ratio[i]);
    }
    return shape;
}

static size_t avg_forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                          tch_tensor **outputs)
{
    const adaptive_settings *p = SETTINGS_OF(adaptive_settings, m);
    int64_t size[MAX_SPATIAL_DIMS];
    find_size(local, p, inputs[0], size);
    outputs[0] = adaptive_avg_pool(local, inputs[0], (tch_ints){size, p->dims});
    return 1;
}

static size_t max_forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                          tch_tensor **outputs)
{
    const adaptive_settings *p = SETTINGS_OF(adaptive_settings, m);
    int64_t size[MAX_SPATIAL_DIMS];
    find_size(local, p, inputs[0], size);
    return layer_output_all(outputs, IN_DIMS(p->dims, tch_adaptive_max_pool, )(
                                         local, inputs[0], (tch_ints){size, p->dims}));
}

static tch_module *new_adaptive(tch_scope *s, const char *name, __typeof__(max_forward) *forward,
                                size_t dims, tch_ints size)
{
    adaptive_settings p = {dims, .ratio = {1, 1, 1}};
    layer_class layer = {name, .forward_many = forward, .required_inputs = 1};
    return sizes_expand(s, size, dims, KEEP_SIZE, "size", p.size)
               ? module_new(s, layer, &p, sizeof p)
               : NULL;
}

static size_t fractional_forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                                 tch_tensor **outputs)
{
    const adaptive_settings *p = SETTINGS_OF(adaptive_settings, m);
    int64_t size[MAX_SPATIAL_DIMS];
    tch_ints shape = find_size(local, p, inputs[0], size);
    if (!scope_ok(local) || !sizes_check(local, size, p->dims, 1, "output_size"))
        return 0;
    bool is_batched = shape.count == p->dims + 2;
    tch_ints one_for_each_channel =
        TCH_INTS(is_batched ? shape.data[0] : 1, shape.data[is_batched], (int64_t)p->dims);
    tch_tensor *samples =
        tch_uniform_(local, tch_new_empty(local, inputs[0], one_for_each_channel));
    return layer_output_all(
        outputs,
        (p->dims == 2 ? tch_fractional_max_pool2d : tch_fractional_max_pool3d)(
            local, inputs[0], (tch_ints){p->kernel, p->dims}, (tch_ints){size, p->dims}, samples));
}

static tch_module *new_fractional(tch_scope *s, const char *name, size_t dims, tch_ints kernel,
                                  tch_ints size, tch_floats ratio)
{
    adaptive_settings p = {dims, .size = {KEEP_SIZE, KEEP_SIZE, KEEP_SIZE}};
    bool has_size = size.count != SIZE_MAX;
    if (!sizes_expand(s, kernel, dims, 1, "kernel", p.kernel) ||
        !scope_require(s, has_size != (ratio.count != SIZE_MAX), TCH_ERR_ARGUMENT,
                       "exactly one of 'output_size' and 'output_ratio' must be absent") ||
        !(has_size ? sizes_expand(s, size, dims, 1, "output_size", p.size)
                   : factors_expand(s, ratio, dims, "output_ratio", p.ratio)))
        return NULL;
    for (size_t i = 0; i < dims; i++) {
        if (!scope_require(s, p.ratio[i] < 1, TCH_ERR_RANGE,
                           "'output_ratio' must be below 1, not %g", p.ratio[i]))
            return NULL;
    }
    layer_class layer = {name, .forward_many = fractional_forward, .required_inputs = 1};
    return module_new(s, layer, &p, sizeof p);
}

#define DEFINE_ADAPTIVE(dims)                                                              \
    tch_module *tch_nn_adaptive_avg_pool##dims##d(tch_scope *s, tch_ints size)             \
    {                                                                                      \
        return scope_enter(s)                                                              \
                   ? new_adaptive(s, "AdaptiveAvgPool" #dims "d", avg_forward, dims, size) \
                   : NULL;                                                                 \
    }                                                                                      \
    tch_module *tch_nn_adaptive_max_pool##dims##d(tch_scope *s, tch_ints size)             \
    {                                                                                      \
        return scope_enter(s)                                                              \
                   ? new_adaptive(s, "AdaptiveMaxPool" #dims "d", max_forward, dims, size) \
                   : NULL;                                                                 \
    }

DEFINE_ADAPTIVE(1)
DEFINE_ADAPTIVE(2)
DEFINE_ADAPTIVE(3)

#define DEFINE_FRACTIONAL(dims)                                                                    \
    tch_module *tch_nn_fractional_max_pool##dims##d(tch_scope *s, tch_ints kernel,                 \
                                                    tch_ints output_size, tch_floats output_ratio) \
    {                                                                                              \
        return scope_enter(s) ? new_fractional(s, "FractionalMaxPool" #dims "d", dims, kernel,     \
                                               output_size, output_ratio)                          \
                              : NULL;                                                              \
    }                                                                                              \
    tch_tensors tch_functional_fractional_max_pool##dims##d(tch_scope *s, tch_tensor *input,       \
                                                            tch_ints kernel, tch_ints output_size, \
                                                            tch_floats output_ratio)               \
    {                                                                                              \
        if (!scope_enter(s))                                                                       \
            return FAILED_LIST(tch_tensors);                                                       \
        SCOPE_LOCAL(local, s);                                                                     \
        tch_module *m =                                                                            \
            tch_nn_fractional_max_pool##dims##d(local, kernel, output_size, output_ratio);         \
        return layer_share_all(s, local, tch_module_forward_many(local, m, TCH_TENSORS(input)));   \
    }

DEFINE_FRACTIONAL(2)
DEFINE_FRACTIONAL(3)
