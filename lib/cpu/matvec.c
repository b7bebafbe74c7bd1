#include "cpu/matvec.h"

/* The other way to share the work, by columns, would cut each stream into short pieces. */
static int64_t parts_of(const cpu_matvec *m, int workers)
{
    const int64_t least_elements = 100000;
    const int64_t least_depth = 16;
    int64_t most = min_int(m->depth * m->columns / least_elements, m->depth / least_depth);
    return m->depth_stride == 1 ? 1 : max_int(min_int(workers, most), 1);
}

size_t cpu_matvec_workspace(const cpu_matvec *matvec, int workers)
{
    return (size_t)((parts_of(matvec, workers) - 1) * matvec->columns) * sizeof(float);
}

void cpu_matvec_run(const cpu_thread_pool *thread_pool, const cpu_matvec *matvec, const float *row,
                    const float *matrix, const float *bias, float *out)
{
    const matvec_job job = {*matvec,
                            row,
                            matrix,
                            bias,
                            out,
                            parts_of(matvec, thread_pool->workers),
                            thread_pool->workspace};
    const int64_t columns = matvec->columns;
    if (matvec->depth_stride == 1) {
        cpu_run(thread_pool, divide_up(columns, MATVEC_STREAMS), MATVEC_STREAMS * matvec->depth,
                CPU_PICK(dot_columns), &job);
        return;
    }
    cpu_run(thread_pool, job.parts, matvec->depth * columns / job.parts, CPU_PICK(add_scaled_rows),
            &job);
    for (int64_t part = 1; part < job.parts; part++) {
        for (int64_t i = 0; i < columns; i++)
            out[i] += job.partials[(part - 1) * columns + i];
    }
}
