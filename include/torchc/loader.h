/**
 * @file
 * Loaders.
 */
#ifndef TORCHC_LOADER_H
#define TORCHC_LOADER_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup loader Loaders
 * Serve a @ref data "dataset" in batches, like Python's `DataLoader`. See @ref training.
 * @{
 */

/** Options of tch_loader_new(). */
typedef struct {
    size_t size;                /**< Set by #TCH_LOADER_OPTIONS_INIT. */
    bool shuffle;               /**< A new order in each epoch. Default: false. */
    bool drop_last;             /**< Skip a last batch that is short. Default: false. */
    bool reserved[6];           /**< Leave false. */
    const tch_sampler *sampler; /**< Chooses the order instead; it is kept alive. Default: NULL. */
    int64_t workers;            /**< Threads that make batches ahead; up to 1024. Default: 0. */
    int64_t prefetch;           /**< Batches ahead for each worker; 1 to 1024. Default: 2. */
} tch_loader_options;

/** The defaults of ::tch_loader_options. */
#define TCH_LOADER_OPTIONS_INIT                                       \
    {                                                                 \
        sizeof(tch_loader_options), false, false, {false}, NULL, 0, 2 \
    }

/**
 * The function twin of #TCH_LOADER_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_loader_options_init(tch_loader_options *options, size_t size);

/**
 * Make a loader.
 *
 * @param s           Scope that owns the result.
 * @param d           The dataset, which the loader keeps alive. A stream cannot be shuffled or
 *                    sampled, and gets one thread however many workers are asked for.
 * @param batch_size  Examples in a batch.
 * @param options     Options, or NULL.
 * @return The loader.
 * @since 0.1
 */
TCH_API tch_loader *tch_loader_new(tch_scope *s, tch_dataset *d, int64_t batch_size,
                                   const tch_loader_options *options);

/**
 * Makes a batch from examples, as by padding sequences to one length.
 *
 * @param s             A temporary scope, with the modes that tch_loader_next() lists.
 * @param self          The loader.
 * @param columns       For each column, its tensor in each example.
 * @param column_count  How many columns there are.
 * @param batch         Receives the batch's tensors, which @p s may own.
 * @param context       What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_collate_callback)(tch_scope *s, const tch_loader *self,
                                     const tch_tensors *columns, size_t column_count,
                                     tch_tensor **batch, void *context);

/**
 * Have a callback make the batches, instead of stacking each column.
 *
 * @param s             Scope that receives an error.
 * @param l             The loader.
 * @param output_count  Tensors in a batch.
 * @param callback      Makes a batch. Workers call it from several threads at once.
 * @param context       Passed to the callback.
 * @param destructor    Called on the context exactly once, even if this fails; or NULL.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_loader_set_collate(tch_scope *s, tch_loader *l, size_t output_count,
                                          tch_collate_callback callback, void *context,
                                          tch_destructor destructor);

/**
 * Get the next batch, on the scope's device.
 *
 * The order of an epoch comes from the generator of the scope that starts it. After the same seed,
 * it is that of Python's `DataLoader`.
 *
 * Callbacks run on the CPU, on one thread each, without gradients or autocast, and with a generator
 * that is seeded for their batch. So the batches are the same for any count of workers, random
 * transforms included. A callback's error arrives when its batch is due.
 *
 * @param s      Scope that owns the batch.
 * @param l      The loader.
 * @param batch  Receives one tensor for each column, or else a list like a failed call's.
 * @return False at the end of an epoch, when the next call starts another; and on failure, when the
 *         next call tries the same batch again.
 * @since 0.1
 */
TCH_API bool tch_loader_next(tch_scope *s, tch_loader *l, tch_tensors *batch);

/**
 * Count the batches in an epoch.
 *
 * @param s  Scope that receives an error.
 * @param l  The loader.
 * @return The count, or #TCH_DATASET_STREAM.
 * @since 0.1
 */
TCH_API int64_t tch_loader_batch_count(tch_scope *s, const tch_loader *l);

/**
 * Count the epochs that have ended or been given up. A checkpoint restores it.
 *
 * @param s  Scope that receives an error.
 * @param l  The loader.
 * @return The count, which is also the number of the current epoch.
 * @since 0.1
 */
TCH_API int64_t tch_loader_epoch(tch_scope *s, const tch_loader *l);

/**
 * Count the batches of the current epoch that have been served. A checkpoint restores it.
 *
 * @param s  Scope that receives an error.
 * @param l  The loader.
 * @return The count.
 * @since 0.1
 */
TCH_API int64_t tch_loader_position(tch_scope *s, const tch_loader *l);

/**
 * Give up the current epoch, so that the next batch starts another. Any workers stop.
 *
 * @param s  Scope that receives an error.
 * @param l  The loader.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_loader_rewind(tch_scope *s, tch_loader *l);

/** @} */

TCH_END_DECLS

#endif
