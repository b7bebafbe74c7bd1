/* Max pooling, forward and backward, of feature maps whose channels come first, as they do in
 * training. It has no branches, where a plain loop mispredicts most of its comparisons. */
#ifndef CPU_PLANAR_POOL_H
#define CPU_PLANAR_POOL_H

#include "cpu/variant.h"
#include "cpu/window.h"

/* In each function, the window's `batch` counts planes, which have fewer than 2^31 elements. It
 * has no dilation, and each of its positions covers some of the plane. */
size_t cpu_planar_pool_workspace(const cpu_window *window);

/* `winners` receives the place in its plane of each maximum. As in PyTorch, the first of equal
 * elements wins, and the last NaN beats all. */
void cpu_planar_pool_run(const cpu_thread_pool *thread_pool, const cpu_window *window,
                         const float *in, float *out, int32_t *winners);

/* It needs no workspace. */
void cpu_planar_pool_backward(const cpu_thread_pool *thread_pool, const cpu_window *window,
                              const int32_t *winners, const float *out_grad, float *in_grad);

/* ---- Between planar_pool.c and its variants ---- */

typedef struct {
    int64_t taps, in_area, out_area;
    /* For each tap, a row with the place that it reads for each output. Rows are whole vectors. */
    const int32_t *places;
    int64_t place_stride;
    const float *in;
    float *out;
    int32_t *winners;
} planar_pool_job;

CPU_DECLARE(cpu_work, pool_planes);

#endif
