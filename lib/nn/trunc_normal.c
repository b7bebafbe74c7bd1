/* A normal distribution cut off at both ends, by drawing again until every element is accepted. */
#include <math.h>

#include <torchc/init.h>
#include <torchc/ops.h>

#include "nn/sizes.h"

enum {
    /* Enough for a billion elements at the lowest rate of acceptance. Only a type too coarse for
     * the interval needs more. */
    MOST_ROUNDS = 20000
};

typedef struct {
    double mean, std, low, high;
} truncated;

static double mass_below(const truncated *d, double x)
{
    return (1 + erf((x - d->mean) / d->std / sqrt(2))) / 2;
}

/* The point of the interval where the density is highest. */
static double peak_of(const truncated *d)
{
    return fmax(d->low, fmin(d->mean, d->high));
}

/* Fills `candidates`, and returns which of them to draw again. */
static tch_tensor *draw_normal(tch_scope *step, const truncated *d, tch_tensor *candidates)
{
    tch_init_normal_(step, candidates, d->mean, d->std);
    return tch_logical_or(step, tch_lt_scalar(step, candidates, TCH_FLOAT(d->low)),
                          tch_gt_scalar(step, candidates, TCH_FLOAT(d->high)));
}

/* Draws for an interval that few normal draws would hit. A uniform draw is kept in proportion to
 * its density. */
static tch_tensor *draw_uniform(tch_scope *step, const truncated *d, tch_tensor *candidates)
{
    tch_init_uniform_(step, candidates, d->low, d->high);
    tch_tensor *z = tch_div_scalar(step, tch_sub_scalar(step, candidates, TCH_FLOAT(d->mean)),
                                   TCH_FLOAT(d->std));
    double peak_z = (peak_of(d) - d->mean) / d->std;
    tch_tensor *log_density =
        tch_add_scalar(step, tch_mul_scalar(step, tch_square(step, z), TCH_FLOAT(-0.5)),
                       TCH_FLOAT(peak_z * peak_z / 2));
    tch_tensor *luck = tch_log(step, tch_uniform_(step, tch_empty_like(step, candidates)));
    return tch_gt(step, luck, log_density);
}

/* Uniform draws would almost all miss in a long tail, so this cuts off what has no mass. */
static void shorten_tail(truncated *d)
{
    double peak = peak_of(d);
    double z = fabs(peak - d->mean) / d->std;
    double reach = 10 * d->std * (sqrt(z * z + 80) - z); /* ten times to where it falls by e^40 */
    d->low = fmax(d->low, peak - reach);
    d->high = fmin(d->high, peak + reach);
}

static void fill(tch_scope *local, tch_tensor *t, truncated d)
{
    bool is_likely = mass_below(&d, d.high) - mass_below(&d, d.low) > 0.3;
    if (!is_likely)
        shorten_tail(&d);
    __typeof__(draw_normal) *draw = is_likely ? draw_normal : draw_uniform;
    tch_tensor *pending = draw(local, &d, t);
    for (int round = 0; scope_ok(local); round++) {
        SCOPE_LOCAL(step, local);
        if (!tch_is_nonzero(step, tch_any(step, pending)) ||
            !scope_require(step, round < MOST_ROUNDS, TCH_ERR_RANGE,
                           "the tensor's type has no likely value from 'low' to 'high'"))
            return;
        tch_tensor *candidates = tch_empty_like(step, t);
        tch_tensor *refused = draw(step, &d, candidates);
        tch_copy_(step, t, tch_where(step, pending, candidates, t));
        tch_logical_and_(step, pending, refused);
    }
}

tch_tensor *tch_init_trunc_normal_(tch_scope *s, tch_tensor *t, double mean, double std, double low,
                                   double high)
{
    if (!scope_enter(s) || !tensor_check(s, t, "t") || !positive_check(s, std, "std") ||
        !scope_require(s, isfinite(mean) && isfinite(std), TCH_ERR_RANGE,
                       "'mean' and 'std' must be finite") ||
        !scope_require(s, high > low, TCH_ERR_RANGE, "'high' must be above %g, not %g", low, high))
        return NULL;
    SCOPE_LOCAL(local, s);
    local->context.grad = false;
    local->context.autocast = TCH_DTYPE_DEFAULT;
    const char *device = tch_tensor_device(local, t);
    if (device != NULL && strcmp(device, "meta") != 0)
        fill(local, t, (truncated){mean, std, low, high});
    return scope_ok(local) ? scope_share(s, t) : NULL;
}
