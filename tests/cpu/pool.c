/* Pooling against plain loops. */
#include "cpu/pool.h"

#include <math.h>

#include "support.h"

static cpu_window random_window(void)
{
    cpu_window w = {.batch = random_between(1, 2)};
    for (int axis = 0; axis < 2; axis++) {
        w.size[axis] = random_between(1, 4);
        w.stride[axis] = random_between(1, 3);
        w.dilation[axis] = random_between(1, 2);
        w.padding[axis] = random_between(0, w.size[axis] / 2);
        int64_t reach = (w.size[axis] - 1) * w.dilation[axis] + 1 - 2 * w.padding[axis];
        int64_t spare = random_between(reach > 0 ? 0 : 1 - reach, 12);
        w.in[axis] = reach + spare;
        /* Sometimes rounded up, as in ceil_mode. */
        w.out[axis] = (spare + random_between(0, w.stride[axis] - 1)) / w.stride[axis] + 1;
    }
    return w;
}

static double pool_one(const cpu_pool *pool, const float *channel, int64_t out_y, int64_t out_x)
{
    const cpu_window *w = &pool->window;
    double largest = -INFINITY, sum = 0, inside = 0, padded = 0;
    for (int64_t i = 0; i < w->size[0] * w->size[1]; i++) {
        int64_t y = out_y * w->stride[0] - w->padding[0] + i / w->size[1] * w->dilation[0];
        int64_t x = out_x * w->stride[1] - w->padding[1] + i % w->size[1] * w->dilation[1];
        padded += y < w->in[0] + w->padding[0] && x < w->in[1] + w->padding[1];
        if (y < 0 || y >= w->in[0] || x < 0 || x >= w->in[1])
            continue;
        float value = channel[(y * w->in[1] + x) * pool->channels];
        largest = value > largest || isnan(value) ? value : largest;
        sum += value;
        inside++;
    }
    if (pool->kind == CPU_POOL_MAX)
        return largest;
    return inside > 0 ? sum / (pool->kind == CPU_POOL_MEAN ? inside : padded) : 0;
}

KERNEL_TEST(pooling_takes_any_window)
{
    const float specials[] = {NAN, INFINITY, -INFINITY};
    for (int trial = 0; trial < 300; trial++) {
        cpu_pool pool = {(cpu_pool_kind)(trial % 3), random_window(), random_between(1, 150)};
        const cpu_window *w = &pool.window;
        int64_t image = w->in[0] * w->in[1] * pool.channels, pixels = w->out[0] * w->out[1];
        float *in = random_floats(w->batch * image);
        for (size_t i = 0; i < 30; i++)
            in[random_between(0, w->batch * image - 1)] = specials[i % COUNT_OF(specials)];
        float *out = guarded_floats(w->batch * pixels * pool.channels);
        cpu_thread_pool thread_pool = test_thread_pool(3, 0);
        cpu_pool_run(&thread_pool, &pool, in, out);
        for (int64_t i = 0; i < w->batch * pixels * pool.channels; i++) {
            int64_t pixel = i / pool.channels;
            double expected = pool_one(&pool, in + pixel / pixels * image + i % pool.channels,
                                       pixel % pixels / w->out[1], pixel % w->out[1]);
            if (!is_close(out[i], expected, pool.kind == CPU_POOL_MAX ? 0 : 3e-7))
                ck_abort_msg("trial %d gives %g, not %g", trial, out[i], expected);
        }
        free_guarded();
    }
}
