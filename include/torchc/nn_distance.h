/**
 * @file
 * Distances and the adaptive softmax.
 */
#ifndef TORCHC_NN_DISTANCE_H
#define TORCHC_NN_DISTANCE_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_distance Distances and the adaptive softmax
 * @ingroup nn
 * Layers that compare two batches of vectors, or one with very many classes.
 * @{
 */

/**
 * Make a `CosineSimilarity` layer.
 *
 * Inputs: `x1, x2`.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_cosine_similarity(tch_scope *s);

/**
 * Make a `CosineSimilarity` layer, with all of its arguments.
 *
 * @param s    Scope that owns the result.
 * @param dim  Default: 1.
 * @param eps  The least length to divide by. Default: 1e-8.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_cosine_similarity_with(tch_scope *s, int64_t dim, double eps);

/**
 * Make a `PairwiseDistance` layer.
 *
 * Inputs: `x1, x2`.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_pairwise_distance(tch_scope *s);

/**
 * Make a `PairwiseDistance` layer, with all of its arguments.
 *
 * @param s        Scope that owns the result.
 * @param p        The exponent of the norm. Default: 2.
 * @param eps      Added to the difference. Default: 1e-6.
 * @param keepdim  Default: false.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_pairwise_distance_with(tch_scope *s, double p, double eps, bool keepdim);

/** Options of tch_nn_adaptive_log_softmax_with_loss(). */
typedef struct {
    size_t size;      /**< Set by #TCH_NN_ADAPTIVE_LOG_SOFTMAX_OPTIONS_INIT. */
    double div_value; /**< How many times narrower each next cluster is. Default: 4. */
    tch_dtype dtype;  /**< Of the parameters. Default: float32. */
    bool head_bias;   /**< Whether the head has a bias. Default: false. */
    bool reserved[3]; /**< Leave false. */
} tch_nn_adaptive_log_softmax_options;

/** The defaults of ::tch_nn_adaptive_log_softmax_options. */
#define TCH_NN_ADAPTIVE_LOG_SOFTMAX_OPTIONS_INIT                                  \
    {                                                                             \
        sizeof(tch_nn_adaptive_log_softmax_options), 4, TCH_DTYPE_DEFAULT, false, \
        {                                                                         \
            false                                                                 \
        }                                                                         \
    }

/**
 * The function twin of #TCH_NN_ADAPTIVE_LOG_SOFTMAX_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_adaptive_log_softmax_options_init(tch_nn_adaptive_log_softmax_options *options,
                                                      size_t size);

/**
 * Make an `AdaptiveLogSoftmaxWithLoss` layer.
 *
 * Inputs: `input, target`. Outputs: each target's log-probability, and the mean loss.
 *
 * @param s        Scope that owns the result.
 * @param in       Size of the input's last dimension.
 * @param classes  How many classes there are, the most frequent first.
 * @param cutoffs  Where each cluster starts: rising, from 1 to @p classes - 1.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *
tch_nn_adaptive_log_softmax_with_loss(tch_scope *s, int64_t in, int64_t classes, tch_ints cutoffs,
                                      const tch_nn_adaptive_log_softmax_options *options);

/**
 * Compute the log-probability of every class.
 *
 * @param s      Scope that owns the result.
 * @param m      An `AdaptiveLogSoftmaxWithLoss`.
 * @param input  Of shape (N, in).
 * @return Of shape (N, classes).
 * @since 0.1
 */
TCH_API tch_tensor *tch_nn_adaptive_log_softmax_log_prob(tch_scope *s, tch_module *m,
                                                         tch_tensor *input);

/**
 * Find the likeliest class, running the clusters only where one is likelier than any frequent
 * class.
 *
 * @param s      Scope that owns the result.
 * @param m      An `AdaptiveLogSoftmaxWithLoss`.
 * @param input  Of shape (N, in).
 * @return A vector of N classes.
 * @since 0.1
 */
TCH_API tch_tensor *tch_nn_adaptive_log_softmax_predict(tch_scope *s, tch_module *m,
                                                        tch_tensor *input);

/** @} */

TCH_END_DECLS

#endif
