/* Serving a dataset in batches, epoch after epoch. */
#include "data/loader.h"

#include <torchc/ops/creation.h>
#include <torchc/stream.h>

#include "bridge/device.h"
#include "data/exit.h"

enum {
    MOST_WORKERS = 1024,
    MOST_PREFETCHED = 1024,
    LARGEST_STREAM_BATCH = 1 << 24 /* room for all of it is taken before any is read */
};

static void stop_workers(tch_loader *l)
{
    workers_stop(l->workers);
    l->workers = NULL;
    l->stream_batch = STREAM_UNKNOWN;
}

static void finalize(void *object)
{
    tch_loader *l = object;
    stop_workers(l);
    handle_release(l->dataset);
    handle_release(l->sampler);
    handle_release(l->collate);
    handle_release(l->order);
}

static const handle_class loader_class = {.kind = HANDLE_LOADER, .finalize = finalize};
static const tch_loader_options default_options = TCH_LOADER_OPTIONS_INIT;

void tch_loader_options_init(tch_loader_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static bool check_between(tch_scope *s, const char *name, int64_t value, int64_t low, int64_t high)
{
    return scope_require(s, value >= low && value <= high, TCH_ERR_RANGE,
                         "'%s' must be from %" PRId64 " to %" PRId64 ", not %" PRId64, name, low,
                         high, value);
}

static const tch_sampler *choose_sampler(tch_scope *local, const tch_dataset *d,
                                         const tch_loader_options *options)
{
    if (options->sampler == NULL && !options->shuffle)
        return tch_sampler_sequential(local);
    const tch_sampler *sampler =
        options->sampler != NULL ? options->sampler : tch_sampler_random(local, 0, false);
    return dataset_check_indexed(local, d) &&
                   scope_check_handle(local, sampler, HANDLE_SAMPLER, "sampler") &&
                   scope_require(local, options->sampler == NULL || !options->shuffle,
                                 TCH_ERR_ARGUMENT, "'shuffle' must be false with a 'sampler'") &&
                   sampler_check_size(local, sampler, d->size)
               ? sampler
               : NULL;
}

tch_loader *tch_loader_new(tch_scope *s, tch_dataset *d, int64_t batch_size,
                           const tch_loader_options *options)
{
    tch_loader_options chosen = default_options;
    if (!scope_enter(s) || !scope_check_handle(s, d, HANDLE_DATASET, "d") ||
        !scope_read_options(s, &chosen, options) ||
        !check_between(s, "batch_size", batch_size, 1,
                       dataset_is_stream(d) ? LARGEST_STREAM_BATCH : INT64_MAX) ||
        !check_between(s, "workers", chosen.workers, 0, MOST_WORKERS) ||
        !check_between(s, "prefetch", chosen.prefetch, 1, MOST_PREFETCHED))
        return NULL;
    SCOPE_LOCAL(local, s);
    const tch_sampler *sampler = choose_sampler(local, d, &chosen);
    tch_loader *l = sampler != NULL ? scope_allocate_handle(s, &loader_class, sizeof *l) : NULL;
    if (l == NULL)
        return NULL;
    l->dataset = handle_retain(d);
    l->sampler = handle_retain(sampler);
    l->batch_size = batch_size;
    l->options = chosen;
    l->stream_batch = STREAM_UNKNOWN;
    return scope_adopt(s, l);
}

#define enter_with_loader(s, l) (scope_enter(s) && scope_check_handle(s, l, HANDLE_LOADER, "l"))

tch_status tch_loader_set_collate(tch_scope *s, tch_loader *l, size_t output_count,
                                  tch_collate_callback callback, void *context,
                                  tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    if (c != NULL && scope_check_handle(s, l, HANDLE_LOADER, "l") &&
        dataset_check_column_count(s, output_count, "output_count")) {
        stop_workers(l);
        handle_assign(&l->collate, c);
        l->collated_count = output_count;
    }
    handle_release(c);
    return scope_outcome(s);
}

/* Draws what Python's DataLoader draws, so that a ported script sees the same numbers. */
static bool start_epoch(tch_scope *s, tch_loader *l)
{
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    l->seed = draw_seed(local);
    if (!sampler_is_sequential(l->sampler))
        handle_assign(&l->order, sampler_order(local, l->sampler, l->dataset->size, l->epoch));
    return l->is_in_epoch = scope_ok(local);
}

static void end_epoch(tch_loader *l)
{
    stop_workers(l);
    handle_assign(&l->order, NULL);
    l->epoch += l->is_in_epoch;
    l->is_in_epoch = false;
    l->served = 0;
}

/* A worker also copies its batch to where the GPU can fetch it. */
static tch_tensors make_ahead(tch_scope *local, void *context, int64_t number)
{
    const tch_loader *l = context;
    tch_tensors batch = loader_make_batch(local, context, number);
    if (!scope_ok(local) || l->device.type != BRIDGE_CUDA)
        return batch;
    bridge_tensor **staged = scope_reserve(local, batch.count, sizeof(void *));
    if (staged == NULL)
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < batch.count; i++)
        staged[i] = bridge_tensor_stage(&local->context, batch.data[i]->impl, l->device);
    return tensor_adopt_all(local, staged, batch.count);
}

static void start_workers(tch_scope *local, tch_loader *l)
{
    /* Workers use the default stream, and the scope's stream may still be writing a dataset on the
     * GPU. */
    if (local->stream != NULL && tch_stream_synchronize(local, local->stream) != TCH_OK)
        return;
    size_t threads = dataset_is_stream(l->dataset) ? 1 : (size_t)l->options.workers;
    size_t ahead = (size_t)(l->options.workers * l->options.prefetch);
    l->device = local->context.device;
    l->workers = workers_start(local, (workers_job){make_ahead, l, l->served, threads, ahead});
}

static tch_tensors next_batch(tch_scope *local, tch_loader *l)
{
    if (l->workers != NULL && (workers_are_lost(l->workers) || exit_has_begun()))
        stop_workers(l);
    if (l->options.workers == 0 || exit_has_begun())
        return loader_make_batch(local, l, l->served);
    if (l->workers == NULL)
        start_workers(local, l);
    return l->workers != NULL ? workers_take(local, l->workers) : FAILED_LIST(tch_tensors);
}

/* False at the end of the epoch, and on failure. */
static bool serve(tch_scope *s, tch_loader *l, tch_tensors *batch)
{
    SCOPE_LOCAL(local, s);
    tch_tensors made = next_batch(local, l);
    if (!scope_ok(local) || made.count == 0)
        return false;
    *batch = batch_deliver(s, made, l->options.workers > 0);
    return scope_ok(s);
}

bool tch_loader_next(tch_scope *s, tch_loader *l, tch_tensors *batch)
{
    if (batch != NULL)
        *batch = FAILED_LIST(tch_tensors);
    if (!enter_with_loader(s, l) || !scope_check_pointer(s, batch, "batch") ||
        (!l->is_in_epoch && !start_epoch(s, l)))
        return false;
    if (serve(s, l, batch)) {
        l->served++;
        return true;
    }
    if (scope_ok(s))
        end_epoch(l);
    else
        stop_workers(l);
    return false;
}

int64_t tch_loader_batch_count(tch_scope *s, const tch_loader *l)
{
    if (!enter_with_loader(s, l))
        return 0;
    return dataset_is_stream(l->dataset) ? TCH_DATASET_STREAM : loader_batch_count(l);
}

int64_t tch_loader_epoch(tch_scope *s, const tch_loader *l)
{
    return enter_with_loader(s, l) ? l->epoch : 0;
}

int64_t tch_loader_position(tch_scope *s, const tch_loader *l)
{
    return enter_with_loader(s, l) ? l->served : 0;
}

tch_status tch_loader_rewind(tch_scope *s, tch_loader *l)
{
    if (enter_with_loader(s, l))
        end_epoch(l);
    return scope_outcome(s);
}

/* Returns the saved order, with indices that are safe to use. */
static tch_tensor *visit_order(const archive *a, const tch_loader *l)
{
    int64_t length = sampler_length(l->sampler, l->dataset->size);
    tch_tensor *order = archive_tensor(a, "order", l->order, TCH_INTS(length));
    if (a->pass == ARCHIVE_SAVE ||
        !archive_require(a, tch_tensor_dtype(a->s, order) == TCH_INT64, "order", "int64"))
        return order;
    void *data = NULL;
    order = tch_copy_(a->s, tensor_allocate(a->s, TCH_INTS(length), TCH_INT64, &data), order);
    if (order != NULL)
        dataset_check_indices(a->s, l->dataset, (tch_ints){data, (size_t)length});
    return order;
}

void loader_visit(const archive *a, void *object)
{
    tch_loader *l = object;
    bool has_order = !sampler_is_sequential(l->sampler);
    if (!archive_match_count(a, "dataset_size", l->dataset->size) ||
        !archive_match_count(a, "batch_size", l->batch_size) ||
        !archive_match_count(a, "is_sequential", !has_order))
        return;
    if (archive_restores(a))
        end_epoch(l);
    archive_count(a, "epoch", &l->epoch);
    if (!archive_flag(a, "is_in_epoch", l->is_in_epoch))
        return;
    int64_t served = archive_count(a, "position", &l->served);
    archive_require(a,
                    served <= (dataset_is_stream(l->dataset) ? INT64_MAX / 2 / l->batch_size
                                                             : loader_batch_count(l)),
                    "position", "within the epoch");
    archive_seed(a, "seed", &l->seed);
    tch_tensor *order = has_order ? visit_order(a, l) : NULL;
    if (archive_restores(a)) {
        handle_assign(&l->order, order);
        l->is_in_epoch = true;
    }
}
