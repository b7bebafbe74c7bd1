#include "cpu/matvec.h"

#include "cpu/vector/vector.h"

void VARIANT(dot_columns)(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const matvec_job *job = data;
    const cpu_matvec m = job->sizes;
    const int64_t length = divide_up(m.columns, MATVEC_STREAMS);
    for (int64_t piece = begin; piece < end; piece++) {
        const float *from[MATVEC_STREAMS];
        vector sums[MATVEC_STREAMS];
        EACH(s, MATVEC_STREAMS) {
            from[s] = job->matrix + min_int(s * length + piece, m.columns - 1) * m.column_stride;
            sums[s] = vector_of(0);
        }
        FOR_EACH_VECTOR(k, count, m.depth, {
            vector x = vector_load(job->row + k, count);
            EACH(s, MATVEC_STREAMS)
                sums[s] += x * vector_load(from[s] + k, count);
        });
        EACH(s, MATVEC_STREAMS) {
            int64_t column = s * length + piece;
            if (column < m.columns)
                job->out[column] =
                    vector_sum(sums[s]) + (job->bias != NULL ? job->bias[column] : 0);
        }
    }
}

/* Rows `k`, `k + gap` and so on. */
VECTOR_INLINE void add_rows(const matvec_job *job, int64_t k, int64_t gap, const int streams,
                            float *sums)
{
    const cpu_matvec m = job->sizes;
    const float *from[MATVEC_STREAMS];
    vector factors[MATVEC_STREAMS];
    EACH(s, streams) {
        from[s] = job->matrix + (k + s * gap) * m.depth_stride;
        factors[s] = vector_of(job->row[k + s * gap]);
    }
    FOR_EACH_VECTOR(i, count, m.columns, {
        vector sum = vector_of(0);
        EACH(s, streams)
            sum += factors[s] * vector_load(from[s] + i, count);
        vector_store(sums + i, vector_load(sums + i, count) + sum, count);
    });
}

void VARIANT(add_scaled_rows)(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const matvec_job *job = data;
    const size_t bytes = (size_t)job->sizes.columns * sizeof(float);
    for (int64_t part = begin; part < end; part++) {
        float *sums = part == 0 ? job->out : job->partials + (part - 1) * job->sizes.columns;
        if (part == 0 && job->bias != NULL)
            memcpy(sums, job->bias, bytes);
        else
            memset(sums, 0, bytes);
        const int64_t first = job->sizes.depth * part / job->parts;
        const int64_t last = job->sizes.depth * (part + 1) / job->parts;
        const int64_t length = (last - first) / MATVEC_STREAMS;
        for (int64_t k = first; k < first + length; k++)
            add_rows(job, k, length, MATVEC_STREAMS, sums);
        for (int64_t k = first + length * MATVEC_STREAMS; k < last; k++)
            add_rows(job, k, 0, 1, sums);
    }
}
