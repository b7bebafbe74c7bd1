/* Each output pixel as a weighted sum of a few input pixels, which a table for each axis lists. */
#ifndef CPU_RESAMPLE_H
#define CPU_RESAMPLE_H

#include <math.h>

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

/* Keys's weight for a pixel at some distance in cubic interpolation, with the slope `a` at 1. */
static inline float cubic_weight(float distance, float a)
{
    const float x = fabsf(distance);
    return x <= 1  ? ((a + 2) * x - (a + 3)) * x * x + 1
           : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
                   : 0;
}

#define USUAL_CUBIC_SLOPE (-0.75F)

#endif
