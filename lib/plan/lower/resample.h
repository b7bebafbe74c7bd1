/* Making each output pixel from a few input pixels, which a function lists for each axis. */
#ifndef PLAN_LOWER_RESAMPLE_H
#define PLAN_LOWER_RESAMPLE_H

#include "cpu/resample.h"
#include "plan/lower/image.h"

typedef struct {
    int axis;        /* as for arg_for_axis() */
    int64_t in, out; /* the sizes */
    int64_t step;    /* from one input pixel to the next */
    const void *settings;
} axis_job;

/* Writes the taps of one place on an axis, and returns their count. With NULL it only counts. */
typedef int64_t tap_lister(const axis_job *job, int64_t place, cpu_tap *taps);

static inline int64_t put_tap(cpu_tap *taps, int64_t count, int64_t offset, float weight)
{
    if (taps != NULL)
        taps[count] = (cpu_tap){offset, weight};
    return count + 1;
}

/* Resamples the first argument to the result's shape: an image at once, and a volume as below. */
bool deliver_resampled(const lowering *l, int dims, tap_lister *list, const void *settings);

/* One axis after the other, which is less work where each has many taps. */
bool deliver_resampled_by_axis(const lowering *l, int dims, tap_lister *list, const void *settings);

#endif
