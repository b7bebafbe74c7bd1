/* Layers that are one operator and have no weights. */
#include <torchc/ops/nn.h>
#include <torchc/ops/shape.h>

#include "nn/module.h"

static tch_tensor *relu_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    (void)m;
    return tch_relu(local, input);
}

tch_module *tch_nn_relu(tch_scope *s)
{
    static const layer_class layer = {"ReLU", relu_forward};
    return scope_enter(s) ? module_new(s, &layer, NULL, 0) : NULL;
}

static tch_tensor *dropout_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    return tch_dropout(local, input, *SETTINGS_OF(double, m), m->training);
}

tch_module *tch_nn_dropout(tch_scope *s, double p)
{
    static const layer_class layer = {"Dropout", dropout_forward};
    if (!scope_enter(s) ||
        !scope_require(s, p >= 0 && p <= 1, TCH_ERR_RANGE, "'p' must be from 0 to 1, not %g", p))
        return NULL;
    return module_new(s, &layer, &p, sizeof p);
}

static const tch_nn_flatten_options flatten_defaults = TCH_NN_FLATTEN_OPTIONS_INIT;

void tch_nn_flatten_options_init(tch_nn_flatten_options *options, size_t size)
{
    options_init(options, size, &flatten_defaults);
}

static tch_tensor *flatten_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const tch_nn_flatten_options *options = SETTINGS_OF(tch_nn_flatten_options, m);
    return tch_flatten_with(local, input, options->start_dim, options->end_dim);
}

tch_module *tch_nn_flatten(tch_scope *s, const tch_nn_flatten_options *options)
{
    static const layer_class layer = {"Flatten", flatten_forward};
    tch_nn_flatten_options chosen = flatten_defaults;
    return scope_enter(s) && scope_read_options(s, &chosen, options)
               ? module_new(s, &layer, &chosen, sizeof chosen)
               : NULL;
}
