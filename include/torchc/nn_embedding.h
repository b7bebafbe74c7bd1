/**
 * @file
 * Embedding layers.
 */
#ifndef TORCHC_NN_EMBEDDING_H
#define TORCHC_NN_EMBEDDING_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_embedding Embeddings
 * @ingroup nn
 * Layers that look up rows of a table. With `max_norm`, a forward pass changes the table, so only
 * one thread may run it at a time.
 * @{
 */

/** Options of embeddings. */
typedef struct {
    size_t size;             /**< Set by #TCH_NN_EMBEDDING_OPTIONS_INIT. */
    tch_scalar padding_idx;  /**< A row that is not trained. Default: #TCH_NONE. */
    tch_scalar max_norm;     /**< Rows in use are shortened to this. Default: #TCH_NONE. */
    double norm_type;        /**< The exponent for `max_norm`. Default: 2. */
    tch_dtype dtype;         /**< Of the parameters. Default: float32. */
    bool scale_grad_by_freq; /**< Default: false. */
    bool sparse;             /**< Whether the gradient is sparse. Default: false. */
    bool reserved[2];        /**< Leave false. */
} tch_nn_embedding_options;

/** The defaults of ::tch_nn_embedding_options. */
#define TCH_NN_EMBEDDING_OPTIONS_INIT                                                             \
    {                                                                                             \
        sizeof(tch_nn_embedding_options), {TCH_SCALAR_NONE, 0, 0, 0}, {TCH_SCALAR_NONE, 0, 0, 0}, \
            2, TCH_DTYPE_DEFAULT, false, false,                                                   \
        {                                                                                         \
            false                                                                                 \
        }                                                                                         \
    }

/**
 * The function twin of #TCH_NN_EMBEDDING_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_embedding_options_init(tch_nn_embedding_options *options, size_t size);

/**
 * Make an `Embedding` layer.
 *
 * @param s        Scope that owns the result.
 * @param count    How many rows there are.
 * @param dim      The length of each.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_embedding(tch_scope *s, int64_t count, int64_t dim,
                                     const tch_nn_embedding_options *options);

/**
 * Make an `Embedding` layer over given rows.
 *
 * @param s        Scope that owns the result.
 * @param weight   A matrix, whose memory the layer shares.
 * @param freeze   Whether it needs no gradient. Python's default is true.
 * @param options  Options, or NULL. Their `dtype` is not used.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_embedding_from_pretrained(tch_scope *s, tch_tensor *weight, bool freeze,
                                                     const tch_nn_embedding_options *options);

/** Options of bags of embeddings. */
typedef struct {
    size_t size;              /**< Set by #TCH_NN_EMBEDDING_BAG_OPTIONS_INIT. */
    tch_scalar padding_idx;   /**< A row that is not trained. Default: #TCH_NONE. */
    tch_scalar max_norm;      /**< Rows in use are shortened to this. Default: #TCH_NONE. */
    double norm_type;         /**< The exponent for `max_norm`. Default: 2. */
    tch_tag mode;             /**< An EmbeddingBagMode. Default: mean. */
    tch_dtype dtype;          /**< Of the parameters. Default: float32. */
    bool scale_grad_by_freq;  /**< Default: false. */
    bool sparse;              /**< Whether the gradient is sparse. Default: false. */
    bool include_last_offset; /**< The offsets end with the total. Default: false. */
    bool reserved[5];         /**< Leave false. */
} tch_nn_embedding_bag_options;

/** The defaults of ::tch_nn_embedding_bag_options. */
#define TCH_NN_EMBEDDING_BAG_OPTIONS_INIT                                                        \
    {                                                                                            \
        sizeof(tch_nn_embedding_bag_options), {TCH_SCALAR_NONE, 0, 0, 0},                        \
            {TCH_SCALAR_NONE, 0, 0, 0}, 2, TCH_TAG_MEAN, TCH_DTYPE_DEFAULT, false, false, false, \
        {                                                                                        \
            false                                                                                \
        }                                                                                        \
    }

/**
 * The function twin of #TCH_NN_EMBEDDING_BAG_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_embedding_bag_options_init(tch_nn_embedding_bag_options *options, size_t size);

/**
 * Make an `EmbeddingBag` layer.
 *
 * Inputs: `input, [offsets], [per_sample_weights]`. A matrix has a bag in each row and no offsets;
 * a vector needs them.
 *
 * @param s        Scope that owns the result.
 * @param count    How many rows there are.
 * @param dim      The length of each.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_embedding_bag(tch_scope *s, int64_t count, int64_t dim,
                                         const tch_nn_embedding_bag_options *options);

/**
 * Make an `EmbeddingBag` layer over given rows.
 *
 * @param s        Scope that owns the result.
 * @param weight   A matrix, whose memory the layer shares.
 * @param freeze   Whether it needs no gradient. Python's default is true.
 * @param options  Options, or NULL. Their `dtype` is not used.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *
tch_nn_embedding_bag_from_pretrained(tch_scope *s, tch_tensor *weight, bool freeze,
                                     const tch_nn_embedding_bag_options *options);

/** @} */

TCH_END_DECLS

#endif
