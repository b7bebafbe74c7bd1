/* Lowering the rate when a metric has stopped improving. */
#include <math.h>

#include "optim/scheduler.h"

static const tch_plateau_options default_options = TCH_PLATEAU_OPTIONS_INIT;

static const option_field fields[] = {
    OPTION(tch_plateau_options, factor, ZERO_TO_BELOW_ONE),
    OPTION(tch_plateau_options, patience, COUNT),
    OPTION(tch_plateau_options, threshold, NOT_NEGATIVE),
    OPTION(tch_plateau_options, cooldown, COUNT),
    OPTION(tch_plateau_options, min_lr, NOT_NEGATIVE),
    OPTION(tch_plateau_options, eps, NOT_NEGATIVE),
    {0},
};

void tch_plateau_options_init(tch_plateau_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static bool improves(const tch_plateau_options *o, double metric, double best)
{
    double margin = o->maximize ? o->threshold : -o->threshold;
    double bar = o->absolute_threshold ? best + margin : best * (1 + margin);
    return o->maximize ? metric > bar : metric < bar;
}

static void reduce(const tch_plateau_options *o, tch_optimizer *optimizer)
{
    for (size_t i = 0; i < optimizer->group_count; i++) {
        double *lr = &optimizer->groups[i].settings.lr;
        double lower = fmax(*lr * o->factor, o->min_lr);
        if (*lr - lower > o->eps)
            *lr = lower;
    }
}

static void apply(tch_scope *s, tch_scheduler *self, const double *metric)
{
    const tch_plateau_options *o = &self->plateau.options;
    if (self->steps == 0) {
        self->plateau.best = o->maximize ? -INFINITY : INFINITY;
        self->plateau.bad_steps = self->plateau.cooldown_left = 0;
        return;
    }
    if (!scope_require(s, metric != NULL, TCH_ERR_ARGUMENT,
                       "ReduceLROnPlateau needs a metric: use tch_scheduler_step_with"))
        return;
    bool is_better = improves(o, *metric, self->plateau.best);
    if (is_better)
        self->plateau.best = *metric;
    bool is_cooling = self->plateau.cooldown_left > 0;
    self->plateau.cooldown_left -= is_cooling;
    self->plateau.bad_steps = is_better || is_cooling ? 0 : self->plateau.bad_steps + 1;
    if (self->plateau.bad_steps > o->patience) {
        reduce(o, self->optimizer);
        self->plateau.bad_steps = 0;
        self->plateau.cooldown_left = o->cooldown;
    }
}

static void visit(const archive *a, void *object)
{
    tch_scheduler *self = object;
    archive_real(a, "best", &self->plateau.best);
    archive_count(a, "bad_steps", &self->plateau.bad_steps);
    archive_count(a, "cooldown_left", &self->plateau.cooldown_left);
}

tch_scheduler *tch_lr_reduce_on_plateau(tch_scope *s, tch_optimizer *o,
                                        const tch_plateau_options *options)
{
    static const schedule kind = {.name = "ReduceLROnPlateau", .apply = apply, .visit = visit};
    tch_plateau_options chosen = default_options;
    if (!scope_enter(s) || !scope_read_options(s, &chosen, options) ||
        !option_check_all(s, fields, &chosen))
        return NULL;
    tch_scheduler *self = scheduler_new(s, &kind, o);
    if (self != NULL)
        self->plateau.options = chosen;
    return scheduler_start(s, self);
}
