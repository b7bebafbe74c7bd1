/* Normalisation by neighbouring channels. */
#include <torchc/functional_layers.h>
#include <torchc/nn_norm.h>

#include "nn/layers/layer.h"

typedef struct {
    int64_t size;
    double alpha, beta, k;
} response_settings;

#define DEFAULTS(size) ((response_settings){size, 1e-4, 0.75, 1})

/* The input's squares as (N, 1, C, rest), so that pooling can slide along the channels. */
static tch_tensor *squares_of(tch_scope *local, tch_tensor *input)
{
    return tch_unsqueeze(local, tch_flatten_with(local, tch_square(local, input), 2, -1), 1);
}

static tch_tensor *sum_neighbours(tch_scope *local, tch_tensor *squares, int64_t before,
                                  int64_t after)
{
    tch_tensor *padded = tch_constant_pad_nd(local, squares, TCH_INTS(0, 0, before, after));
    return tch_avg_pool2d_with(local, padded, TCH_INTS(before + 1 + after, 1), TCH_INTS(1, 1),
                               TCH_INTS(0, 0), false, true, TCH_INT(1));
}

static tch_tensor *divide(tch_scope *local, const response_settings *r, tch_tensor *input,
                          tch_tensor *sums)
{
    tch_tensor *scaled = tch_mul_scalar(local, tch_reshape_as(local, sums, input),
                                        TCH_FLOAT(r->alpha / (double)r->size));
    tch_tensor *base = tch_add_scalar(local, scaled, TCH_FLOAT(r->k));
    return tch_div(local, input, tch_pow_scalar(local, base, TCH_FLOAT(r->beta)));
}

static tch_tensor *normalize(tch_scope *local, const response_settings *r, tch_tensor *input)
{
    shape_checked(local, input, 3, SIZE_MAX, "input");
    if (tch_tensor_numel(local, input) == 0)
        return scope_ok(local) ? input : NULL;
    return divide(local, r, input,
                  sum_neighbours(local, squares_of(local, input), r->size / 2, (r->size - 1) / 2));
}

static tch_tensor *local_response_norm(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    return normalize(local, SETTINGS_OF(response_settings, m), input);
}

/* PyTorch's sliding sum never lets go of channel 0, and weights trained on it expect that. */
static tch_tensor *cross_map_lrn2d(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const response_settings *r = SETTINGS_OF(response_settings, m);
    int64_t channels = shape_checked(local, input, 4, 4, "input").data[1];
    int64_t reach = (r->size - 1) / 2;
    tch_tensor *squares = squares_of(local, input);
    tch_tensor *sums = sum_neighbours(local, squares, reach, reach);
    if (channels > reach + 1)
        tch_add_(local, tch_narrow(local, sums, 2, reach + 1, channels - reach - 1),
                 tch_narrow(local, squares, 2, 0, 1));
    return divide(local, r, input, sums);
}

static tch_module *new_layer(tch_scope *s, layer_class layer, response_settings r)
{
    return size_check(s, r.size, 1, "size") ? module_new(s, layer, &r, sizeof r) : NULL;
}

#define DEFINE_RESPONSE_NORM(function, name)                                                      \
    tch_module *tch_nn_##function(tch_scope *s, int64_t size)                                     \
    {                                                                                             \
        return scope_enter(s)                                                                     \
                   ? new_layer(s, (layer_class){name, .forward = function}, DEFAULTS(size))       \
                   : NULL;                                                                        \
    }                                                                                             \
    tch_module *tch_nn_##function##_with(tch_scope *s, int64_t size, double alpha, double beta,   \
                                         double k)                                                \
    {                                                                                             \
        response_settings r = {size, alpha, beta, k};                                             \
        return scope_enter(s) ? new_layer(s, (layer_class){name, .forward = function}, r) : NULL; \
    }

DEFINE_RESPONSE_NORM(local_response_norm, "LocalResponseNorm")
DEFINE_RESPONSE_NORM(cross_map_lrn2d, "CrossMapLRN2d")

tch_tensor *tch_local_response_norm(tch_scope *s, tch_tensor *input, int64_t size, double alpha,
                                    double beta, double k)
{
    if (!scope_enter(s) || !size_check(s, size, 1, "size"))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, normalize(local, &(response_settings){size, alpha, beta, k}, input));
}
