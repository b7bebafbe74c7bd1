/**
 * @file
 * Attention and transformers.
 */
#ifndef TORCHC_NN_ATTENTION_H
#define TORCHC_NN_ATTENTION_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_attention Attention and transformers
 * @ingroup nn
 * A boolean mask is true where attention is forbidden; a floating-point one is added to the scores.
 *
 * Python gives `need_weights`, `average_attn_weights` and `is_causal` to each call. Here they are
 * options, and `is_causal` needs no mask beside it.
 * @{
 */

/** Options of multi-head attention. */
typedef struct {
    size_t size;               /**< Set by #TCH_NN_MULTIHEAD_ATTENTION_OPTIONS_INIT. */
    int64_t kdim;              /**< Size of the keys. Default: 0, as the queries. */
    int64_t vdim;              /**< Size of the values. Default: 0, as the queries. */
    double dropout;            /**< Of the attention weights. Default: 0. */
    tch_dtype dtype;           /**< Of the parameters. Default: float32. */
    bool bias;                 /**< Whether there is a bias. Default: true. */
    bool add_bias_kv;          /**< Add a learnt key and value. Default: false. */
    bool add_zero_attn;        /**< Add a key and value of zeros. Default: false. */
    bool batch_first;          /**< The batch comes before the steps. Default: false. */
    bool need_weights;         /**< Output the weights too, which is slower. Default: true. */
    bool average_attn_weights; /**< Over the heads. Default: true. */
    bool is_causal;            /**< Hide later steps, with no mask. Default: false. */
    bool reserved[5];          /**< Leave false. */
} tch_nn_multihead_attention_options;

/** The defaults of ::tch_nn_multihead_attention_options. */
#define TCH_NN_MULTIHEAD_ATTENTION_OPTIONS_INIT                                              \
    {                                                                                        \
        sizeof(tch_nn_multihead_attention_options), 0, 0, 0, TCH_DTYPE_DEFAULT, true, false, \
            false, false, true, true, false,                                                 \
        {                                                                                    \
            false                                                                            \
        }                                                                                    \
    }

/**
 * The function twin of #TCH_NN_MULTIHEAD_ATTENTION_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_multihead_attention_options_init(tch_nn_multihead_attention_options *options,
                                                     size_t size);

/**
 * Make a `MultiheadAttention` layer.
 *
 * Inputs: `query, key, value, [key_padding_mask], [attn_mask]`. Outputs: `output, weights`; the
 * second is tch_tensor_none() unless `need_weights` is set.
 *
 * @param s          Scope that owns the result.
 * @param embed_dim  Size of the queries and of the output.
 * @param heads      How many heads there are; divides @p embed_dim.
 * @param options    Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_multihead_attention(tch_scope *s, int64_t embed_dim, int64_t heads,
                                               const tch_nn_multihead_attention_options *options);

/** Options of one encoder or decoder layer. */
typedef struct {
    size_t size;                   /**< Set by #TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT. */
    int64_t dim_feedforward;       /**< Default: 2048. */
    double dropout;                /**< Default: 0.1. */
    double layer_norm_eps;         /**< Default: 1e-5. */
    const tch_variant *activation; /**< A TransformerActivation, which is copied. Default: ReLU. */
    tch_dtype dtype;               /**< Of the parameters. Default: float32. */
    bool batch_first;              /**< The batch comes before the steps. Default: false. */
    bool norm_first;               /**< Normalise before each block. Default: false. */
    bool bias;                     /**< Whether there is a bias. Default: true. */
    bool is_causal; /**< Self-attention hides later steps, with no mask. Default: false. */
} tch_nn_transformer_layer_options;

/** The defaults of ::tch_nn_transformer_layer_options. */
#define TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT                                                      \
    {                                                                                              \
        sizeof(tch_nn_transformer_layer_options), 2048, 0.1, 1e-5, NULL, TCH_DTYPE_DEFAULT, false, \
            false, true, false                                                                     \
    }

/**
 * The function twin of #TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_transformer_layer_options_init(tch_nn_transformer_layer_options *options,
                                                   size_t size);

/**
 * Make a `TransformerEncoderLayer` layer.
 *
 * Inputs: `src, [src_mask], [src_key_padding_mask]`.
 *
 * @param s        Scope that owns the result.
 * @param d_model  Size of the last dimension.
 * @param heads    How many heads there are; divides @p d_model.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *
tch_nn_transformer_encoder_layer(tch_scope *s, int64_t d_model, int64_t heads,
                                 const tch_nn_transformer_layer_options *options);

/**
 * Make a `TransformerDecoderLayer` layer.
 *
 * Inputs: `tgt, memory, [tgt_mask], [memory_mask], [tgt_key_padding_mask],
 * [memory_key_padding_mask]`.
 *
 * @param s        Scope that owns the result.
 * @param d_model  Size of the last dimension.
 * @param heads    How many heads there are; divides @p d_model.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *
tch_nn_transformer_decoder_layer(tch_scope *s, int64_t d_model, int64_t heads,
                                 const tch_nn_transformer_layer_options *options);

/**
 * Make a `TransformerEncoder`.
 *
 * Inputs: `src, [src_mask], [src_key_padding_mask]`.
 *
 * @param s      Scope that owns the result.
 * @param layer  The layer to copy.
 * @param count  How many copies to run, one after another.
 * @param norm   A last layer, or NULL.
 * @return The network.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_transformer_encoder(tch_scope *s, tch_module *layer, int64_t count,
                                               tch_module *norm);

/**
 * Make a `TransformerDecoder`.
 *
 * Inputs: `tgt, memory, [tgt_mask], [memory_mask], [tgt_key_padding_mask],
 * [memory_key_padding_mask]`.
 *
 * @param s      Scope that owns the result.
 * @param layer  The layer to copy.
 * @param count  How many copies to run, one after another.
 * @param norm   A last layer, or NULL.
 * @return The network.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_transformer_decoder(tch_scope *s, tch_module *layer, int64_t count,
                                               tch_module *norm);

/** Options of tch_nn_transformer(). */
typedef struct {
    size_t size;                   /**< Set by #TCH_NN_TRANSFORMER_OPTIONS_INIT. */
    int64_t num_encoder_layers;    /**< Default: 6. */
    int64_t num_decoder_layers;    /**< Default: 6. */
    tch_module *custom_encoder;    /**< Used instead of a new encoder. Default: none. */
    tch_module *custom_decoder;    /**< Used instead of a new decoder. Default: none. */
    int64_t dim_feedforward;       /**< Default: 2048. */
    double dropout;                /**< Default: 0.1. */
    double layer_norm_eps;         /**< Default: 1e-5. */
    const tch_variant *activation; /**< A TransformerActivation, which is copied. Default: ReLU. */
    tch_dtype dtype;               /**< Of the parameters. Default: float32. */
    bool batch_first;              /**< The batch comes before the steps. Default: false. */
    bool norm_first;               /**< Normalise before each block. Default: false. */
    bool bias;                     /**< Whether there is a bias. Default: true. */
    bool tgt_is_causal; /**< The decoder hides later steps, with no mask. Default: false. */
} tch_nn_transformer_options;

/** The defaults of ::tch_nn_transformer_options. */
#define TCH_NN_TRANSFORMER_OPTIONS_INIT                                              \
    {                                                                                \
        sizeof(tch_nn_transformer_options), 6, 6, NULL, NULL, 2048, 0.1, 1e-5, NULL, \
            TCH_DTYPE_DEFAULT, false, false, true, false                             \
    }

/**
 * The function twin of #TCH_NN_TRANSFORMER_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_transformer_options_init(tch_nn_transformer_options *options, size_t size);

/**
 * Make a `Transformer`: an encoder and a decoder.
 *
 * Inputs: `src, tgt, [src_mask], [tgt_mask], [memory_mask], [src_key_padding_mask],
 * [tgt_key_padding_mask], [memory_key_padding_mask]`.
 *
 * @param s        Scope that owns the result.
 * @param d_model  Size of the last dimension. Python's default is 512.
 * @param heads    How many heads there are. Python's default is 8.
 * @param options  Options, or NULL.
 * @return The network.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_transformer(tch_scope *s, int64_t d_model, int64_t heads,
                                       const tch_nn_transformer_options *options);

/**
 * Make a mask that hides later steps, on the scope's device.
 *
 * @param s      Scope that owns the result.
 * @param size   The length of the sequence.
 * @param dtype  A floating-point type, or ::TCH_DTYPE_DEFAULT.
 * @return A square matrix: minus infinity above the diagonal, and 0 elsewhere.
 * @since 0.1
 */
TCH_API tch_tensor *tch_generate_square_subsequent_mask(tch_scope *s, int64_t size,
                                                        tch_dtype dtype);

/**
 * Python's `F.scaled_dot_product_attention`, also on a libtorch that lacks the operator.
 *
 * @param s          Scope that owns the result.
 * @param query      Of shape (..., L, E).
 * @param key        Of shape (..., S, E).
 * @param value      Of shape (..., S, V).
 * @param attn_mask  Added to the scores; or, unlike the other masks, true where attention is
 *                   allowed; or tch_tensor_none().
 * @param dropout_p  The chance that a weight is dropped.
 * @param is_causal  Hide later steps. Not with a mask.
 * @param scale      Multiplies the scores; #TCH_NONE means one over the root of E.
 * @return Of shape (..., L, V).
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_scaled_dot_product_attention(tch_scope *s, tch_tensor *query,
                                                                tch_tensor *key, tch_tensor *value,
                                                                tch_tensor *attn_mask,
                                                                double dropout_p, bool is_causal,
                                                                tch_scalar scale);

/**
 * Python's `F.multi_head_attention_forward`.
 *
 * @param s         Scope that owns the result.
 * @param inputs    As for the layer.
 * @param weights   Under the names that the layer gives them.
 * @param heads     How many heads there are.
 * @param training  Whether dropout applies.
 * @param options   Options, or NULL. Those that choose the parameters are not used.
 * @return As for the layer.
 * @since 0.1
 */
TCH_API tch_tensors tch_multi_head_attention_forward(
    tch_scope *s, tch_tensors inputs, const tch_state *weights, int64_t heads, bool training,
    const tch_nn_multihead_attention_options *options);

/** @} */

TCH_END_DECLS

#endif
