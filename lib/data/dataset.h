/* The dataset handle. */
#ifndef DATA_DATASET_H
#define DATA_DATASET_H

#include <torchc/data.h>

#include "scope/callback.h"
#include "tensor/tensor.h"

enum {
    MOST_COLUMNS = 1 << 16
};

/* One of: rows of tensors, a callback, or some examples of another dataset. */
struct tch_dataset {
    handle_header header;
    int64_t size; /* TCH_DATASET_STREAM for a stream */
    size_t column_count;
    closure *callback;
    tch_dataset *whole; /* of a subset; never a subset itself */
    int64_t *chosen;    /* a subset's indices into it */
    tch_tensor *columns[];
};

/* Examples that are not yet a batch. They and their arrays belong to one scope. */
typedef struct {
    tch_tensors *columns;
    size_t column_count, count;
} example_set;

static inline bool dataset_is_stream(const tch_dataset *d)
{
    return d->size == TCH_DATASET_STREAM;
}

static inline const tch_dataset *dataset_source(const tch_dataset *d)
{
    return d->whole != NULL ? d->whole : d;
}

bool dataset_check_column_count(tch_scope *s, size_t count, const char *name);

/* Checks the handle, and refuses a stream. */
bool dataset_check_indexed(tch_scope *s, const tch_dataset *d);
bool dataset_check_indices(tch_scope *s, const tch_dataset *d, tch_ints indices);

/* A column of a dataset of tensors. It is checked at each use, since it can be resized in place. */
bool dataset_describe_column(tch_scope *s, const tch_dataset *d, size_t position,
                             bridge_tensor_info *info);

/* Fetches examples into a local scope, from checked indices. A stream gives fewer where it ends. */
example_set dataset_fetch(tch_scope *local, const tch_dataset *d, tch_ints indices);

/* Each gives one new tensor for each column, on the device that the examples are on. */
tch_tensors dataset_gather(tch_scope *local, const tch_dataset *d, tch_ints indices);
tch_tensors examples_stack(tch_scope *local, example_set examples);

/* The tensors on the device of `s`, as its results. A copy to a GPU is only queued. */
tch_tensors batch_deliver(tch_scope *s, tch_tensors batch, bool is_from_worker);

#endif
