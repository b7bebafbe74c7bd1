/* Samplers. Each draws what Python's draws, so that a ported script sees the same numbers. */
#include "data/sampler.h"

#include <math.h>

#include <torchc/ops.h>
#include <torchc/random.h>

#define MOST_INDICES (INT64_C(1) << 40)

typedef enum {
    SEQUENTIAL,
    RANDOM,
    WEIGHTED,
    DISTRIBUTED
} sampler_kind;

typedef struct {
    sampler_kind kind;
    int64_t count; /* 0 for the size of the dataset */
    bool replacement;
    tch_tensor *weights;
    int64_t replicas, rank;
    tch_distributed_sampler_options options;
} recipe;

struct tch_sampler {
    handle_header header;
    recipe recipe;
};

static void finalize(void *object)
{
    handle_release(((tch_sampler *)object)->recipe.weights);
}

static const handle_class sampler_class = {.kind = HANDLE_SAMPLER, .finalize = finalize};
static const tch_distributed_sampler_options default_options = TCH_DISTRIBUTED_SAMPLER_OPTIONS_INIT;

void tch_distributed_sampler_options_init(tch_distributed_sampler_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

bool sampler_check_count(tch_scope *s, int64_t count, const char *what)
{
    return scope_require(s, count >= 0 && count <= MOST_INDICES, TCH_ERR_RANGE,
                         "%s must be from 0 to 2^40, not %" PRId64, what, count);
}

static tch_sampler *make(tch_scope *s, recipe r)
{
    tch_sampler *sampler = sampler_check_count(s, r.count, "'num_samples'")
                               ? scope_allocate_handle(s, &sampler_class, sizeof *sampler)
                               : NULL;
    if (sampler == NULL)
        return NULL;
    sampler->recipe = r;
    handle_retain(r.weights);
    return scope_adopt(s, sampler);
}

tch_sampler *tch_sampler_sequential(tch_scope *s)
{
    return scope_enter(s) ? make(s, (recipe){.kind = SEQUENTIAL}) : NULL;
}

tch_sampler *tch_sampler_random(tch_scope *s, int64_t num_samples, bool replacement)
{
    return scope_enter(s) ? make(s, (recipe){RANDOM, num_samples, .replacement = replacement})
                          : NULL;
}

tch_sampler *tch_sampler_weighted(tch_scope *s, tch_tensor *weights, int64_t num_samples,
                                  bool replacement)
{
    bridge_tensor_info info;
    if (!scope_enter(s) || !tensor_describe(s, weights, "weights", &info) ||
        !scope_require(s, info.shape.count == 1 && info.numel > 0, TCH_ERR_RANGE,
                       "'weights' must be a vector, with a number for each example"))
        return NULL;
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    weights = tch_clone(
        local, tch_tensor_to_dtype(local, tch_tensor_to_device(local, weights, NULL), TCH_FLOAT64));
    int64_t usable = tch_tensor_item_int(local, tch_count_nonzero(local, weights));
    int64_t wanted = num_samples != 0 ? num_samples : info.numel;
    if (!scope_require(local,
                       usable > 0 && tch_tensor_item(local, tch_min(local, weights)) >= 0 &&
                           isfinite(tch_tensor_item(local, tch_sum(local, weights))),
                       TCH_ERR_RANGE, "'weights' must be finite, at least 0, and not all 0") ||
        !scope_require(local, replacement || wanted <= usable, TCH_ERR_RANGE,
                       "%" PRId64 " samples cannot be drawn without replacement from %" PRId64
                       " weights above 0",
                       wanted, usable))
        return NULL;
    return make(s, (recipe){WEIGHTED, num_samples, replacement, .weights = weights});
}

tch_sampler *tch_sampler_distributed(tch_scope *s, int64_t num_replicas, int64_t rank,
                                     const tch_distributed_sampler_options *options)
{
    recipe r = {DISTRIBUTED, .replicas = num_replicas, .rank = rank, .options = default_options};
    return scope_enter(s) && scope_read_options(s, &r.options, options) &&
                   sampler_check_count(s, num_replicas, "'num_replicas'") &&
                   scope_require(s, rank >= 0 && rank < num_replicas, TCH_ERR_RANGE,
                                 "'rank' must be at least 0 and below 'num_replicas', which is "
                                 "%" PRId64 ", not %" PRId64,
                                 num_replicas, rank)
               ? make(s, r)
               : NULL;
}

bool sampler_is_sequential(const tch_sampler *sampler)
{
    return sampler->recipe.kind == SEQUENTIAL;
}

bool sampler_check_size(tch_scope *s, const tch_sampler *sampler, int64_t size)
{
    const recipe *r = &sampler->recipe;
    SCOPE_LOCAL(local, s);
    int64_t weight_count = r->kind == WEIGHTED ? tch_tensor_numel(local, r->weights) : size;
    return (r->kind == SEQUENTIAL ||
            sampler_check_count(local, size, "the size of a sampled dataset")) &&
           scope_require(local, weight_count == size, TCH_ERR_RANGE,
                         "the sampler has %" PRId64 " weights for %" PRId64 " examples",
                         weight_count, size) &&
           scope_require(local, size != 0 || r->count == 0, TCH_ERR_RANGE,
                         "samples cannot be drawn from an empty dataset");
}

int64_t sampler_length(const tch_sampler *sampler, int64_t size)
{
    const recipe *r = &sampler->recipe;
    if (r->kind == DISTRIBUTED)
        return r->options.drop_last ? size / r->replicas : divide_up(size, r->replicas);
    return r->count != 0 ? r->count : size;
}

int64_t *order_indices(tch_scope *s, const tch_tensor *order)
{
    bridge_tensor_info info;
    return scope_ok(s) && tensor_describe(s, order, "order", &info) &&
                   scope_require(s, info.data != NULL || info.numel == 0, TCH_ERR_ARGUMENT,
                                 "a dataset cannot be shuffled while a plan is being recorded")
               ? info.data
               : NULL;
}

uint64_t draw_seed(tch_scope *local)
{
    tch_tensor *seed = tch_empty_with(local, TCH_EMPTY(tch_ints), TCH_INT64, TCH_LAYOUT_DEFAULT,
                                      NULL, TCH_NONE, TCH_FORMAT_DEFAULT);
    return (uint64_t)tch_tensor_item_int(local, tch_random_(local, seed));
}

/* Without replacement, a count above the size goes through one permutation after another. */
static tch_tensor *random_order(tch_scope *local, bool replacement, int64_t size, int64_t length)
{
    tch_generator *g = tch_generator_new(local, draw_seed(local));
    if (length == size && !replacement)
        return tch_randperm_generator(local, size, g);
    void *data = NULL;
    tch_tensor *order = tensor_allocate(local, TCH_INTS(length), TCH_INT64, &data);
    if (replacement)
        return length > 0 ? tch_randint_generator_out(local, size, TCH_INTS(length), g, order)
                          : order;
    for (int64_t done = 0; done < length && scope_ok(local); done += size) {
        SCOPE_LOCAL(round, local);
        const int64_t *indices = order_indices(round, tch_randperm_generator(round, size, g));
        if (indices != NULL && data != NULL)
            memcpy((int64_t *)data + done, indices,
                   (size_t)min_int(size, length - done) * sizeof *indices);
    }
    return order;
}

/* Every replica makes the same order, goes round it again if it is short, and takes its turns. */
static tch_tensor *share_of_order(tch_scope *local, const recipe *r, int64_t size, int64_t length,
                                  int64_t epoch)
{
    const int64_t *all = NULL;
    if (r->options.shuffle) {
        tch_generator *g = tch_generator_new(local, r->options.seed + (uint64_t)epoch);
        all = order_indices(local, tch_randperm_generator(local, size, g));
    }
    void *data = NULL;
    tch_tensor *order = tensor_allocate(local, TCH_INTS(length), TCH_INT64, &data);
    for (int64_t i = 0; data != NULL && i < length; i++) {
        int64_t turn = (r->rank + i * r->replicas) % size;
        ((int64_t *)data)[i] = all != NULL ? all[turn] : turn;
    }
    return order;
}

tch_tensor *sampler_order(tch_scope *local, const tch_sampler *sampler, int64_t size, int64_t epoch)
{
    const recipe *r = &sampler->recipe;
    int64_t length = sampler_length(sampler, size);
    switch (r->kind) {
    case RANDOM:
        return random_order(local, r->replacement, size, length);
    case WEIGHTED:
        return tch_multinomial_with(local, r->weights, length, r->replacement,
                                    tch_generator_none());
    case DISTRIBUTED:
        return share_of_order(local, r, size, length, epoch);
    default:
        return tch_arange(local, TCH_INT(size));
    }
}

tch_tensor *tch_sampler_indices(tch_scope *s, const tch_sampler *sampler, int64_t size,
                                int64_t epoch)
{
    if (!scope_enter(s) || !scope_check_handle(s, sampler, HANDLE_SAMPLER, "sampler") ||
        !sampler_check_count(s, size, "'size'") || !sampler_check_size(s, sampler, size))
        return NULL;
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    tch_tensor *order = sampler_order(local, sampler, size, epoch);
    return scope_ok(local) ? scope_share(s, order) : NULL;
}
