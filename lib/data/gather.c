/* Reading examples from a dataset, and making a batch of them. */
#include <torchc/ops/indexing.h>
#include <torchc/ops/shape.h>

#include "bridge/device.h"
#include "bridge/hold.h"
#include "data/dataset.h"
#include "scope/text.h"

enum {
    ROWS_AHEAD = 2,
    BYTES_AHEAD = 1024
};

/* A subset's indices as those of its whole. Empty after failing. */
static tch_ints source_indices(tch_scope *local, const tch_dataset *d, tch_ints indices)
{
    if (d->whole == NULL)
        return indices;
    int64_t *mapped = scope_reserve(local, indices.count, sizeof *mapped);
    for (size_t i = 0; mapped != NULL && i < indices.count; i++)
        mapped[i] = d->chosen[indices.data[i]];
    return LIST_OR_FAILED(tch_ints, mapped, indices.count);
}

/* An uninitialised batch of rows that have `row_shape`. */
static tch_tensor *allocate_rows(tch_scope *local, size_t count, tch_ints row_shape,
                                 tch_dtype dtype, void **data)
{
    int64_t *shape = scope_reserve(local, row_shape.count + 1, sizeof *shape);
    if (shape == NULL)
        return NULL;
    shape[0] = (int64_t)count;
    for (size_t i = 0; i < row_shape.count; i++)
        shape[i + 1] = row_shape.data[i];
    return tensor_allocate(local, (tch_ints){shape, row_shape.count + 1}, dtype, data);
}

static bool may_copy(const bridge_tensor_info *info)
{
    return info->data != NULL && info->numel > 0 && !info->requires_grad;
}

/* ---- From tensors ---- */

static tch_tensor *copy_rows(tch_scope *local, const bridge_tensor_info *column, tch_ints indices)
{
    void *rows = NULL;
    tch_ints row_shape = {column->shape.data + 1, column->shape.count - 1};
    tch_tensor *batch = allocate_rows(local, indices.count, row_shape, column->dtype, &rows);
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
    if (!dataset_describe_column(local, d, position, &info))
        return NULL;
    if (may_copy(&info))
        return copy_rows(local, &info, indices);
    void *data = NULL;
    tch_tensor *index = tensor_allocate(local, TCH_INTS((int64_t)indices.count), TCH_INT64, &data);
    if (index != NULL && indices.count > 0)
        memcpy(data, indices.data, indices.count * sizeof *indices.data);
    SCOPE_LOCAL(on_device, local);
    on_device->context.device = info.device;
    index = batch_deliver(on_device, (tch_tensors){&index, 1}, false).data[0];
    return tch_index_select(local, d->columns[position], 0, index);
}

/* ---- One example at a time ---- */

/* False also at the end of a stream. */
static bool call_for_example(tch_scope *local, const tch_dataset *d, int64_t index,
                             tch_tensor **example)
{
    memset(example, 0, d->column_count * sizeof(void *));
    tch_example_callback callback = (tch_example_callback)d->callback->function;
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    bool returned =
        scope_ok(temporary) && callback(temporary, d, index, example, d->callback->context);
    bool exists = callback_succeeded(temporary, returned, "the dataset") &&
                  (example[0] != NULL || !dataset_is_stream(d));
    for (size_t i = 0; exists && i < d->column_count; i++)
        exists =
            scope_require(temporary, example[i] != NULL, TCH_ERR_ARGUMENT,
                          "the callback left column %zu of example %" PRId64 " empty", i, index) &&
            tensor_check(temporary, example[i], "example") &&
            scope_share(local, example[i]) != NULL;
    return callback_end(temporary) && exists;
}

static bool read_example(tch_scope *local, const tch_dataset *d, int64_t index,
                         tch_tensor **example)
{
    if (d->callback != NULL)
        return call_for_example(local, d, index, example);
    for (size_t i = 0; i < d->column_count; i++)
        example[i] = tch_select(local, d->columns[i], 0, index);
    return scope_ok(local);
}

typedef struct {
    tch_scope *local;
    const tch_dataset *source;
    tch_ints indices;
    tch_tensor **example, **items; /* room for one, and for all by column */
    size_t count;                  /* of the examples read so far */
} fetch_job;

static void read_examples(void *data)
{
    fetch_job *job = data;
    for (; job->count < job->indices.count &&
           read_example(job->local, job->source, job->indices.data[job->count], job->example);
         job->count++) {
        for (size_t i = 0; i < job->source->column_count; i++)
            job->items[i * job->indices.count + job->count] = job->example[i];
    }
}

example_set dataset_fetch(tch_scope *local, const tch_dataset *d, tch_ints indices)
{
    size_t width = d->column_count;
    fetch_job job = {
        .local = local, .source = dataset_source(d), .indices = source_indices(local, d, indices)};
    job.example = scope_reserve(local, width, sizeof(void *));
    job.items = scope_reserve(local, job.indices.count, width * sizeof(void *));
    tch_tensors *columns = scope_reserve(local, width, sizeof *columns);
    if (job.example == NULL || job.items == NULL || columns == NULL ||
        !bridge_hold_modes(&local->context, read_examples, &job))
        return (example_set){0};
    for (size_t i = 0; i < width; i++)
        columns[i] = (tch_tensors){job.items + i * job.indices.count, job.count};
    return (example_set){columns, width, job.count};
}

static bool check_stackable(tch_scope *local, size_t column, tch_ints first, tch_ints other)
{
    bool same = first.count == other.count;
    for (size_t i = 0; same && i < first.count; i++)
        same = first.data[i] == other.data[i];
    return scope_require(local, same, TCH_ERR_RANGE,
                         "column %zu has examples of shapes %s and %s, which cannot be stacked: "
                         "see tch_loader_set_collate",
                         column, text_of_ints(local, first), text_of_ints(local, other));
}

static tch_tensor *stack_column(tch_scope *local, tch_tensors items, size_t column)
{
    bridge_tensor_info first;
    const void **sources = scope_reserve(local, items.count, sizeof *sources);
    if (sources == NULL || !tensor_describe(local, items.data[0], "example", &first))
        return NULL;
    bool are_plain = true;
    for (size_t i = 0; i < items.count; i++) {
        bridge_tensor_info info;
        if (!tensor_describe(local, items.data[i], "example", &info) ||
            !check_stackable(local, column, first.shape, info.shape))
            return NULL;
        are_plain = are_plain && may_copy(&info) && info.dtype == first.dtype;
        sources[i] = info.data;
    }
    if (!are_plain)
        return tch_stack(local, items);
    void *rows = NULL;
    tch_tensor *batch = allocate_rows(local, items.count, first.shape, first.dtype, &rows);
    size_t row_bytes = (size_t)first.numel * tch_dtype_size(first.dtype);
    for (size_t i = 0; batch != NULL && i < items.count; i++)
        memcpy((char *)rows + i * row_bytes, sources[i], row_bytes);
    return batch;
}

/* ---- Batches ---- */

tch_tensors examples_stack(tch_scope *local, example_set examples)
{
    if (!scope_ok(local) || !scope_require(local, examples.count > 0, TCH_ERR_RANGE,
                                           "a batch from a callback needs at least one example"))
        return FAILED_LIST(tch_tensors);
    tch_tensor **batch = scope_reserve(local, examples.column_count, sizeof(void *));
    for (size_t i = 0; batch != NULL && i < examples.column_count; i++)
        batch[i] = stack_column(local, examples.columns[i], i);
    return LIST_OR_FAILED(tch_tensors, batch, examples.column_count);
}

tch_tensors dataset_gather(tch_scope *local, const tch_dataset *d, tch_ints indices)
{
    if (dataset_source(d)->callback != NULL)
        return examples_stack(local, dataset_fetch(local, d, indices));
    indices = source_indices(local, d, indices);
    tch_tensor **batch = scope_reserve(local, d->column_count, sizeof(void *));
    for (size_t i = 0; batch != NULL && i < d->column_count; i++)
        batch[i] = gather_column(local, dataset_source(d), i, indices);
    return LIST_OR_FAILED(tch_tensors, batch, d->column_count);
}

tch_tensors batch_deliver(tch_scope *s, tch_tensors batch, bool is_from_worker)
{
    bridge_tensor **moved = scope_ok(s) ? scope_reserve(s, batch.count, sizeof(void *)) : NULL;
    if (moved == NULL)
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < batch.count; i++)
        moved[i] = bridge_tensor_deliver(&s->context, batch.data[i]->impl, is_from_worker);
    return tensor_adopt_all(s, moved, batch.count);
}

tch_tensors tch_dataset_gather(tch_scope *s, const tch_dataset *d, tch_ints indices)
{
    if (!scope_enter(s) || !dataset_check_indices(s, d, indices))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    tch_tensors batch = dataset_gather(local, d, indices);
    return scope_ok(local) ? batch_deliver(s, batch, false) : FAILED_LIST(tch_tensors);
}

tch_tensors tch_dataset_get(tch_scope *s, const tch_dataset *d, int64_t index)
{
    if (!scope_enter(s) || !dataset_check_indices(s, d, TCH_INTS(index)))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    tch_tensor **example = scope_reserve(local, d->column_count, sizeof(void *));
    return example != NULL && read_example(local, dataset_source(d),
                                           d->whole != NULL ? d->chosen[index] : index, example)
               ? batch_deliver(s, (tch_tensors){example, d->column_count}, false)
               : FAILED_LIST(tch_tensors);
}
