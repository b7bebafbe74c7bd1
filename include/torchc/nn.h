/**
 * @file
 * Linear layers and containers.
 */
#ifndef TORCHC_NN_H
#define TORCHC_NN_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn Layers
 * The layers of `torch.nn`, with Python's defaults, initial weights and names for them.
 *
 * Parameters are made on the scope's device, from its generator. A size such as `kernel` has one
 * integer for each dimension, or one for all. An option with three values uses as many as the layer
 * has dimensions. A layer with no options struct may have a `_with` form, which takes the arguments
 * that have defaults.
 *
 * A layer has one input and one output unless others are listed; optional inputs are in brackets.
 * @{
 */

/** Options of tch_nn_linear() and tch_nn_bilinear(). */
typedef struct {
    size_t size;      /**< Set by #TCH_NN_LINEAR_OPTIONS_INIT. */
    tch_dtype dtype;  /**< Of the parameters. Default: float32. */
    bool bias;        /**< Whether there is a bias. Default: true. */
    bool reserved[3]; /**< Leave false. */
} tch_nn_linear_options;

/** The defaults of ::tch_nn_linear_options. */
#define TCH_NN_LINEAR_OPTIONS_INIT                              \
    {                                                           \
        sizeof(tch_nn_linear_options), TCH_DTYPE_DEFAULT, true, \
        {                                                       \
            false                                               \
        }                                                       \
    }

/**
 * The function twin of #TCH_NN_LINEAR_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_linear_options_init(tch_nn_linear_options *options, size_t size);

/**
 * Make a `Linear` layer.
 *
 * @param s        Scope that owns the result.
 * @param in       Size of the input's last dimension.
 * @param out      Size of the output's.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_linear(tch_scope *s, int64_t in, int64_t out,
                                  const tch_nn_linear_options *options);

/**
 * Make a `Bilinear` layer.
 *
 * Inputs: `input1, input2`.
 *
 * @param s        Scope that owns the result.
 * @param in1      Size of the first input's last dimension.
 * @param in2      Size of the second's.
 * @param out      Size of the output's.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_bilinear(tch_scope *s, int64_t in1, int64_t in2, int64_t out,
                                    const tch_nn_linear_options *options);

/**
 * Make an `Identity` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_identity(tch_scope *s);

/**
 * Make a `Sequential`, which runs layers one after another.
 *
 * The first layer gets all inputs, and the last gives all outputs. Any other gets as many outputs
 * of the layer before as it has required inputs, so a `Linear` can follow an `LSTM`.
 *
 * @param s       Scope that owns the result.
 * @param layers  The layers, which are named "0", "1" and so on. To choose names, start with none
 *                and use tch_module_register_module().
 * @return The network.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_sequential(tch_scope *s, tch_modules layers);

/**
 * Make a `ModuleList`, which holds modules and has no forward pass.
 *
 * @param s        Scope that owns the result.
 * @param modules  The modules, which are named "0", "1" and so on.
 * @return The container.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_module_list(tch_scope *s, tch_modules modules);

/**
 * Make a `ModuleDict`, which holds modules and has no forward pass.
 *
 * @param s        Scope that owns the result.
 * @param names    Their names.
 * @param modules  One module for each name.
 * @return The container.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_module_dict(tch_scope *s, tch_strings names, tch_modules modules);

/**
 * Make a `ParameterList`, which holds parameters and has no forward pass.
 *
 * @param s           Scope that owns the result.
 * @param parameters  As for tch_module_register_parameter(). They are named "0", "1" and so on.
 * @return The container.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_parameter_list(tch_scope *s, tch_tensors parameters);

/**
 * Make a `ParameterDict`, which holds parameters and has no forward pass.
 *
 * @param s           Scope that owns the result.
 * @param names       Their names.
 * @param parameters  One for each name, as for tch_module_register_parameter().
 * @return The container.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_parameter_dict(tch_scope *s, tch_strings names, tch_tensors parameters);

/**
 * Add a module to the end of a `Sequential` or a `ModuleList`.
 *
 * @param s          Scope that receives an error.
 * @param container  The container.
 * @param child      The module. Its name is the first free number from the count of members up.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_nn_append(tch_scope *s, tch_module *container, tch_module *child);

/** @} */

TCH_END_DECLS

#endif
