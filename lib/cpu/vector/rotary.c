#include "cpu/rotary.h"

#include "cpu/unpacked.h"
#include "cpu/vector/vector.h"

VECTOR_INLINE void rotate(const rotary_job *row, int64_t at, vector x, vector turned, int64_t count)
{
    vector_store(row->out + at,
                 x * vector_load(row->cosines + at, count) +
                     turned * vector_load(row->sines + at, count),
                 count);
}

VECTOR_INLINE void rotate_neighbours(const rotary_job *row, int64_t width)
{
    FOR_EACH_VECTOR(i, count, width, {
        const vector x = vector_load(row->in + i, count);
        const vector swapped = vector_swap(x, 1);
        rotate(row, i, x, vector_choose((vector_lane_numbers() & 1) == 0, -swapped, swapped),
               count);
    });
}

VECTOR_INLINE void rotate_halves(const rotary_job *row, int64_t half)
{
    FOR_EACH_VECTOR(i, count, half, {
        const vector a = vector_load(row->in + i, count);
        const vector b = vector_load(row->in + half + i, count);
        rotate(row, i, a, -b, count);
        rotate(row, half + i, b, a, count);
    });
}

void VARIANT(rotate_rows)(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const rotary_job *job = data;
    const cpu_rotary r = *job->rotary;
    for (int64_t index = begin; index < end; index++) {
        const rotary_job first = {NULL, job->in + batch_offset(&r.in, r.batch, index),
                                  job->cosines + batch_offset(&r.cosines, r.batch, index),
                                  job->sines + batch_offset(&r.sines, r.batch, index),
                                  job->out + batch_offset(&r.out, r.batch, index)};
        for (int64_t i = 0; i < r.rows; i++) {
            const rotary_job row = {NULL, first.in + i * r.in.row,
                                    first.cosines + i * r.cosines.row,
                                    first.sines + i * r.sines.row, first.out + i * r.out.row};
            if (r.pairs_neighbours)
                rotate_neighbours(&row, r.width);
            else
                rotate_halves(&row, r.width / 2);
        }
    }
}
