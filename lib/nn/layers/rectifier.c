/* The rectifiers whose slope is learnt or drawn at random. */
#include <torchc/nn_activation.h>
#include <torchc/random.h>

#include "nn/layers/layer.h"

DEFINE_OPTIONS(prelu, TCH_NN_PRELU_OPTIONS_INIT)

static tch_tensor *prelu(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    return tch_prelu(local, input, module_at(m, WEIGHT));
}

tch_module *tch_nn_prelu(tch_scope *s, const tch_nn_prelu_options *options)
{
    tch_nn_prelu_options o = prelu_defaults;
    if (!scope_enter(s) || !scope_read_options(s, &o, options) ||
        !size_check(s, o.num_parameters, 1, "num_parameters"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, (layer_class){"PReLU", .forward = prelu}, NULL, 0);
    layer_fill(local,
               layer_add_parameter(local, m, "weight", true, TCH_INTS(o.num_parameters), o.dtype),
               o.init);
    return module_finish(s, local, m);
}

static tch_tensor *rrelu(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const double *bounds = SETTINGS_OF(double, m);
    return tch_rrelu_with(local, input, TCH_FLOAT(bounds[0]), TCH_FLOAT(bounds[1]), m->training,
                          tch_generator_none());
}

static tch_module *new_rrelu(tch_scope *s, double lower, double upper)
{
    double bounds[] = {lower, upper};
    return scope_require(s, lower <= upper, TCH_ERR_RANGE, "'upper' must be at least %g, not %g",
                         lower, upper)
               ? module_new(s, (layer_class){"RReLU", .forward = rrelu}, bounds, sizeof bounds)
               : NULL;
}

tch_module *tch_nn_rrelu(tch_scope *s)
{
    return scope_enter(s) ? new_rrelu(s, 1.0 / 8, 1.0 / 3) : NULL;
}

tch_module *tch_nn_rrelu_with(tch_scope *s, double lower, double upper)
{
    return scope_enter(s) ? new_rrelu(s, lower, upper) : NULL;
}
