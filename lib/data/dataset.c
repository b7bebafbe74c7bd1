/* Making datasets. */
#include "data/dataset.h"

#include <math.h>

#include <torchc/ops/random.h>

#include "data/sampler.h"

static void finalize(void *object)
{
    tch_dataset *d = object;
    if (d->callback == NULL && d->whole == NULL) {
        for (size_t i = 0; i < d->column_count; i++)
            handle_release(d->columns[i]);
    }
    handle_release(d->callback);
    handle_release(d->whole);
    free(d->chosen);
}

static const handle_class dataset_class = {.kind = HANDLE_DATASET, .finalize = finalize};

bool dataset_check_column_count(tch_scope *s, size_t count, const char *name)
{
    return scope_require(s, count > 0 && count <= MOST_COLUMNS, TCH_ERR_RANGE,
                         "'%s' must be from 1 to %d, not %zu", name, MOST_COLUMNS, count);
}

bool dataset_describe_column(tch_scope *s, const tch_dataset *d, size_t position,
                             bridge_tensor_info *info)
{
    return tensor_describe(s, d->columns[position], "columns", info) &&
           scope_require(s, info->shape.count > 0, TCH_ERR_RANGE,
                         "column %zu is a single number, and has no rows", position) &&
           scope_require(s, d->size < 0 || info->shape.data[0] == d->size, TCH_ERR_RANGE,
                         "column %zu has %" PRId64 " rows, but the dataset has %" PRId64, position,
                         info->shape.data[0], d->size);
}

tch_dataset *tch_dataset_from_tensors(tch_scope *s, tch_tensors columns)
{
    if (!scope_enter(s) || !scope_check_handles(s, columns, HANDLE_TENSOR, "columns") ||
        !scope_require(s, columns.count > 0, TCH_ERR_ARGUMENT,
                       "a dataset needs at least one column"))
        return NULL;
    tch_dataset *d =
        scope_allocate_handle(s, &dataset_class, sizeof *d + columns.count * sizeof(void *));
    if (d == NULL)
        return NULL;
    d->size = -1;
    for (size_t i = 0; i < columns.count; i++) {
        d->columns[d->column_count++] = handle_retain(columns.data[i]);
        bridge_tensor_info info;
        if (!dataset_describe_column(s, d, i, &info))
            break;
        d->size = info.shape.data[0];
    }
    return scope_adopt(s, d);
}

/* Takes over the closure. */
static tch_dataset *from_closure(tch_scope *s, closure *c, int64_t size, size_t column_count)
{
    tch_dataset *d = c != NULL && dataset_check_column_count(s, column_count, "column_count")
                         ? scope_allocate_handle(s, &dataset_class, sizeof *d)
                         : NULL;
    if (d == NULL) {
        handle_release(c);
        return NULL;
    }
    d->size = size;
    d->column_count = column_count;
    d->callback = c;
    return scope_adopt(s, d);
}

tch_dataset *tch_dataset_from_callback(tch_scope *s, int64_t size, size_t column_count,
                                       tch_example_callback callback, void *context,
                                       tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    if (c != NULL && size < 0)
        scope_fail(s, TCH_ERR_RANGE, "'size' must be at least 0, not %" PRId64, size);
    return from_closure(s, c, size, column_count);
}

tch_dataset *tch_dataset_from_stream(tch_scope *s, size_t column_count,
                                     tch_example_callback callback, void *context,
                                     tch_destructor destructor)
{
    return from_closure(s, closure_new(s, callback, context, destructor), TCH_DATASET_STREAM,
                        column_count);
}

int64_t tch_dataset_size(tch_scope *s, const tch_dataset *d)
{
    return scope_enter(s) && scope_check_handle(s, d, HANDLE_DATASET, "d") ? d->size : 0;
}

size_t tch_dataset_column_count(tch_scope *s, const tch_dataset *d)
{
    return scope_enter(s) && scope_check_handle(s, d, HANDLE_DATASET, "d") ? d->column_count : 0;
}

bool dataset_check_indexed(tch_scope *s, const tch_dataset *d)
{
    return scope_check_handle(s, d, HANDLE_DATASET, "d") &&
           scope_require(s, !dataset_is_stream(d), TCH_ERR_TYPE,
                         "a stream has no indices, and can only be read in order");
}

bool dataset_check_indices(tch_scope *s, const tch_dataset *d, tch_ints indices)
{
    if (!dataset_check_indexed(s, d) || !scope_check_list(s, indices, "indices"))
        return false;
    for (size_t i = 0; i < indices.count; i++) {
        if (!scope_require(s, indices.data[i] >= 0 && indices.data[i] < d->size, TCH_ERR_RANGE,
                           "there is no example %" PRId64 " among %" PRId64, indices.data[i],
                           d->size))
            return false;
    }
    return true;
}

/* The caller owns the subset. The scope may have failed even if that is not NULL. */
static tch_dataset *make_subset(tch_scope *s, const tch_dataset *d, tch_ints indices)
{
    tch_dataset *subset = scope_allocate_handle(s, &dataset_class, sizeof *subset);
    if (subset == NULL)
        return NULL;
    subset->size = (int64_t)indices.count;
    subset->column_count = d->column_count;
    subset->whole = handle_retain(dataset_source(d));
    subset->chosen = calloc(indices.count + 1, sizeof *subset->chosen);
    if (!scope_check_memory(s, subset->chosen))
        return subset;
    for (size_t i = 0; i < indices.count; i++)
        subset->chosen[i] = d->whole != NULL ? d->chosen[indices.data[i]] : indices.data[i];
    return subset;
}

tch_dataset *tch_dataset_subset(tch_scope *s, tch_dataset *d, tch_ints indices)
{
    return scope_enter(s) && dataset_check_indices(s, d, indices)
               ? scope_adopt(s, make_subset(s, d, indices))
               : NULL;
}

/* Fractions are rounded down, and what that leaves is dealt out from the first. */
static int64_t *split_sizes(tch_scope *local, tch_floats lengths, int64_t size)
{
    double sum = 0;
    bool are_whole = true;
    for (size_t i = 0; i < lengths.count; i++) {
        if (!scope_require(local, lengths.data[i] >= 0, TCH_ERR_RANGE,
                           "each of 'lengths' must be at least 0, not %g", lengths.data[i]))
            return NULL;
        sum += lengths.data[i];
        are_whole = are_whole && lengths.data[i] == floor(lengths.data[i]);
    }
    bool are_fractions = fabs(sum - 1) <= 1e-9;
    if (!scope_require(local,
                       lengths.count > 0 && (are_fractions || (are_whole && sum == (double)size)),
                       TCH_ERR_RANGE,
                       "'lengths' must be fractions that add up to 1 or counts that add up to "
                       "%" PRId64 ", but they add up to %.15g",
                       size, sum))
        return NULL;
    int64_t *sizes = scope_reserve(local, lengths.count, sizeof *sizes);
    if (sizes == NULL)
        return NULL;
    int64_t left = size;
    for (size_t i = 0; i < lengths.count; i++) {
        sizes[i] = min_int((int64_t)(lengths.data[i] * (are_fractions ? (double)size : 1)), left);
        left -= sizes[i];
    }
    for (int64_t i = 0; i < left; i++)
        sizes[(size_t)i % lengths.count]++;
    return sizes;
}

tch_datasets tch_dataset_random_split(tch_scope *s, tch_dataset *d, tch_floats lengths)
{
    if (!scope_enter(s) || !dataset_check_indexed(s, d) ||
        !scope_check_list(s, lengths, "lengths") ||
        !sampler_check_count(s, d->size, "the size of a shuffled dataset"))
        return FAILED_LIST(tch_datasets);
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    const int64_t *sizes = split_sizes(local, lengths, d->size);
    const int64_t *order = order_indices(local, tch_randperm(local, d->size));
    tch_dataset **parts = scope_ok(local) ? scope_reserve(s, lengths.count, sizeof(void *)) : NULL;
    if (sizes == NULL || parts == NULL)
        return FAILED_LIST(tch_datasets);
    for (size_t i = 0; i < lengths.count; i++) {
        parts[i] = make_subset(s, d, (tch_ints){order, (size_t)sizes[i]});
        if (sizes[i] > 0)
            order += sizes[i];
    }
    return scope_adopt_all(s, parts, lengths.count) ? (tch_datasets){parts, lengths.count}
                                                    : FAILED_LIST(tch_datasets);
}
