/* Dropout of elements and of channels. */
#include <torchc/functional.h>
#include <torchc/nn_dropout.h>

#include "nn/layers/layer.h"

/* An input with fewer than `batched_dims` dimensions is one example. */
static tch_tensor *drop_channels(tch_scope *s, tch_tensor *input, double p, bool training,
                                 size_t batched_dims)
{
    SCOPE_LOCAL(local, s);
    tch_ints shape = shape_checked(local, input, 0, SIZE_MAX, "input");
    if (!scope_ok(local) || !chance_check(local, p, "p"))
        return NULL;
    if (shape.count >= batched_dims)
        return scope_share(s, tch_feature_dropout(local, input, p, training));
    tch_tensor *batch = tch_feature_dropout(local, tch_unsqueeze(local, input, 0), p, training);
    return scope_share(s, tch_squeeze_dim(local, batch, 0));
}

tch_tensor *tch_dropout1d(tch_scope *s, tch_tensor *input, double p, bool training)
{
    return scope_enter(s) && shape_checked(s, input, 2, 3, "input").count > 0
               ? drop_channels(s, input, p, training, 3)
               : NULL;
}

/* Python takes three dimensions as a batch of sequences, not as one image. */
tch_tensor *tch_dropout2d(tch_scope *s, tch_tensor *input, double p, bool training)
{
    return scope_enter(s) ? drop_channels(s, input, p, training, 0) : NULL;
}

tch_tensor *tch_dropout3d(tch_scope *s, tch_tensor *input, double p, bool training)
{
    return scope_enter(s) && shape_checked(s, input, 4, 5, "input").count > 0
               ? drop_channels(s, input, p, training, 5)
               : NULL;
}

typedef struct {
    __typeof__(tch_dropout) *drop;
    double p;
} dropout_settings;

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const dropout_settings *d = SETTINGS_OF(dropout_settings, m);
    return d->drop(local, input, d->p, m->training);
}

bool dropout_is_idle(const tch_module *m)
{
    return !m->training || SETTINGS_OF(dropout_settings, m)->p == 0;
}

#define DEFINE_DROPOUT(function, name)                                                    \
    tch_module *tch_nn_##function(tch_scope *s, double p)                                 \
    {                                                                                     \
        dropout_settings d = {tch_##function, p};                                         \
        return scope_enter(s) && chance_check(s, p, "p")                                  \
                   ? module_new(s, (layer_class){name, .forward = forward}, &d, sizeof d) \
                   : NULL;                                                                \
    }

DEFINE_DROPOUT(dropout, "Dropout")
DEFINE_DROPOUT(dropout1d, "Dropout1d")
DEFINE_DROPOUT(dropout2d, "Dropout2d")
DEFINE_DROPOUT(dropout3d, "Dropout3d")
DEFINE_DROPOUT(alpha_dropout, "AlphaDropout")
DEFINE_DROPOUT(feature_alpha_dropout, "FeatureAlphaDropout")
