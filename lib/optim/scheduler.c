/* What all schedulers share. */
#include "optim/scheduler.h"

#include <math.h>

static void finalize(void *object)
{
    tch_scheduler *self = object;
    for (size_t i = 0; i < self->part_count; i++) {
        self->parts[i]->is_part = false;
        handle_release(self->parts[i]);
    }
    free(self->parts);
    free(self->milestones);
    free(self->peaks);
    handle_release(self->callback);
    handle_release(self->optimizer);
}

static const handle_class scheduler_class = {.kind = HANDLE_SCHEDULER, .finalize = finalize};

tch_scheduler *scheduler_new(tch_scope *s, const schedule *kind, tch_optimizer *o)
{
    if (!scope_check_handle(s, o, HANDLE_OPTIMIZER, "o"))
        return NULL;
    tch_scheduler *self = scope_allocate_handle(s, &scheduler_class, sizeof *self);
    if (self != NULL) {
        self->schedule = kind;
        self->optimizer = handle_retain(o);
    }
    return self;
}

tch_scheduler *scheduler_start(tch_scope *s, tch_scheduler *self)
{
    if (scope_ok(s))
        scheduler_move_to(s, self, 0, NULL);
    return scope_adopt(s, self);
}

bool scheduler_set_milestones(tch_scope *s, tch_scheduler *self, tch_ints milestones)
{
    if (!scope_check_list(s, milestones, "milestones"))
        return false;
    self->milestones = calloc(milestones.count + 1, sizeof *self->milestones);
    if (!scope_check_memory(s, self->milestones))
        return false;
    for (size_t i = 0; i < milestones.count; i++) {
        if (!option_check(s, "milestones", (double)milestones.data[i], OPTION_COUNT))
            return false;
        self->milestones[self->milestone_count++] = milestones.data[i];
    }
    return true;
}

/* All are computed before any is set, since a callback may fail. */
static void set_rates(tch_scope *s, tch_scheduler *self)
{
    SCOPE_LOCAL(local, s);
    tch_optimizer *o = self->optimizer;
    size_t count = o->group_count;
    double *rates = scope_reserve(local, count, sizeof *rates);
    if (rates == NULL)
        return;
    for (size_t i = 0; i < count; i++) {
        rates[i] = self->schedule->rate(local, self, i, o->groups[i].settings.lr);
        if (!scope_ok(local) ||
            !scope_require(local, isfinite(rates[i]), TCH_ERR_RANGE,
                           "%s would set the learning rate to %g", self->schedule->name, rates[i]))
            return;
    }
    /* Rounding can take a rate that should end at zero just below it. */
    for (size_t i = 0; i < count; i++)
        o->groups[i].settings.lr = fmax(rates[i], 0);
}

void scheduler_move_to(tch_scope *s, tch_scheduler *self, int64_t step, const double *metric)
{
    if (!scope_ok(s) || !scope_require(s, !self->is_running, TCH_ERR_ARGUMENT,
                                       "a scheduler's own callback may not step it"))
        return;
    for (size_t i = 0; i < self->optimizer->group_count; i++) {
        optimizer_group *group = &self->optimizer->groups[i];
        if (isnan(group->initial_lr))
            group->initial_lr = group->settings.lr;
    }
    int64_t before = self->steps;
    self->steps = step;
    self->is_running = true;
    if (self->schedule->rate != NULL)
        set_rates(s, self);
    else
        self->schedule->apply(s, self, metric);
    self->is_running = false;
    if (!scope_ok(s))
        self->steps = before;
}

#define enter_with_scheduler(s, scheduler) \
    (scope_enter(s) && scope_check_handle(s, scheduler, HANDLE_SCHEDULER, "scheduler"))

static void advance(tch_scope *s, tch_scheduler *self, const double *metric)
{
    if (scope_require(s, !self->is_part, TCH_ERR_ARGUMENT,
                      "this scheduler is part of another: step that one"))
        scheduler_move_to(s, self, self->steps + 1, metric);
}

tch_status tch_scheduler_step(tch_scope *s, tch_scheduler *scheduler)
{
    if (enter_with_scheduler(s, scheduler))
        advance(s, scheduler, NULL);
    return scope_outcome(s);
}

tch_status tch_scheduler_step_with(tch_scope *s, tch_scheduler *scheduler, double metric)
{
    if (enter_with_scheduler(s, scheduler))
        advance(s, scheduler, &metric);
    return scope_outcome(s);
}

int64_t tch_scheduler_step_count(tch_scope *s, const tch_scheduler *scheduler)
{
    return enter_with_scheduler(s, scheduler) ? scheduler->steps : 0;
}

void scheduler_visit(const archive *a, void *object)
{
    tch_scheduler *self = object;
    if (!archive_match_text(a, "schedule", self->schedule->name) ||
        !archive_match_count(a, "part_count", (int64_t)self->part_count))
        return;
    archive_count(a, "steps", &self->steps);
    if (self->schedule->visit != NULL)
        self->schedule->visit(a, self);
    for (size_t i = 0; i < self->part_count; i++) {
        archive part = archive_part(a, "parts.%zu", i);
        scheduler_visit(&part, self->parts[i]);
    }
}
