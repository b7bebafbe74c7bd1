/* The Linear layer. */
#include <torchc/ops/nn.h>

#include "nn/dense.h"
#include "nn/module.h"
#include "nn/sizes.h"

static const tch_nn_linear_options default_options = TCH_NN_LINEAR_OPTIONS_INIT;

void tch_nn_linear_options_init(tch_nn_linear_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    tch_tensor *weight = module_tensor(m, MODULE_WEIGHT);
    tch_tensor *bias = module_tensor(m, MODULE_BIAS);
    tch_tensor *output = dense_forward(local, input, weight, bias);
    return output != NULL ? output : tch_linear_with(local, input, weight, bias);
}

tch_module *tch_nn_linear(tch_scope *s, int64_t in, int64_t out,
                          const tch_nn_linear_options *options)
{
    static const layer_class layer = {"Linear", forward};
    tch_nn_linear_options chosen = default_options;
    if (!scope_enter(s) || !scope_read_options(s, &chosen, options) ||
        !sizes_check(s, &in, 1, 0, "in") || !sizes_check(s, &out, 1, 0, "out"))
        return NULL;
    return module_new_weighted(s, &layer, NULL, 0, TCH_INTS(out, in), chosen.bias, chosen.dtype);
}
