/**
 * @file
 * Datasets and loaders.
 */
#ifndef TORCHC_DATA_H
#define TORCHC_DATA_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup data Datasets and loaders
 * Examples, and serving them in batches. An example has one item in each column.
 * @{
 */

/**
 * Make a dataset whose examples are the rows of tensors.
 *
 * @param s        Scope that owns the result.
 * @param columns  Tensors of one size in dimension 0, which the dataset keeps and does not copy.
 * @return The dataset.
 * @since 0.1
 */
TCH_API tch_dataset *tch_dataset_from_tensors(tch_scope *s, tch_tensors columns);

/**
 * Count a dataset's examples.
 *
 * @param s  Scope that receives an error.
 * @param d  The dataset.
 * @return The count.
 * @since 0.1
 */
TCH_API int64_t tch_dataset_size(tch_scope *s, tch_dataset *d);

/**
 * Gather examples into a batch on the scope's device.
 *
 * @param s        Scope that owns the result.
 * @param d        The dataset.
 * @param indices  Which examples, each from 0 up to the size.
 * @return One new tensor for each column.
 * @since 0.1
 */
TCH_API tch_tensors tch_dataset_gather(tch_scope *s, tch_dataset *d, tch_ints indices);

/** Options of tch_loader_new(). */
typedef struct {
    size_t size;      /**< Set by #TCH_LOADER_OPTIONS_INIT. */
    bool shuffle;     /**< A new order in each epoch. Default: false. */
    bool drop_last;   /**< Skip a last batch that is short. Default: false. */
    bool reserved[6]; /**< Leave false. */
} tch_loader_options;

/** The defaults of ::tch_loader_options. */
#define TCH_LOADER_OPTIONS_INIT                   \
    {                                             \
        sizeof(tch_loader_options), false, false, \
        {                                         \
            false                                 \
        }                                         \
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
 * @param d           The dataset, which the loader keeps alive.
 * @param batch_size  Examples in a batch.
 * @param options     Options, or NULL.
 * @return The loader.
 * @since 0.1
 */
TCH_API tch_loader *tch_loader_new(tch_scope *s, tch_dataset *d, int64_t batch_size,
                                   const tch_loader_options *options);

/**
 * Get the next batch.
 *
 * The order of an epoch comes from the generator of the scope that starts it. After the same seed,
 * it is that of Python's `DataLoader`.
 *
 * @param s      Scope that owns the batch.
 * @param l      The loader.
 * @param batch  Receives one tensor for each column, or else a list like a failed call's.
 * @return False at the end of an epoch, when the next call starts another, and on failure.
 * @since 0.1
 */
TCH_API bool tch_loader_next(tch_scope *s, tch_loader *l, tch_tensors *batch);

/**
 * Count the batches in an epoch.
 *
 * @param s  Scope that receives an error.
 * @param l  The loader.
 * @return The count.
 * @since 0.1
 */
TCH_API int64_t tch_loader_batch_count(tch_scope *s, tch_loader *l);

/**
 * Give up the current epoch, so that the next batch starts another.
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
