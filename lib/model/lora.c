#include "model/lora.h"

#include <math.h>

#include <torchc/autograd.h>
#include <torchc/ops.h>
#include <torchc/random.h>

#include "file/identify.h"
#include "model/weights.h"

enum {
    MOST_RANK = 1 << 16
};

const char *const lora_tensor_names[] = {LORA_A ".weight", LORA_B ".weight", LORA_SCALING};

static const tch_lora_options default_options = TCH_LORA_OPTIONS_INIT;

void tch_lora_options_init(tch_lora_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

/* Whether a path is `end`, or has it after a dot. */
static bool path_ends_with(const char *path, const char *end)
{
    size_t length = strlen(path), wanted = strlen(end);
    return length >= wanted && strcmp(path + length - wanted, end) == 0 &&
           (length == wanted || path[length - wanted - 1] == '.');
}

size_t lora_tensor_at(const char *path)
{
    size_t i = 0;
    while (i < LORA_TENSOR_COUNT && !path_ends_with(path, lora_tensor_names[i]))
        i++;
    return i;
}

bool lora_read_request(tch_scope *local, tch_strings targets, const tch_lora_options *options,
                       lora_request *request)
{
    *request = (lora_request){default_options, .targets = targets};
    const tch_lora_options *o = &request->options;
    if (!scope_ok(local) || !scope_check_strings(local, targets, "targets") ||
        !scope_read_options(local, &request->options, options) ||
        !scope_require(local, o->rank >= 1 && o->rank <= MOST_RANK, TCH_ERR_RANGE,
                       "'rank' must be from 1 to %d, not %" PRId64, MOST_RANK, o->rank) ||
        !scope_require(local, isfinite(o->alpha) && o->alpha > 0, TCH_ERR_RANGE,
                       "'alpha' must be finite and above 0, not %g", o->alpha) ||
        !scope_require(local, o->dropout >= 0 && o->dropout <= 1, TCH_ERR_RANGE,
                       "'dropout' must be from 0 to 1, not %g", o->dropout))
        return false;
    request->is_matched = scope_reserve(local, targets.count, sizeof(bool));
    if (request->is_matched != NULL)
        memset(request->is_matched, 0, targets.count * sizeof(bool));
    return request->is_matched != NULL;
}

bool lora_selects(lora_request *request, const char *path)
{
    if (path_ends_with(path, LORA_A) || path_ends_with(path, LORA_B))
        return false;
    bool is_selected = request->targets.count == 0;
    for (size_t i = 0; i < request->targets.count; i++) {
        if (path_ends_with(path, request->targets.data[i]))
            is_selected = request->is_matched[i] = true;
    }
    request->layer_count += is_selected;
    return is_selected;
}

bool lora_check_matches(tch_scope *local, const lora_request *request)
{
    for (size_t i = 0; i < request->targets.count && scope_ok(local); i++)
        (void)scope_require(local, request->is_matched[i], TCH_ERR_ARGUMENT,
                            "the target %s matches no linear layer that can take an adapter",
                            file_quote(local, request->targets.data[i]));
    return scope_ok(local) && scope_require(local, request->layer_count > 0, TCH_ERR_ARGUMENT,
                                            "there is no linear layer that can take an adapter");
}

bool lora_make_tensors(tch_scope *local, const tch_lora_options *options, tch_tensor *weight,
                       tch_tensor *tensors[LORA_TENSOR_COUNT])
{
    int64_t out = tch_tensor_size(local, weight, 0), in = tch_tensor_size(local, weight, 1);
    /* A starts as the weight of a Linear does. */
    double bound = in > 0 ? 1 / sqrt((double)in) : 0;
    tensors[LORA_DOWN] =
        tch_uniform_with_(local, tch_new_empty(local, weight, TCH_INTS(options->rank, in)), -bound,
                          bound, tch_generator_none());
    tensors[LORA_UP] = tch_new_zeros(local, weight, TCH_INTS(out, options->rank));
    tensors[LORA_FACTOR] = tch_new_full(local, weight, TCH_EMPTY(tch_ints),
                                        TCH_FLOAT(options->alpha / (double)options->rank));
    tch_tensor_set_requires_grad(local, tensors[LORA_DOWN], true);
    return tch_tensor_set_requires_grad(local, tensors[LORA_UP], true) == TCH_OK;
}

/* A 16-bit weight is rounded only once. */
static tch_tensor *widened(tch_scope *local, tch_tensor *t)
{
    tch_dtype dtype = tch_tensor_dtype(local, t);
    return dtype == TCH_BFLOAT16 || dtype == TCH_FLOAT16
               ? tch_tensor_to_dtype(local, t, TCH_FLOAT32)
               : t;
}

tch_tensor *lora_merge(tch_scope *s, tch_tensor *weight, bool is_transposed,
                       tch_tensor *const tensors[LORA_TENSOR_COUNT])
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    tch_tensor *up =
        tch_mul(local, widened(local, tensors[LORA_UP]), widened(local, tensors[LORA_FACTOR]));
    tch_tensor *change = tch_mm(local, up, widened(local, tensors[LORA_DOWN]));
    tch_tensor *sum =
        tch_add(local, widened(local, weight), is_transposed ? tch_t(local, change) : change);
    return scope_share(s, tch_type_as(local, sum, weight));
}

/* ---- States ---- */

static tch_state *pick_adapters(tch_scope *local, const tch_state *weights)
{
    tch_state *picked = state_check(local, weights, "weights") ? tch_state_new(local) : NULL;
    for (size_t i = 0; picked != NULL && i < weights->count; i++) {
        if (lora_tensor_at(weights->names[i]) < LORA_TENSOR_COUNT)
            tch_state_set(local, picked, weights->names[i], weights->tensors[i]);
    }
    return picked != NULL && scope_ok(local) &&
                   scope_require(local, picked->count > 0, TCH_ERR_ARGUMENT,
                                 "'weights' has no adapters: add them to the network first")
               ? picked
               : NULL;
}

tch_state *tch_lora_state(tch_scope *s, const tch_state *weights)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, pick_adapters(local, weights));
}

static void load_adapters(tch_scope *s, tch_state *weights, const tch_state *adapters)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    const tch_state *own = pick_adapters(local, weights);
    tch_state *given =
        own != NULL && state_check(local, adapters, "adapters") ? tch_state_new(local) : NULL;
    if (given == NULL)
        return;
    for (size_t i = 0; i < own->count; i++) {
        if (lora_tensor_at(own->names[i]) == LORA_FACTOR)
            tch_state_set(local, given, own->names[i], own->tensors[i]);
    }
    for (size_t i = 0; i < adapters->count; i++) {
        const char *name = adapters->names[i], *rest = text_after(name, "base_model.model.");
        tch_state_set(local, given, rest != NULL && state_find(own, name) == NULL ? rest : name,
                      adapters->tensors[i]);
    }
    if (scope_ok(local))
        weights_load(local, "adapters", own, given, true);
}

tch_status tch_lora_load_state(tch_scope *s, tch_state *weights, const tch_state *adapters)
{
    if (scope_enter(s))
        load_adapters(s, weights, adapters);
    return scope_outcome(s);
}
