/* What the built-in layers share. */
#ifndef NN_LAYERS_LAYER_H
#define NN_LAYERS_LAYER_H

#include <math.h>

#include <torchc/ops.h>

#include "nn/module/module.h"
#include "nn/sizes.h"
#include "ops/lookup.h"
#include "variant/table.h"

/* Defines NAME_defaults and tch_nn_NAME_options_init. */
#define DEFINE_OPTIONS(name, initial)                                                \
    static const tch_nn_##name##_options name##_defaults = initial;                  \
    void tch_nn_##name##_options_init(tch_nn_##name##_options *options, size_t size) \
    {                                                                                \
        options_init(options, size, &name##_defaults);                               \
    }

/* The positions of the first two members of most layers. */
enum {
    WEIGHT,
    BIAS
};

/* Adds a parameter for the caller to fill, or tch_tensor_none() unless `is_wanted`. It leaves
 * `local` in the modes for making weights. */
tch_tensor *layer_add_parameter(tch_scope *local, tch_module *m, const char *name, bool is_wanted,
                                tch_ints shape, tch_dtype dtype);

/* The two fills skip tch_tensor_none(). The uniform one draws from within 1 / sqrt(fan) of 0. */
void layer_fill(tch_scope *local, tch_tensor *t, double value);
void layer_fill_uniform(tch_scope *local, tch_tensor *t, int64_t fan);

/* Adds the weight of ones and the bias of zeros that follow a normalisation. */
void layer_add_affine(tch_scope *local, tch_module *m, bool is_affine, bool has_bias,
                      tch_ints shape, tch_dtype dtype);

/* A module whose members are a weight and a bias, initialised as Linear and ConvNd do it. The bias
 * has `outputs` elements. */
tch_module *layer_new_weighted(tch_scope *s, layer_class layer, const void *settings, size_t size,
                               tch_ints weight_shape, int64_t outputs, bool has_bias,
                               tch_dtype dtype);

/* A Linear, for the layers that contain one. */
tch_module *layer_new_linear(tch_scope *local, int64_t in, int64_t out, bool has_bias,
                             tch_dtype dtype);

/* The class of a Linear, and its forward pass. An adapter replaces the latter. */
extern const layer_class linear_class;
tch_tensor *linear_forward(tch_scope *local, const tch_module *m, tch_tensor *input);

/* Python's F.linear, on the fastest kernel. */
tch_tensor *linear_apply(tch_scope *local, tch_tensor *input, tch_tensor *weight, tch_tensor *bias);

/* What a forward pass returns whose outputs are an operator's. */
static inline size_t layer_output_all(tch_tensor **outputs, tch_tensors results)
{
    for (size_t i = 0; i < results.count; i++)
        outputs[i] = results.data[i];
    return results.count;
}

/* What a public function returns whose results were made in `local`. */
static inline tch_tensors layer_share_all(tch_scope *s, const tch_scope *local, tch_tensors results)
{
    void *shared = scope_ok(local) ? scope_share_all(s, results.data, results.count) : NULL;
    return LIST_OR_FAILED(tch_tensors, shared, results.count);
}

/* Whether a dropout layer passes its input on as it is. */
bool dropout_is_idle(const tch_module *m);

#endif
