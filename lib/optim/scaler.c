/* Scaling the loss, so that small gradients survive half precision. */
#include "optim/scaler.h"

#include <float.h>
#include <math.h>

#include <torchc/autograd.h>
#include <torchc/ops.h>

#include "optim/update.h"

/* An optimizer whose gradients have been unscaled since the last update. */
typedef struct unscaled {
    struct unscaled *next;
    tch_optimizer *optimizer;
    bool overflowed, has_stepped;
} unscaled;

struct tch_scaler {
    handle_header header;
    tch_scaler_options options;
    double factor;      /* holds a float, as Python's does */
    int64_t good_steps; /* in a row, since the factor changed */
    unscaled *pending;
};

static const tch_scaler_options default_options = TCH_SCALER_OPTIONS_INIT;

static const option_field fields[] = {
    OPTION(tch_scaler_options, init_scale, POSITIVE),
    OPTION(tch_scaler_options, growth_factor, ABOVE_ONE),
    OPTION(tch_scaler_options, backoff_factor, BETWEEN_ZERO_AND_ONE),
    OPTION(tch_scaler_options, growth_interval, POSITIVE_COUNT),
    {0},
};

void tch_scaler_options_init(tch_scaler_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static void forget_latest(tch_scaler *scaler)
{
    unscaled *latest = scaler->pending;
    scaler->pending = latest->next;
    handle_release(latest->optimizer);
    free(latest);
}

static void forget_pending(void *object)
{
    tch_scaler *scaler = object;
    while (scaler->pending != NULL)
        forget_latest(scaler);
}

static const handle_class scaler_class = {.kind = HANDLE_SCALER, .finalize = forget_pending};

static bool fits_float(double factor)
{
    return factor >= FLT_MIN && factor <= FLT_MAX;
}

tch_scaler *tch_scaler_new(tch_scope *s, const tch_scaler_options *options)
{
    tch_scaler_options chosen = default_options;
    if (!scope_enter(s) || !scope_read_options(s, &chosen, options) ||
        !option_check_all(s, fields, &chosen) ||
        !scope_require(s, fits_float(chosen.init_scale), TCH_ERR_RANGE,
                       "'init_scale' must fit a float, and %g does not", chosen.init_scale))
        return NULL;
    tch_scaler *scaler = scope_allocate_handle(s, &scaler_class, sizeof *scaler);
    if (scaler == NULL)
        return NULL;
    scaler->options = chosen;
    scaler->factor = (float)chosen.init_scale;
    return scope_adopt(s, scaler);
}

#define enter_with_scaler(s, scaler) \
    (scope_enter(s) && scope_check_handle(s, scaler, HANDLE_SCALER, "scaler"))

double tch_scaler_factor(tch_scope *s, const tch_scaler *scaler)
{
    if (!enter_with_scaler(s, scaler))
        return NAN;
    return scaler->options.enabled ? scaler->factor : 1;
}

tch_tensor *tch_scaler_scale(tch_scope *s, const tch_scaler *scaler, tch_tensor *loss)
{
    if (!enter_with_scaler(s, scaler) || !tensor_check(s, loss, "loss"))
        return NULL;
    if (!scaler->options.enabled)
        return scope_share(s, loss);
    SCOPE_LOCAL(local, s);
    /* The first factor alone is too large for float16. */
    if (tch_tensor_dtype(local, loss) == TCH_FLOAT16)
        loss = tch_tensor_to_dtype(local, loss, TCH_FLOAT32);
    return scope_share(s, tch_mul_scalar(local, loss, TCH_FLOAT(scaler->factor)));
}

/* Returns whether all the products are finite. */
static FOR_EACH_CPU bool multiply_floats(float *numbers, int64_t count, float factor)
{
    int overflows = 0;
#pragma omp simd reduction(| : overflows)
    for (int64_t i = 0; i < count; i++) {
        float product = numbers[i] * factor;
        numbers[i] = product;
        overflows |= !(fabsf(product) <= FLT_MAX);
    }
    return overflows == 0;
}

/* Returns a tensor that is true if the gradient is finite, or NULL if `overflowed` already tells.
 */
static tch_tensor *unscale_grad(tch_scope *s, tch_tensor *grad, float factor, bool *overflowed)
{
    SCOPE_LOCAL(local, s);
    bridge_tensor_info info;
    if (grad == tch_tensor_none() || !tensor_describe(local, grad, "grad", &info) ||
        !scope_require(local, info.dtype != TCH_FLOAT16, TCH_ERR_TYPE,
                       "float16 gradients cannot be unscaled: keep the parameters in float32, and "
                       "use autocast"))
        return NULL;
    if (info.dtype == TCH_FLOAT32 && info.data != NULL) {
        *overflowed |= !multiply_floats(info.data, info.numel, factor);
        return NULL;
    }
    tch_mul_scalar_(local, grad, TCH_FLOAT(factor));
    if (info.layout == TCH_LAYOUT_SPARSE_COO)
        grad = tch_sparse_values(local, tch_coalesce(local, grad));
    return scope_share(s, tch_all(local, tch_isfinite(local, grad)));
}

static bool unscale_grads(tch_scope *s, const tch_optimizer *o, float factor)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    bool overflowed = false;
    tch_tensor **answers = scope_reserve(local, o->slot_count, sizeof(void *));
    if (answers == NULL)
        return false;
    for (size_t i = 0; i < o->slot_count; i++)
        answers[i] =
            unscale_grad(local, tch_tensor_grad(local, o->slots[i].parameter), factor, &overflowed);
    /* Read only now, so that a GPU is waited for once. */
    for (size_t i = 0; i < o->slot_count && !overflowed; i++)
        overflowed = answers[i] != NULL && tch_tensor_item_int(local, answers[i]) == 0;
    return overflowed;
}

static unscaled *find_pending(const tch_scaler *scaler, const tch_optimizer *o)
{
    unscaled *entry = scaler->pending;
    while (entry != NULL && entry->optimizer != o)
        entry = entry->next;
    return entry;
}

static unscaled *add_pending(tch_scope *s, tch_scaler *scaler, tch_optimizer *o)
{
    unscaled *entry = malloc(sizeof *entry);
    if (!scope_check_memory(s, entry))
        return NULL;
    *entry = (unscaled){scaler->pending, .optimizer = handle_retain(o)};
    return scaler->pending = entry;
}

static unscaled *unscale(tch_scope *s, tch_scaler *scaler, tch_optimizer *o)
{
    unscaled *entry = add_pending(s, scaler, o);
    if (entry == NULL)
        return NULL;
    entry->overflowed = unscale_grads(s, o, (float)(1 / scaler->factor));
    if (scope_ok(s))
        return entry;
    forget_latest(scaler);
    return NULL;
}

tch_status tch_scaler_unscale(tch_scope *s, tch_scaler *scaler, tch_optimizer *o)
{
    if (enter_with_scaler(s, scaler) && scope_check_handle(s, o, HANDLE_OPTIMIZER, "o") &&
        scaler->options.enabled &&
        scope_require(s, find_pending(scaler, o) == NULL, TCH_ERR_ARGUMENT,
                      "these gradients have been unscaled since the last tch_scaler_update"))
        unscale(s, scaler, o);
    return scope_outcome(s);
}

tch_status tch_scaler_step(tch_scope *s, tch_scaler *scaler, tch_optimizer *o)
{
    if (!enter_with_scaler(s, scaler) || !scope_check_handle(s, o, HANDLE_OPTIMIZER, "o"))
        return scope_outcome(s);
    SCOPE_LOCAL(local, s);
    if (!scaler->options.enabled)
        return tch_optimizer_step(local, o);
    unscaled *entry = find_pending(scaler, o);
    if ((entry != NULL || (entry = unscale(local, scaler, o)) != NULL) &&
        scope_require(local, !entry->has_stepped, TCH_ERR_ARGUMENT,
                      "this optimizer has stepped since the last tch_scaler_update"))
        entry->has_stepped = entry->overflowed || tch_optimizer_step(local, o) == TCH_OK;
    return local->status;
}

tch_status tch_scaler_update(tch_scope *s, tch_scaler *scaler)
{
    if (!enter_with_scaler(s, scaler) || !scaler->options.enabled ||
        !scope_require(s, scaler->pending != NULL, TCH_ERR_ARGUMENT,
                       "there has been no tch_scaler_step since the last update"))
        return scope_outcome(s);
    bool overflowed = false;
    for (const unscaled *entry = scaler->pending; entry != NULL; entry = entry->next)
        overflowed |= entry->overflowed;
    forget_pending(scaler);
    if (!overflowed && ++scaler->good_steps < scaler->options.growth_interval)
        return TCH_OK;
    double factor = scaler->factor *
                    (overflowed ? scaler->options.backoff_factor : scaler->options.growth_factor);
    if (fits_float(factor))
        scaler->factor = (float)factor;
    scaler->good_steps = 0;
    return TCH_OK;
}

void scaler_visit(const archive *a, void *object)
{
    tch_scaler *scaler = object;
    archive_require(a, fits_float(archive_real(a, "scale", &scaler->factor)), "scale",
                    "a positive float");
    archive_count(a, "good_steps", &scaler->good_steps);
    if (archive_restores(a))
        forget_pending(scaler);
}

bool scaler_visit_unscaled(const archive *a, tch_scaler *scaler, tch_optimizer *o)
{
    unscaled *entry = find_pending(scaler, o);
    if (a->pass == ARCHIVE_SAVE ? entry == NULL : !archive_has(a, "overflowed"))
        return false;
    bool overflowed = archive_flag(a, "overflowed", entry != NULL && entry->overflowed);
    bool has_stepped = archive_flag(a, "has_stepped", entry != NULL && entry->has_stepped);
    if (archive_restores(a) && (entry != NULL || (entry = add_pending(a->s, scaler, o)) != NULL)) {
        entry->overflowed = overflowed;
        entry->has_stepped = has_stepped;
    }
    return true;
}

size_t scaler_unscaled_count(const tch_scaler *scaler)
{
    size_t count = 0;
    for (const unscaled *entry = scaler->pending; entry != NULL; entry = entry->next)
        count++;
    return count;
}
