/* The one-cycle schedule: the rate rises and falls once, and the momentum does the opposite. */
#include <math.h>

#include "optim/scheduler.h"

static const tch_one_cycle_options default_options = TCH_ONE_CYCLE_OPTIONS_INIT;

static const option_field fields[] = {
    OPTION(tch_one_cycle_options, pct_start, ZERO_TO_ONE),
    OPTION(tch_one_cycle_options, base_momentum, ZERO_TO_BELOW_ONE),
    OPTION(tch_one_cycle_options, max_momentum, ZERO_TO_BELOW_ONE),
    OPTION(tch_one_cycle_options, div_factor, POSITIVE),
    OPTION(tch_one_cycle_options, final_div_factor, POSITIVE),
    {0},
};

void tch_one_cycle_options_init(tch_one_cycle_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

typedef struct {
    double step, share_of_peak, momentum;
} corner;

static corner position(const tch_scheduler *self)
{
    const tch_one_cycle_options *o = &self->cycle.options;
    double last_step = (double)(self->cycle.length - 1);
    double top = o->pct_start * (double)self->cycle.length - 1;
    corner end = {last_step, 1 / o->div_factor / o->final_div_factor, o->max_momentum};
    corner corners[] = {
        {0, 1 / o->div_factor, o->max_momentum},
        {top, 1, o->base_momentum},
        o->three_phase ? (corner){2 * top, 1 / o->div_factor, o->max_momentum} : end,
        end,
    };
    /* A loop also steps the scheduler after its last batch. */
    double step = fmin((double)self->steps, last_step);
    const corner *to = &corners[1];
    while (to < &corners[COUNT_OF(corners) - 1] && step > to->step)
        to++;
    const corner *from = to - 1;
    double done = to->step > from->step ? (step - from->step) / (to->step - from->step) : 1;
    if (!o->linear)
        done = (1 - cos(M_PI * done)) / 2;
    return (corner){step, from->share_of_peak * (1 - done) + to->share_of_peak * done,
                    from->momentum * (1 - done) + to->momentum * done};
}

static void apply(tch_scope *s, tch_scheduler *self, const double *metric)
{
    (void)metric;
    tch_optimizer *o = self->optimizer;
    if (!scope_require(s, self->peak_count == 1 || self->peak_count == o->group_count,
                       TCH_ERR_RANGE, "'max_lr' has %zu rates for %zu groups", self->peak_count,
                       o->group_count) ||
        !scope_require(s, self->steps <= self->cycle.length, TCH_ERR_RANGE,
                       "the cycle is over: it has %" PRId64 " steps", self->cycle.length))
        return;
    corner here = position(self);
    for (size_t i = 0; i < o->group_count; i++) {
        double peak = self->peaks[self->peak_count > 1 ? i : 0];
        o->groups[i].initial_lr = peak / self->cycle.options.div_factor;
        o->groups[i].settings.lr = peak * here.share_of_peak;
        if (self->cycle.momentum != NULL)
            option_set(self->cycle.momentum, &o->groups[i].settings, here.momentum);
    }
}

static bool set_peaks(tch_scope *s, tch_scheduler *self, tch_floats max_lr)
{
    if (!scope_check_list(s, max_lr, "max_lr"))
        return false;
    self->peaks = calloc(max_lr.count + 1, sizeof *self->peaks);
    if (!scope_check_memory(s, self->peaks))
        return false;
    for (size_t i = 0; i < max_lr.count; i++) {
        if (!option_check(s, "max_lr", max_lr.data[i], OPTION_NOT_NEGATIVE))
            return false;
        self->peaks[self->peak_count++] = max_lr.data[i];
    }
    return true;
}

static const option_field *find_momentum(tch_scope *s, const optimizer_algorithm *algorithm)
{
    const option_field *field = option_find(algorithm->options, "beta1");
    field = field != NULL ? field : option_find(algorithm->options, "momentum");
    return scope_require(s, field != NULL, TCH_ERR_ARGUMENT,
                         "%s has no momentum, so 'cycle_momentum' must be false", algorithm->name)
               ? field
               : NULL;
}

tch_scheduler *tch_lr_one_cycle(tch_scope *s, tch_optimizer *o, tch_floats max_lr,
                                int64_t total_steps, const tch_one_cycle_options *options)
{
    static const schedule kind = {.name = "OneCycleLR", .apply = apply};
    tch_one_cycle_options chosen = default_options;
    if (!scope_enter(s) || !scope_read_options(s, &chosen, options) ||
        !option_check_all(s, fields, &chosen) ||
        !option_check(s, "total_steps", (double)total_steps, OPTION_POSITIVE_COUNT))
        return NULL;
    tch_scheduler *self = scheduler_new(s, &kind, o);
    if (self != NULL && set_peaks(s, self, max_lr)) {
        self->cycle.length = total_steps;
        self->cycle.options = chosen;
        self->cycle.momentum = chosen.cycle_momentum ? find_momentum(s, o->algorithm) : NULL;
    }
    return scheduler_start(s, self);
}
