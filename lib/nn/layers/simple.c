/* Layers that are one call with at most two numbers: the activations, and the shuffles. */
#include <torchc/functional.h>
#include <torchc/nn.h>
#include <torchc/nn_activation.h>
#include <torchc/nn_shape.h>

#include "nn/layers/layer.h"

/* The one function that is set gets the input, and the numbers that it has room for. */
typedef struct {
    const char *name;
    tch_tensor *(*plain)(tch_scope *, tch_tensor *);
    tch_tensor *(*with_int)(tch_scope *, tch_tensor *, int64_t);
    tch_tensor *(*with_real)(tch_scope *, tch_tensor *, tch_scalar);
    tch_tensor *(*with_reals)(tch_scope *, tch_tensor *, tch_scalar, tch_scalar);
    int64_t integer;
    double reals[2];
} simple_layer;

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const simple_layer *layer = SETTINGS_OF(simple_layer, m);
    if (layer->plain != NULL)
        return layer->plain(local, input);
    if (layer->with_int != NULL)
        return layer->with_int(local, input, layer->integer);
    if (layer->with_real != NULL)
        return layer->with_real(local, input, TCH_FLOAT(layer->reals[0]));
    return layer->with_reals(local, input, TCH_FLOAT(layer->reals[0]), TCH_FLOAT(layer->reals[1]));
}

static tch_module *new_simple(tch_scope *s, simple_layer layer)
{
    return module_new(s, (layer_class){layer.name, .forward = forward}, &layer, sizeof layer);
}

static tch_tensor *identity(tch_scope *local, tch_tensor *input)
{
    (void)local;
    return input;
}

static tch_tensor *softmax2d(tch_scope *local, tch_tensor *input)
{
    shape_checked(local, input, 3, 4, "input");
    return tch_softmax(local, input, -3);
}

static tch_tensor *gelu_tanh(tch_scope *local, tch_tensor *input)
{
    return tch_gelu_with(local, input, "tanh");
}

static tch_tensor *elu(tch_scope *local, tch_tensor *input, tch_scalar alpha)
{
    return tch_elu_with(local, input, alpha, TCH_INT(1), TCH_INT(1));
}

/* The parameters are in brackets, and the check may use them. */
#define DEFINE_CHECKED(function, parameters, check, ...)                                      \
    tch_module *tch_nn_##function parameters                                                  \
    {                                                                                         \
        return scope_enter(s) && (check) ? new_simple(s, (simple_layer){__VA_ARGS__}) : NULL; \
    }
#define DEFINE(function, ...) DEFINE_CHECKED(function, (tch_scope * s), true, __VA_ARGS__)

DEFINE(identity, "Identity", .plain = identity)
DEFINE(relu, "ReLU", .plain = tch_relu)
DEFINE(relu6, "ReLU6", .with_reals = tch_hardtanh_with, .reals = {0, 6})
DEFINE(selu, "SELU", .plain = tch_selu)
DEFINE(silu, "SiLU", .plain = tch_silu)
DEFINE(mish, "Mish", .plain = tch_mish)
DEFINE(sigmoid, "Sigmoid", .plain = tch_sigmoid)
DEFINE(log_sigmoid, "LogSigmoid", .plain = tch_log_sigmoid)
DEFINE(hardsigmoid, "Hardsigmoid", .plain = tch_hardsigmoid)
DEFINE(hardswish, "Hardswish", .plain = tch_hardswish)
DEFINE(tanh, "Tanh", .plain = tch_tanh)
DEFINE(tanhshrink, "Tanhshrink", .plain = tch_tanhshrink)
DEFINE(softsign, "Softsign", .plain = tch_softsign)
DEFINE(softmax2d, "Softmax2d", .plain = softmax2d)
DEFINE(gelu, "GELU", .plain = tch_gelu)
DEFINE(elu, "ELU", .plain = tch_elu)
DEFINE(celu, "CELU", .plain = tch_celu)
DEFINE(leaky_relu, "LeakyReLU", .plain = tch_leaky_relu)
DEFINE(hardshrink, "Hardshrink", .plain = tch_hardshrink)
DEFINE(softshrink, "Softshrink", .plain = tch_softshrink)
DEFINE(hardtanh, "Hardtanh", .plain = tch_hardtanh)
DEFINE(softplus, "Softplus", .plain = tch_softplus)
DEFINE(glu, "GLU", .plain = tch_glu)

#define DEFINE_WITH_INT(function, name, call, parameter, check)                                 \
    DEFINE_CHECKED(function, (tch_scope * s, int64_t parameter), check, name, .with_int = call, \
                   .integer = parameter)

DEFINE_WITH_INT(glu_with, "GLU", tch_glu_with, dim, true)
DEFINE_WITH_INT(softmax, "Softmax", tch_softmax, dim, true)
DEFINE_WITH_INT(softmin, "Softmin", tch_softmin, dim, true)
DEFINE_WITH_INT(log_softmax, "LogSoftmax", tch_log_softmax, dim, true)
DEFINE_WITH_INT(pixel_shuffle, "PixelShuffle", tch_pixel_shuffle, factor,
                size_check(s, factor, 1, "factor"))
DEFINE_WITH_INT(pixel_unshuffle, "PixelUnshuffle", tch_pixel_unshuffle, factor,
                size_check(s, factor, 1, "factor"))
DEFINE_WITH_INT(channel_shuffle, "ChannelShuffle", tch_channel_shuffle, groups,
                size_check(s, groups, 1, "groups"))

#define DEFINE_WITH_REAL(function, name, call, parameter, check)                                \
    DEFINE_CHECKED(function, (tch_scope * s, double parameter), check, name, .with_real = call, \
                   .reals = {parameter})

DEFINE_WITH_REAL(elu_with, "ELU", elu, alpha, true)
DEFINE_WITH_REAL(celu_with, "CELU", tch_celu_with, alpha,
                 scope_require(s, fabs(alpha) > 0, TCH_ERR_RANGE,
                               "'alpha' must be above or below 0, not %g", alpha))
DEFINE_WITH_REAL(leaky_relu_with, "LeakyReLU", tch_leaky_relu_with, negative_slope, true)
DEFINE_WITH_REAL(hardshrink_with, "Hardshrink", tch_hardshrink_with, lambd, true)
DEFINE_WITH_REAL(softshrink_with, "Softshrink", tch_softshrink_with, lambd,
                 nonnegative_check(s, lambd, "lambd"))

#define DEFINE_WITH_REALS(function, name, call, first, second, check)                   \
    DEFINE_CHECKED(function, (tch_scope * s, double first, double second), check, name, \
                   .with_reals = call, .reals = {first, second})

DEFINE_WITH_REALS(threshold, "Threshold", tch_threshold, threshold, value, true)
DEFINE_WITH_REALS(softplus_with, "Softplus", tch_softplus_with, beta, threshold, true)
DEFINE_WITH_REALS(hardtanh_with, "Hardtanh", tch_hardtanh_with, min_val, max_val,
                  scope_require(s, max_val > min_val, TCH_ERR_RANGE,
                                "'max_val' must be above %g, not %g", min_val, max_val))

tch_module *tch_nn_gelu_with(tch_scope *s, const char *approximate)
{
    if (!scope_enter(s) || !scope_check_pointer(s, approximate, "approximate"))
        return NULL;
    bool is_exact = strcmp(approximate, "none") == 0;
    return scope_require(s, is_exact || strcmp(approximate, "tanh") == 0, TCH_ERR_ARGUMENT,
                         "'approximate' must be \"none\" or \"tanh\", not \"%s\"", approximate)
               ? new_simple(s, (simple_layer){"GELU", .plain = is_exact ? tch_gelu : gelu_tanh})
               : NULL;
}
