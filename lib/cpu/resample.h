/* Each output pixel as a weighted sum of a few input pixels, which a table for each axis lists. */
#ifndef CPU_RESAMPLE_H
#define CPU_RESAMPLE_H

#include "cpu/thread_pool.h"

typedef struct {
    int64_t offset;
    float weight;
} cpu_tap;

typedef struct {
    const cpu_tap *data;
    int64_t count;
} cpu_taps;

/* A pixel sums each pair of a tap of its line and one of its column: their offsets add up, and
 * their weights multiply. Its channels come last and have no gaps. */
typedef struct {
    int64_t batch, in_image_stride, channels;
    int64_t out[2];
    const cpu_taps *taps[2]; /* for each line, and for each column */
} cpu_resample;

void cpu_resample_run(const cpu_thread_pool *thread_pool, const cpu_resample *resample,
                      const float *in, float *out);

#endif
