/* Layers that compare two batches of vectors. */
#include <torchc/nn_distance.h>

#include "nn/layers/layer.h"

typedef struct {
    int64_t dim;
    double p, eps;
    bool keepdim;
} distance_settings;

static tch_tensor *cosine(tch_scope *local, const tch_module *m, tch_tensor *const *inputs)
{
    const distance_settings *d = SETTINGS_OF(distance_settings, m);
    return tch_cosine_similarity_with(local, inputs[0], inputs[1], d->dim, d->eps);
}

static tch_tensor *pairwise(tch_scope *local, const tch_module *m, tch_tensor *const *inputs)
{
    const distance_settings *d = SETTINGS_OF(distance_settings, m);
    return tch_pairwise_distance_with(local, inputs[0], inputs[1], d->p, d->eps, d->keepdim);
}

static const layer_class cosine_layer = {"CosineSimilarity", .combine = cosine,
                                         .required_inputs = 2};
static const layer_class pairwise_layer = {"PairwiseDistance", .combine = pairwise,
                                           .required_inputs = 2};

static tch_module *new_layer(tch_scope *s, layer_class layer, distance_settings d)
{
    return nonnegative_check(s, d.eps, "eps") ? module_new(s, layer, &d, sizeof d) : NULL;
}

tch_module *tch_nn_cosine_similarity(tch_scope *s)
{
    distance_settings d = {.dim = 1, .eps = 1e-8};
    return scope_enter(s) ? new_layer(s, cosine_layer, d) : NULL;
}

tch_module *tch_nn_cosine_similarity_with(tch_scope *s, int64_t dim, double eps)
{
    distance_settings d = {.dim = dim, .eps = eps};
    return scope_enter(s) ? new_layer(s, cosine_layer, d) : NULL;
}

tch_module *tch_nn_pairwise_distance(tch_scope *s)
{
    distance_settings d = {.p = 2, .eps = 1e-6};
    return scope_enter(s) ? new_layer(s, pairwise_layer, d) : NULL;
}

tch_module *tch_nn_pairwise_distance_with(tch_scope *s, double p, double eps, bool keepdim)
{
    distance_settings d = {.p = p, .eps = eps, .keepdim = keepdim};
    return scope_enter(s) ? new_layer(s, pairwise_layer, d) : NULL;
}
