/**
 * @file
 * Low-rank adapters.
 */
#ifndef TORCHC_LORA_H
#define TORCHC_LORA_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup lora Low-rank adapters
 * Fine-tuning with LoRA: a frozen linear layer gets two thin matrices, which alone are trained. See
 * @ref training.
 *
 * The layer then computes `linear(x) + scaling * B(A(dropout(x)))`. Its own weights keep their
 * names. It gains the parameters `lora_A.weight` and `lora_B.weight`, and the buffer
 * `lora_scaling`. B starts as zeros, so the results start unchanged.
 * @{
 */

/** Options of tch_module_add_lora() and tch_model_with_lora(). */
typedef struct {
    size_t size;    /**< Set by #TCH_LORA_OPTIONS_INIT. */
    int64_t rank;   /**< The rows of A and the columns of B, up to 65,536. Default: 8. */
    double alpha;   /**< The scaling is `alpha / rank`. Default: 8. */
    double dropout; /**< Of the adapter's input, in training mode. Default: 0. */
} tch_lora_options;

/** The defaults of ::tch_lora_options. */
#define TCH_LORA_OPTIONS_INIT             \
    {                                     \
        sizeof(tch_lora_options), 8, 8, 0 \
    }

/**
 * The function twin of #TCH_LORA_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.2
 */
TCH_API void tch_lora_options_init(tch_lora_options *options, size_t size);

/**
 * Give adapters to `Linear` layers of a module, and freeze all parameters but those of adapters.
 *
 * @param s        Scope that receives an error.
 * @param m        The module. It is unchanged after an error in an argument.
 * @param targets  Paths of layers, or their ends after a dot, such as "q_proj". Each must match a
 *                 layer that has no adapter yet. An empty list stands for all such layers.
 * @param options  Options, or NULL.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_module_add_lora(tch_scope *s, tch_module *m, tch_strings targets,
                                       const tch_lora_options *options);

/**
 * Add each adapter of a module into its layer's weight, and remove it.
 *
 * The weight becomes a new tensor, so one that was tied to it is not changed. It stays frozen.
 *
 * @param s  Scope that receives an error.
 * @param m  A module that has adapters.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_module_merge_lora(tch_scope *s, tch_module *m);

/**
 * Make a model with adapters on the linear layers of an exported program.
 *
 * The adapters are nodes of its graph, so it can be planned and saved like any other. A layer whose
 * weight has another use, as when it is tied to an embedding, gets none, and nor does one that is
 * quantized.
 *
 * @param s        Scope that owns the result.
 * @param m        An exported program, which does not change.
 * @param targets  As for tch_module_add_lora().
 * @param options  Options, or NULL.
 * @return A new model, in which only adapters require gradients. It shares the memory of the
 *         parameters of @p m, and has copies of its buffers.
 * @since 0.2
 */
TCH_API tch_model *tch_model_with_lora(tch_scope *s, const tch_model *m, tch_strings targets,
                                       const tch_lora_options *options);

/**
 * Make a model with each adapter of an exported program added into its layer's weight.
 *
 * @param s  Scope that owns the result.
 * @param m  A result of tch_model_with_lora(), which may have been saved and loaded since. It does
 *           not change.
 * @return A new model, with the original graph. It shares the memory of the other parameters.
 * @since 0.2
 */
TCH_API tch_model *tch_model_merged_lora(tch_scope *s, const tch_model *m);

/**
 * Pick the adapters out of a network's weights, to save them alone.
 *
 * @param s        Scope that owns the result.
 * @param weights  A result of tch_module_state() or tch_model_state() that has adapters.
 * @return A state with the same tensors under the same names.
 * @since 0.2
 */
TCH_API tch_state *tch_lora_state(tch_scope *s, const tch_state *weights);

/**
 * Copy saved adapters into those of a network.
 *
 * Any name that is missing, unexpected or of another shape is listed in one ::TCH_ERR_ARGUMENT, and
 * nothing changes.
 *
 * @param s         Scope that receives an error.
 * @param weights   A result of tch_module_state() or tch_model_state(), which shares the network's
 *                  memory.
 * @param adapters  The names of tch_lora_state(). As in the files of Hugging Face's PEFT, they may
 *                  start with "base_model.model.", and the scalings may be missing.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_lora_load_state(tch_scope *s, tch_state *weights, const tch_state *adapters);

/** @} */

TCH_END_DECLS

#endif
