/* Making one of a loader's batches, which depends only on its number and not on who makes it. */
#include <torchc/random.h>

#include "data/loader.h"
#include "scope/span.h"

int64_t loader_batch_count(const tch_loader *l)
{
    int64_t length = sampler_length(l->sampler, l->dataset->size);
    return length / l->batch_size + (!l->options.drop_last && length % l->batch_size != 0);
}

/* Gives callbacks fixed modes, since even the count of threads can change how a sum is rounded. */
static void set_callback_modes(tch_scope *local, const tch_loader *l, int64_t number)
{
    scope_make_host(local);
    local->context.threads = 1;
    /* libtorch's generator starts from the low half only. An odd step gives 2^32 batches a low
     * half each. */
    uint64_t seed = l->seed + (uint64_t)number * GOLDEN_RATIO;
    tch_scope_set_generator(local, tch_generator_new(local, seed));
}

static tch_ints indices_of(tch_scope *local, const tch_loader *l, int64_t number)
{
    int64_t first = number * l->batch_size;
    int64_t count =
        dataset_is_stream(l->dataset)
            ? l->batch_size
            : min_int(l->batch_size, sampler_length(l->sampler, l->dataset->size) - first);
    if (l->order != NULL) {
        const int64_t *order = order_indices(local, l->order);
        return order != NULL ? (tch_ints){order + first, (size_t)count} : FAILED_LIST(tch_ints);
    }
    int64_t *indices = scope_reserve(local, (size_t)count, sizeof *indices);
    for (int64_t i = 0; indices != NULL && i < count; i++)
        indices[i] = first + i;
    return LIST_OR_FAILED(tch_ints, indices, (size_t)count);
}

static tch_tensors collate(tch_scope *local, const tch_loader *l, example_set examples)
{
    if (l->collate == NULL)
        return examples_stack(local, examples);
    size_t count = l->collated_count;
    tch_tensor **batch = scope_reserve(local, count, sizeof(void *));
    if (batch == NULL)
        return FAILED_LIST(tch_tensors);
    memset(batch, 0, count * sizeof(void *));
    tch_collate_callback callback = (tch_collate_callback)l->collate->function;
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    bool returned =
        scope_ok(temporary) &&
        callback(temporary, l, examples.columns, examples.column_count, batch, l->collate->context);
    bool worked = callback_succeeded(temporary, returned, "the collation") &&
                  tensor_unwrap_all(temporary, (tch_tensors){batch, count}, false, "batch", NULL);
    batch = worked ? scope_share_all(local, batch, count) : NULL;
    callback_end(temporary);
    return LIST_OR_FAILED(tch_tensors, batch, count);
}

static example_set read_stream(tch_scope *local, tch_loader *l)
{
    if (l->stream_has_ended) {
        l->stream_batch++;
        return (example_set){0};
    }
    set_callback_modes(local, l, l->stream_batch);
    example_set examples = dataset_fetch(local, l->dataset, indices_of(local, l, l->stream_batch));
    l->stream_has_ended = examples.count < (size_t)l->batch_size;
    l->stream_batch = scope_ok(local) ? l->stream_batch + 1 : STREAM_UNKNOWN;
    return examples;
}

/* A stream cannot seek. After a failure or a checkpoint, it is read again from the start. */
static tch_tensors make_from_stream(tch_scope *local, tch_loader *l, int64_t number)
{
    if (l->stream_batch != number) {
        l->stream_batch = 0;
        l->stream_has_ended = false;
    }
    while (scope_ok(local) && l->stream_batch < number && !l->stream_has_ended) {
        SCOPE_LOCAL(skipped, local);
        read_stream(skipped, l);
    }
    example_set examples = scope_ok(local) ? read_stream(local, l) : (example_set){0};
    bool is_batch = examples.count >= (l->options.drop_last ? (size_t)l->batch_size : 1);
    return is_batch ? collate(local, l, examples) : FAILED_LIST(tch_tensors);
}

tch_tensors loader_make_batch(tch_scope *local, void *context, int64_t number)
{
    tch_loader *l = context;
    if (!dataset_is_stream(l->dataset) && number >= loader_batch_count(l))
        return FAILED_LIST(tch_tensors);
    SCOPE_SPAN(local, TCH_CATEGORY_LOADER, "make a batch");
    if (dataset_is_stream(l->dataset))
        return make_from_stream(local, l, number);
    if (loader_has_callbacks(l))
        set_callback_modes(local, l, number);
    else if (l->options.workers > 0)
        local->context.threads = 1;
    tch_ints indices = indices_of(local, l, number);
    return l->collate != NULL ? collate(local, l, dataset_fetch(local, l->dataset, indices))
                              : dataset_gather(local, l->dataset, indices);
}
