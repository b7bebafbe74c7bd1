#include "cpu/planar_pool.h"

#include "cpu/vector/maths.h"

VECTOR_INLINE vector gather(const float *from, const int32_t *places)
{
    vector gathered = {0};
    EACH(i, LANES)
        gathered[i] = from[places[i]];
    return gathered;
}

VECTOR_INLINE void pool_some(const planar_pool_job *job, int64_t plane, int64_t i, int64_t count)
{
    const float *in = job->in + plane * job->in_area;
    const int32_t *places = job->places + i;
    vector best = gather(in, places);
    vector winners = (vector) * (const vector_bits *)places;
    for (int64_t tap = 1; tap < job->taps; tap++) {
        places += job->place_stride;
        const vector x = gather(in, places);
        const vector_bits wins = (x > best) | vector_is_nan(x);
        best = vector_choose(wins, x, best);
        winners = vector_choose(wins, (vector) * (const vector_bits *)places, winners);
    }
    vector_store(job->out + plane * job->out_area + i, best, count);
    memcpy(job->winners + plane * job->out_area + i, &winners, (size_t)count * sizeof(int32_t));
}

void VARIANT(pool_planes)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const planar_pool_job job = *(const planar_pool_job *)shared;
    for (int64_t plane = begin; plane < end; plane++) {
        if (job.out_area < LANES) {
            pool_some(&job, plane, 0, job.out_area);
            continue;
        }
        /* The last vector of a plane overlaps the one before it. */
        for (int64_t i = 0; i < job.out_area; i += LANES)
            pool_some(&job, plane, min_int(i, job.out_area - LANES), LANES);
    }
}
