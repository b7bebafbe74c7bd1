/**
 * @file
 * Samplers.
 */
#ifndef TORCHC_SAMPLER_H
#define TORCHC_SAMPLER_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup sampler Samplers
 * Which examples an epoch has, and in what order. After the same seed, they are Python's.
 *
 * A sampler never changes, and many loaders may share one.
 * @{
 */

/**
 * Make a sampler that takes every example, in order.
 *
 * @param s  Scope that owns the result.
 * @return The sampler.
 * @since 0.1
 */
TCH_API tch_sampler *tch_sampler_sequential(tch_scope *s);

/**
 * Make a sampler that shuffles.
 *
 * @param s            Scope that owns the result.
 * @param num_samples  Examples in an epoch, or 0 for as many as the dataset has.
 * @param replacement  Whether each is drawn afresh, so that some repeat and some are missed.
 * @return The sampler.
 * @since 0.1
 */
TCH_API tch_sampler *tch_sampler_random(tch_scope *s, int64_t num_samples, bool replacement);

/**
 * Make a sampler that draws each example with a chance in step with its weight.
 *
 * @param s            Scope that owns the result.
 * @param weights      A vector with a number for each example, which is copied. libtorch draws from
 *                     at most 2^24.
 * @param num_samples  Examples in an epoch, or 0 for as many as the dataset has.
 * @param replacement  Whether each is drawn afresh, so that some repeat and some are missed.
 * @return The sampler.
 * @since 0.1
 */
TCH_API tch_sampler *tch_sampler_weighted(tch_scope *s, tch_tensor *weights, int64_t num_samples,
                                          bool replacement);

/** Options of tch_sampler_distributed(). */
typedef struct {
    size_t size;      /**< Set by #TCH_DISTRIBUTED_SAMPLER_OPTIONS_INIT. */
    uint64_t seed;    /**< Must be the same in all processes. Default: 0. */
    bool shuffle;     /**< A new order in each epoch. Default: true. */
    bool drop_last;   /**< Even out the shares by dropping, not repeating. Default: false. */
    bool reserved[6]; /**< Leave false. */
} tch_distributed_sampler_options;

/** The defaults of ::tch_distributed_sampler_options. */
#define TCH_DISTRIBUTED_SAMPLER_OPTIONS_INIT                     \
    {                                                            \
        sizeof(tch_distributed_sampler_options), 0, true, false, \
        {                                                        \
            false                                                \
        }                                                        \
    }

/**
 * The function twin of #TCH_DISTRIBUTED_SAMPLER_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_distributed_sampler_options_init(tch_distributed_sampler_options *options,
                                                  size_t size);

/**
 * Make a sampler that takes one process's share of the examples.
 *
 * A loader gives it the count of epochs, so there is nothing like Python's `set_epoch` to call.
 *
 * @param s             Scope that owns the result.
 * @param num_replicas  How many processes there are.
 * @param rank          Which this is, from 0.
 * @param options       Options, or NULL.
 * @return The sampler.
 * @since 0.1
 */
TCH_API tch_sampler *tch_sampler_distributed(tch_scope *s, int64_t num_replicas, int64_t rank,
                                             const tch_distributed_sampler_options *options);

/**
 * Draw the order of an epoch, as a loader does.
 *
 * @param s        Scope that owns the result, and whose generator is used.
 * @param sampler  The sampler.
 * @param size     How many examples the dataset has.
 * @param epoch    Which epoch, from 0. Only a distributed sampler uses it.
 * @return A vector of int64 on the CPU.
 * @since 0.1
 */
TCH_API tch_tensor *tch_sampler_indices(tch_scope *s, const tch_sampler *sampler, int64_t size,
                                        int64_t epoch);

/** @} */

TCH_END_DECLS

#endif
