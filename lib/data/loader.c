/* Serving a dataset in batches, epoch after epoch. */
#include <torchc/ops/creation.h>
#include <torchc/ops/random.h>
#include <torchc/random.h>

#include "data/dataset.h"

struct tch_loader {
    handle_header header;
    tch_dataset *dataset;
    int64_t batch_size;
    tch_loader_options options;
    tch_tensor *order; /* of this epoch; NULL between epochs */
    int64_t served;    /* batches of this epoch */
};

static void finalize(void *object)
{
    tch_loader *l = object;
    handle_release(l->dataset);
    handle_release(l->order);
}

static const handle_class loader_class = {.kind = HANDLE_LOADER, .finalize = finalize};
static const tch_loader_options default_options = TCH_LOADER_OPTIONS_INIT;

void tch_loader_options_init(tch_loader_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

tch_loader *tch_loader_new(tch_scope *s, tch_dataset *d, int64_t batch_size,
                           const tch_loader_options *options)
{
    tch_loader_options chosen = default_options;
    if (!scope_enter(s) || !scope_check_handle(s, d, HANDLE_DATASET, "d") ||
        !scope_read_options(s, &chosen, options) ||
        !scope_require(s, batch_size > 0, TCH_ERR_RANGE,
                       "'batch_size' must be at least 1, not %" PRId64, batch_size))
        return NULL;
    tch_loader *l = scope_allocate_handle(s, &loader_class, sizeof *l);
    if (l == NULL)
        return NULL;
    l->dataset = handle_retain(d);
    l->batch_size = batch_size;
    l->options = chosen;
    return scope_adopt(s, l);
}

static int64_t batch_count(const tch_loader *l)
{
    return l->dataset->size / l->batch_size +
           (!l->options.drop_last && l->dataset->size % l->batch_size != 0);
}

static uint64_t draw_seed(tch_scope *local)
{
    tch_tensor *seed = tch_empty_with(local, TCH_EMPTY(tch_ints), TCH_INT64, TCH_LAYOUT_DEFAULT,
                                      NULL, TCH_NONE, TCH_FORMAT_DEFAULT);
    return (uint64_t)tch_tensor_item_int(local, tch_random_(local, seed));
}

/* Draws what Python's DataLoader draws, so that a ported script sees the same numbers. */
static bool start_epoch(tch_scope *s, tch_loader *l)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    local->context.device = (bridge_device){BRIDGE_CPU, BRIDGE_ANY_INDEX};
    draw_seed(local); /* there, for its workers */
    int64_t size = l->dataset->size;
    tch_tensor *order =
        l->options.shuffle
            ? tch_randperm_generator(local, size, tch_generator_new(local, draw_seed(local)))
            : tch_arange(local, TCH_INT(size));
    handle_assign(&l->order, order);
    l->served = 0;
    return order != NULL;
}

#define enter_with_loader(s, l) (scope_enter(s) && scope_check_handle(s, l, HANDLE_LOADER, "l"))

bool tch_loader_next(tch_scope *s, tch_loader *l, tch_tensors *batch)
{
    if (batch != NULL)
        *batch = FAILED_LIST(tch_tensors);
    bridge_tensor_info order;
    if (!enter_with_loader(s, l) || !scope_check_pointer(s, batch, "batch") ||
        (l->order == NULL && !start_epoch(s, l)) || !tensor_describe(s, l->order, "order", &order))
        return false;
    if (l->served == batch_count(l)) {
        handle_assign(&l->order, NULL);
        return false;
    }
    int64_t first = l->served * l->batch_size;
    tch_ints indices = {(const int64_t *)order.data + first,
                        (size_t)min_int(l->batch_size, l->dataset->size - first)};
    *batch = dataset_gather(s, l->dataset, indices);
    l->served += scope_ok(s);
    return scope_ok(s);
}

int64_t tch_loader_batch_count(tch_scope *s, tch_loader *l)
{
    return enter_with_loader(s, l) ? batch_count(l) : 0;
}

tch_status tch_loader_rewind(tch_scope *s, tch_loader *l)
{
    if (enter_with_loader(s, l))
        handle_assign(&l->order, NULL);
    return scope_outcome(s);
}
