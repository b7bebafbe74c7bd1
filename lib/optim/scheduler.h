/* The scheduler handle, for the schedules that make one. */
#ifndef OPTIM_SCHEDULER_H
#define OPTIM_SCHEDULER_H

#include <torchc/scheduler.h>

#include "optim/optimizer.h"

/* As in Python, most schedules change whatever rate they find, which is what lets them be chained.
 * Each has either `rate` or `apply`, and is asked first for step 0. */
typedef struct {
    const char *name; /* Python's */
    /* A group's rate at `self->steps`. */
    double (*rate)(tch_scope *s, tch_scheduler *self, size_t group, double lr);
    void (*apply)(tch_scope *s, tch_scheduler *self, const double *metric);
    archive_visitor *visit; /* what changes apart from `steps`; or NULL */
} schedule;

struct tch_scheduler {
    handle_header header;
    const schedule *schedule;
    tch_optimizer *optimizer;
    int64_t steps;
    bool is_part;    /* of another, which steps it */
    bool is_running; /* if true, its own callback may not step it */

    /* What the handle owns. Each schedule uses some. */
    closure *callback;
    tch_scheduler **parts;
    int64_t *milestones;
    double *peaks;
    size_t part_count, milestone_count, peak_count;

    union {
        struct {
            int64_t length;
            double gamma;
        } decay;
        struct {
            int64_t length;
            double start, end;
        } ramp;
        struct {
            int64_t length;
            tch_one_cycle_options options;
            const option_field *momentum; /* NULL if it stays as it is */
        } cycle;
        struct {
            tch_plateau_options options;
            double best;
            int64_t bad_steps, cooldown_left;
        } plateau;
    };
};

/* Checks the optimizer. The caller fills in the handle, and gives it to scheduler_start(). */
tch_scheduler *scheduler_new(tch_scope *s, const schedule *kind, tch_optimizer *o);

/* Takes step 0, and adopts the handle. */
tch_scheduler *scheduler_start(tch_scope *s, tch_scheduler *self);

/* Checks that the milestones are counts, and copies them. */
bool scheduler_set_milestones(tch_scope *s, tch_scheduler *self, tch_ints milestones);

/* Sets the rates for a step. `metric` is NULL if none was given. */
void scheduler_move_to(tch_scope *s, tch_scheduler *self, int64_t step, const double *metric);

archive_visitor scheduler_visit;

#endif
