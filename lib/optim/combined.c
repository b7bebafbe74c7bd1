/* Schedulers made of others, which run in turn or together. */
#include "optim/scheduler.h"

enum {
    DEEPEST_NESTING = 32 /* parts are stepped, saved and freed by recursion */
};

static void reset_rates(tch_optimizer *o)
{
    for (size_t i = 0; i < o->group_count; i++)
        o->groups[i].settings.lr = o->groups[i].initial_lr;
}

static void apply_in_turn(tch_scope *s, tch_scheduler *self, const double *metric)
{
    size_t turn = 0;
    while (turn < self->milestone_count && self->milestones[turn] <= self->steps)
        turn++;
    int64_t step = self->steps - (turn > 0 ? self->milestones[turn - 1] : 0);
    if (step == 0)
        reset_rates(self->optimizer);
    scheduler_move_to(s, self->parts[turn], step, metric);
}

static void apply_together(tch_scope *s, tch_scheduler *self, const double *metric)
{
    for (size_t i = 0; i < self->part_count; i++) {
        tch_scheduler *part = self->parts[i];
        scheduler_move_to(s, part, self->steps > 0 ? part->steps + 1 : 0, metric);
    }
}

static int64_t depth_of(const tch_scheduler *self)
{
    int64_t deepest = 0;
    for (size_t i = 0; i < self->part_count; i++)
        deepest = max_int(deepest, depth_of(self->parts[i]));
    return deepest + 1;
}

static bool check_part(tch_scope *s, const tch_scheduler *whole, const tch_scheduler *part,
                       size_t position)
{
    return scope_require(s, part->optimizer == whole->optimizer, TCH_ERR_ARGUMENT,
                         "scheduler %zu has another optimizer than the first", position) &&
           scope_require(s, !part->is_part, TCH_ERR_ARGUMENT,
                         "scheduler %zu is already part of one", position) &&
           scope_require(s, depth_of(part) < DEEPEST_NESTING, TCH_ERR_RANGE,
                         "schedulers may be nested at most %d deep", DEEPEST_NESTING);
}

static tch_scheduler *combine(tch_scope *s, const schedule *kind, tch_schedulers parts)
{
    if (!scope_check_handles(s, parts, HANDLE_SCHEDULER, "parts") ||
        !scope_require(s, parts.count > 0, TCH_ERR_ARGUMENT, "argument 'parts' is empty"))
        return NULL;
    tch_scheduler *self = scheduler_new(s, kind, parts.data[0]->optimizer);
    if (self == NULL)
        return NULL;
    self->parts = calloc(parts.count, sizeof(void *));
    if (!scope_check_memory(s, self->parts))
        return self;
    for (size_t i = 0; i < parts.count && check_part(s, self, parts.data[i], i); i++) {
        self->parts[self->part_count++] = handle_retain(parts.data[i]);
        parts.data[i]->is_part = true;
    }
    return self;
}

static bool check_milestones(tch_scope *s, tch_ints milestones, size_t part_count)
{
    for (size_t i = 1; i < milestones.count; i++) {
        if (!scope_require(s, milestones.data[i] >= milestones.data[i - 1], TCH_ERR_ARGUMENT,
                           "'milestones' must be in rising order"))
            return false;
    }
    return scope_require(s, milestones.count == part_count - 1, TCH_ERR_RANGE,
                         "%zu schedulers need %zu milestones, not %zu", part_count, part_count - 1,
                         milestones.count);
}

tch_scheduler *tch_lr_sequential(tch_scope *s, tch_schedulers parts, tch_ints milestones)
{
    static const schedule kind = {.name = "SequentialLR", .apply = apply_in_turn};
    if (!scope_enter(s))
        return NULL;
    tch_scheduler *self = combine(s, &kind, parts);
    if (self != NULL && scheduler_set_milestones(s, self, milestones))
        check_milestones(s, milestones, parts.count);
    return scheduler_start(s, self);
}

tch_scheduler *tch_lr_chained(tch_scope *s, tch_schedulers parts)
{
    static const schedule kind = {.name = "ChainedScheduler", .apply = apply_together};
    /* Each part took its step 0 when it was made. */
    return scope_enter(s) ? scope_adopt(s, combine(s, &kind, parts)) : NULL;
}
