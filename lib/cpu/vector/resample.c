#include "cpu/resample.h"

#include "cpu/streaming.h"
#include "cpu/vector/vector.h"

enum {
    GROUP = 4 /* vectors of channels that share one walk over the taps */
};

/* `count` is the number of channels in each of the vectors. */
VECTOR_INLINE void sum_taps(cpu_taps down, cpu_taps across, const float *in, float *out,
                            const int vectors, int64_t count)
{
    vector sums[GROUP];
    EACH(k, vectors)
        sums[k] = vector_of(-0.0F); /* so that one tap of weight 1 is a copy */
    for (const cpu_tap *y = down.data; y != down.data + down.count; y++) {
        for (const cpu_tap *x = across.data; x != across.data + across.count; x++) {
            const vector weight = vector_of(y->weight * x->weight);
            EACH(k, vectors)
                sums[k] += weight * vector_load(in + y->offset + x->offset + k * LANES, count);
        }
    }
    EACH(k, vectors)
        vector_store(out + k * LANES, sums[k], count);
}

void VARIANT(resample_lines)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_job *job = shared;
    const cpu_resample r = *(const cpu_resample *)job->kernel;
    for (int64_t line = begin; line < end; line++) {
        const cpu_taps down = r.taps[0][line % r.out[0]];
        const float *in = job->in + line / r.out[0] * r.in_image_stride;
        float *out = job->out + line * r.out[1] * r.channels;
        for (int64_t x = 0; x < r.out[1]; x++, out += r.channels) {
            const cpu_taps across = r.taps[1][x];
            int64_t c = 0;
            for (; c + GROUP * LANES <= r.channels; c += GROUP * LANES)
                sum_taps(down, across, in + c, out + c, GROUP, LANES);
            FOR_EACH_VECTOR(i, count, r.channels - c,
                            sum_taps(down, across, in + c + i, out + c + i, 1, count));
        }
    }
}
