/**
 * @file
 * Datasets.
 */
#ifndef TORCHC_DATA_H
#define TORCHC_DATA_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup data Datasets
 * Examples to learn from. An example has one tensor in each column. A @ref loader "loader" serves
 * them in batches.
 * @{
 */

/** A list of datasets. */
typedef struct {
    tch_dataset *const *data; /**< The items. */
    size_t count;             /**< How many there are. */
} tch_datasets;

/** The size of a stream, and its count of batches, which are not known. */
#define TCH_DATASET_STREAM (-1)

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
 * Makes one example.
 *
 * @param s        A temporary scope. tch_loader_next() says which modes it has under a loader.
 * @param self     The dataset.
 * @param index    Which example, from 0.
 * @param example  Receives one tensor for each column, which @p s may own. All start as NULL.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_example_callback)(tch_scope *s, const tch_dataset *self, int64_t index,
                                     tch_tensor **example, void *context);

/**
 * Make a dataset whose examples come from a callback, in any order.
 *
 * @param s             Scope that owns the result.
 * @param size          How many examples there are.
 * @param column_count  Tensors in an example.
 * @param callback      Makes an example. A loader's workers call it from several threads at once.
 * @param context       Passed to the callback.
 * @param destructor    Called on the context exactly once, even if this fails; or NULL.
 * @return The dataset.
 * @since 0.1
 */
TCH_API tch_dataset *tch_dataset_from_callback(tch_scope *s, int64_t size, size_t column_count,
                                               tch_example_callback callback, void *context,
                                               tch_destructor destructor);

/**
 * Make a dataset that can only be read in order, like Python's `IterableDataset`.
 *
 * The callback is called by one thread at a time, with indices that count up from 0. Index 0 may
 * come again at any point, and means that the stream must start over: for a new epoch, or to find
 * its place after a failure or a checkpoint.
 *
 * @param s             Scope that owns the result.
 * @param column_count  Tensors in an example.
 * @param callback      Makes the next example, or leaves the first column NULL at the end.
 * @param context       Passed to the callback.
 * @param destructor    Called on the context exactly once, even if this fails; or NULL.
 * @return The dataset, for one loader at a time.
 * @since 0.1
 */
TCH_API tch_dataset *tch_dataset_from_stream(tch_scope *s, size_t column_count,
                                             tch_example_callback callback, void *context,
                                             tch_destructor destructor);

/**
 * Make a dataset of some of another's examples, which are not copied.
 *
 * @param s        Scope that owns the result.
 * @param d        The dataset, which may not be a stream.
 * @param indices  Which examples, each from 0 up to the size.
 * @return The subset.
 * @since 0.1
 */
TCH_API tch_dataset *tch_dataset_subset(tch_scope *s, tch_dataset *d, tch_ints indices);

/**
 * Deal a dataset's examples into subsets at random, as Python's `random_split` does.
 *
 * @param s        Scope that owns the result, and whose generator is used.
 * @param d        The dataset, which may not be a stream.
 * @param lengths  Fractions that add up to 1, or counts that add up to the size.
 * @return One subset for each length.
 * @since 0.1
 */
TCH_API tch_datasets tch_dataset_random_split(tch_scope *s, tch_dataset *d, tch_floats lengths);

/**
 * Count a dataset's examples.
 *
 * @param s  Scope that receives an error.
 * @param d  The dataset.
 * @return The count, or #TCH_DATASET_STREAM.
 * @since 0.1
 */
TCH_API int64_t tch_dataset_size(tch_scope *s, const tch_dataset *d);

/**
 * Count the tensors in each of a dataset's examples.
 *
 * @param s  Scope that receives an error.
 * @param d  The dataset.
 * @return The count.
 * @since 0.1
 */
TCH_API size_t tch_dataset_column_count(tch_scope *s, const tch_dataset *d);

/**
 * Get one example, on the scope's device. A callback can use this to transform another dataset.
 *
 * @param s      Scope that owns the result.
 * @param d      The dataset, which may not be a stream.
 * @param index  Which example, from 0 up to the size.
 * @return One tensor for each column, which may share the dataset's memory.
 * @since 0.1
 */
TCH_API tch_tensors tch_dataset_get(tch_scope *s, const tch_dataset *d, int64_t index);

/**
 * Gather examples into a batch on the scope's device.
 *
 * @param s        Scope that owns the result.
 * @param d        The dataset, which may not be a stream.
 * @param indices  Which examples, each from 0 up to the size.
 * @return One new tensor for each column.
 * @since 0.1
 */
TCH_API tch_tensors tch_dataset_gather(tch_scope *s, const tch_dataset *d, tch_ints indices);

/** @} */

TCH_END_DECLS

#endif
