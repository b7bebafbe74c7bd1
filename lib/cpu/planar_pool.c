#include "cpu/planar_pool.h"

#include "cpu/unpacked.h"

static planar_pool_job measure(const cpu_window *w)
{
    return (planar_pool_job){w->size[0] * w->size[1], w->in[0] * w->in[1], w->out[0] * w->out[1],
                             .place_stride = workspace_for(w->out[0] * w->out[1])};
}

size_t cpu_planar_pool_workspace(const cpu_window *window)
{
    const planar_pool_job job = measure(window);
    return (size_t)(job.taps * job.place_stride) * sizeof(int32_t);
}

/* A place in the padding becomes the nearest real one, which is in the same window. */
static int64_t nearest_place(const cpu_window *w, int axis, int64_t position, int64_t tap)
{
    return max_int(min_int(position * w->stride[axis] - w->padding[axis] + tap, w->in[axis] - 1),
                   0);
}

void cpu_planar_pool_run(const cpu_thread_pool *thread_pool, const cpu_window *w, const float *in,
                         float *out, int32_t *winners)
{
    planar_pool_job job = measure(w);
    int32_t *places = memset(thread_pool->workspace, 0, cpu_planar_pool_workspace(w));
    for (int64_t tap = 0; tap < job.taps; tap++) {
        int32_t *place = places + tap * job.place_stride;
        const int64_t down = tap / w->size[1], across = tap % w->size[1];
        for (int64_t y = 0; y < w->out[0]; y++) {
            const int64_t line = nearest_place(w, 0, y, down) * w->in[1];
            for (int64_t x = 0; x < w->out[1]; x++)
                *place++ = (int32_t)(line + nearest_place(w, 1, x, across));
        }
    }
    job.places = places;
    job.in = in;
    job.out = out;
    job.winners = winners;
    cpu_run(thread_pool, w->batch, 4 * job.taps * job.out_area, CPU_PICK(pool_planes), &job);
}

typedef struct {
    int64_t in_area, out_area;
    const int32_t *winners;
    const float *out_grad;
    float *in_grad;
} scatter_job;

static void scatter_planes(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const scatter_job job = *(const scatter_job *)data;
    for (int64_t plane = begin; plane < end; plane++) {
        float *grad =
            memset(job.in_grad + plane * job.in_area, 0, (size_t)job.in_area * sizeof *grad);
        for (int64_t i = plane * job.out_area; i < (plane + 1) * job.out_area; i++)
            grad[job.winners[i]] += job.out_grad[i];
    }
}

void cpu_planar_pool_backward(const cpu_thread_pool *thread_pool, const cpu_window *w,
                              const int32_t *winners, const float *out_grad, float *in_grad)
{
    const scatter_job job = {w->in[0] * w->in[1], w->out[0] * w->out[1], winners, out_grad,
                             in_grad};
    cpu_run(thread_pool, w->batch, 4 * job.in_area, scatter_planes, &job);
}
