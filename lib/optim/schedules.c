/* Schedules whose rate follows from the count of steps. */
#include <math.h>

#include "optim/scheduler.h"

/* ---- Decays: by `gamma` at each step, every few steps, or at milestones ---- */

static double step_rate(tch_scope *s, tch_scheduler *self, size_t group, double lr)
{
    (void)s, (void)group;
    return self->steps > 0 && self->steps % self->decay.length == 0 ? lr * self->decay.gamma : lr;
}

static double multi_step_rate(tch_scope *s, tch_scheduler *self, size_t group, double lr)
{
    (void)s, (void)group;
    double times = 0;
    for (size_t i = 0; i < self->milestone_count; i++)
        times += self->milestones[i] == self->steps;
    return lr * pow(self->decay.gamma, times);
}

static tch_scheduler *make_decay(tch_scope *s, const schedule *kind, tch_optimizer *o,
                                 int64_t step_size, tch_ints milestones, double gamma)
{
    tch_scheduler *self = scheduler_new(s, kind, o);
    if (self != NULL && option_check(s, "step_size", (double)step_size, OPTION_POSITIVE_COUNT) &&
        option_check(s, "gamma", gamma, OPTION_NOT_NEGATIVE) &&
        scheduler_set_milestones(s, self, milestones)) {
        self->decay.length = step_size;
        self->decay.gamma = gamma;
    }
    return scheduler_start(s, self);
}

tch_scheduler *tch_lr_step(tch_scope *s, tch_optimizer *o, int64_t step_size, double gamma)
{
    static const schedule kind = {.name = "StepLR", .rate = step_rate};
    return scope_enter(s) ? make_decay(s, &kind, o, step_size, TCH_EMPTY(tch_ints), gamma) : NULL;
}

tch_scheduler *tch_lr_multi_step(tch_scope *s, tch_optimizer *o, tch_ints milestones, double gamma)
{
    static const schedule kind = {.name = "MultiStepLR", .rate = multi_step_rate};
    return scope_enter(s) ? make_decay(s, &kind, o, 1, milestones, gamma) : NULL;
}

tch_scheduler *tch_lr_exponential(tch_scope *s, tch_optimizer *o, double gamma)
{
    static const schedule kind = {.name = "ExponentialLR", .rate = step_rate};
    return scope_enter(s) ? make_decay(s, &kind, o, 1, TCH_EMPTY(tch_ints), gamma) : NULL;
}

/* ---- Ramps: along a line or a cosine ---- */

static double linear_factor(const tch_scheduler *self, int64_t step)
{
    double done = (double)step / (double)self->ramp.length;
    return self->ramp.start * (1 - done) + self->ramp.end * done;
}

static double linear_rate(tch_scope *s, tch_scheduler *self, size_t group, double lr)
{
    (void)s, (void)group;
    if (self->steps > self->ramp.length)
        return lr;
    return lr * linear_factor(self, self->steps) /
           (self->steps > 0 ? linear_factor(self, self->steps - 1) : 1);
}

/* From 1 down to 0, and up again. */
static double cosine_height(const tch_scheduler *self, int64_t step)
{
    double half = cos(M_PI_2 * (double)step / (double)self->ramp.length);
    return half * half;
}

static double cosine_rate(tch_scope *s, tch_scheduler *self, size_t group, double lr)
{
    (void)s;
    int64_t step = self->steps;
    double lowest = self->ramp.end;
    if (step == 0)
        return lr;
    /* From the very bottom, no factor leads up. */
    if ((step - 1) % (2 * self->ramp.length) == self->ramp.length)
        return lr +
               (self->optimizer->groups[group].initial_lr - lowest) * cosine_height(self, step);
    return lowest + (lr - lowest) * cosine_height(self, step) / cosine_height(self, step - 1);
}

static tch_scheduler *make_ramp(tch_scope *s, const schedule *kind, tch_optimizer *o,
                                int64_t length, double start, double end)
{
    tch_scheduler *self = scheduler_new(s, kind, o);
    if (self != NULL) {
        self->ramp.length = length;
        self->ramp.start = start;
        self->ramp.end = end;
    }
    return scheduler_start(s, self);
}

tch_scheduler *tch_lr_linear(tch_scope *s, tch_optimizer *o, double start_factor, double end_factor,
                             int64_t total_iters)
{
    static const schedule kind = {.name = "LinearLR", .rate = linear_rate};
    return scope_enter(s) &&
                   option_check(s, "start_factor", start_factor, OPTION_ABOVE_ZERO_TO_ONE) &&
                   option_check(s, "end_factor", end_factor, OPTION_ZERO_TO_ONE) &&
                   option_check(s, "total_iters", (double)total_iters, OPTION_POSITIVE_COUNT)
               ? make_ramp(s, &kind, o, total_iters, start_factor, end_factor)
               : NULL;
}

tch_scheduler *tch_lr_cosine(tch_scope *s, tch_optimizer *o, int64_t t_max, double eta_min)
{
    static const schedule kind = {.name = "CosineAnnealingLR", .rate = cosine_rate};
    return scope_enter(s) && option_check(s, "t_max", (double)t_max, OPTION_POSITIVE_COUNT) &&
                   option_check(s, "eta_min", eta_min, OPTION_NOT_NEGATIVE)
               ? make_ramp(s, &kind, o, t_max, 1, eta_min)
               : NULL;
}

/* ---- A callback ---- */

static double callback_rate(tch_scope *s, tch_scheduler *self, size_t group, double lr)
{
    (void)lr;
    tch_lr_callback callback = (tch_lr_callback)self->callback->function;
    double factor = NAN;
    tch_scope *temporary = callback_begin(tch_scope_open(s));
    bool returned = scope_ok(temporary) &&
                    callback(temporary, self, self->steps, group, &factor, self->callback->context);
    if (callback_succeeded(temporary, returned, "the schedule"))
        option_check(temporary, "factor", factor, OPTION_NOT_NEGATIVE);
    callback_end(temporary);
    return self->optimizer->groups[group].initial_lr * factor;
}

tch_scheduler *tch_lr_from_callback(tch_scope *s, tch_optimizer *o, tch_lr_callback callback,
                                    void *context, tch_destructor destructor)
{
    static const schedule kind = {.name = "LambdaLR", .rate = callback_rate};
    closure *c = closure_new(s, callback, context, destructor);
    tch_scheduler *self = c != NULL ? scheduler_new(s, &kind, o) : NULL;
    if (self == NULL) {
        handle_release(c);
        return NULL;
    }
    self->callback = c;
    return scheduler_start(s, self);
}
