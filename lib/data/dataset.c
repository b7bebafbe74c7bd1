/* Datasets of tensors, and gathering a batch from one. */
#include "data/dataset.h"

#include <torchc/ops/indexing.h>

enum {
    ROWS_AHEAD = 2,
    BYTES_AHEAD = 1024
};

static void finalize(void *object)
{
    tch_dataset *d = object;
    for (size_t i = 0; i < d->column_count; i++)
        handle_release(d->columns[i]);
}

static const handle_class dataset_class = {.kind = HANDLE_DATASET, .finalize = finalize};

/* Also done for each batch, since a column can be resized in place. */
static bool describe_column(tch_scope *s, const tch_tensor *column, size_t position, int64_t size,
                            bridge_tensor_info *info)
{
    return tensor_describe(s, column, "columns", info) &&
           scope_require(s, info->shape.count > 0, TCH_ERR_RANGE,
                         "column %zu is a single number, and has no rows", position) &&
           scope_require(s, size < 0 || info->shape.data[0] == size, TCH_ERR_RANGE,
                         "column %zu has %" PRId64 " rows, but the dataset has %" PRId64, position,
                         info->shape.data[0], size);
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
    bridge_tensor_info info;
    for (size_t i = 0; i < columns.count && describe_column(s, columns.data[i], i, d->size, &info);
         i++) {
        d->size = info.shape.data[0];
        d->columns[d->column_count++] = handle_retain(columns.data[i]);
    }
    return scope_adopt(s, d);
}

int64_t tch_dataset_size(tch_scope *s, tch_dataset *d)
{
    return scope_enter(s) && scope_check_handle(s, d, HANDLE_DATASET, "d") ? d->size : 0;
}

static tch_tensor *copy_rows(tch_scope *local, const bridge_tensor_info *column, tch_ints indices)
{
    int64_t *shape = scope_copy(local, column->shape.data, column->shape.count, sizeof *shape);
    if (shape == NULL)
        return NULL;
    shape[0] = (int64_t)indices.count;
    void *rows = NULL;
    tch_tensor *batch =
        tensor_allocate(local, (tch_ints){shape, column->shape.count}, column->dtype, &rows);
    size_t row_bytes =
        (size_t)(column->numel / column->shape.data[0]) * tch_dtype_size(column->dtype);
    const char *source = column->data;
    for (size_t i = 0; batch != NULL && i < indices.count; i++) {
        /* The hardware cannot guess where a shuffled row starts. */
        if (i + ROWS_AHEAD < indices.count)
            prefetch(source + (size_t)indices.data[i + ROWS_AHEAD] * row_bytes,
                     min_int((int64_t)row_bytes, BYTES_AHEAD));
        memcpy((char *)rows + i * row_bytes, source + (size_t)indices.data[i] * row_bytes,
               row_bytes);
    }
    return batch;
}

static tch_tensor *gather_column(tch_scope *local, const tch_dataset *d, size_t position,
                                 tch_ints indices)
{
    bridge_tensor_info info;
    tch_tensor *column = d->columns[position];
    if (!describe_column(local, column, position, d->size, &info))
        return NULL;
    if (info.data != NULL && info.numel > 0 && !info.requires_grad)
        return copy_rows(local, &info, indices);
    SCOPE_LOCAL(on_device, local);
    on_device->context.device = info.device;
    tch_tensor *index =
        tch_tensor_from_data(on_device, indices.data, indices.count * sizeof(int64_t), TCH_INT64,
                             TCH_INTS((int64_t)indices.count));
    return tch_index_select(local, column, 0, index);
}

tch_tensors dataset_gather(tch_scope *s, const tch_dataset *d, tch_ints indices)
{
    SCOPE_LOCAL(local, s);
    tch_tensor **batch = scope_reserve(s, d->column_count, sizeof(void *));
    if (batch == NULL)
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < d->column_count; i++)
        batch[i] =
            handle_retain(tch_tensor_to_device(local, gather_column(local, d, i, indices), NULL));
    return scope_adopt_all(s, batch, d->column_count) ? (tch_tensors){batch, d->column_count}
                                                      : FAILED_LIST(tch_tensors);
}

tch_tensors tch_dataset_gather(tch_scope *s, tch_dataset *d, tch_ints indices)
{
    if (!scope_enter(s) || !scope_check_handle(s, d, HANDLE_DATASET, "d") ||
        !scope_check_list(s, indices, "indices"))
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < indices.count; i++) {
        if (!scope_require(s, indices.data[i] >= 0 && indices.data[i] < d->size, TCH_ERR_RANGE,
                           "there is no example %" PRId64 " among %" PRId64, indices.data[i],
                           d->size))
            return FAILED_LIST(tch_tensors);
    }
    return dataset_gather(s, d, indices);
}
