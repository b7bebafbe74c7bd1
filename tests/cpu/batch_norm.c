/* Batch normalisation, forward and backward, against its equations in double precision. */
#include "cpu/batch_norm.h"

#include <math.h>

#include "support.h"

static int64_t place_of(const cpu_batch_norm *n, int64_t channel, int64_t i)
{
    return (i / n->area * n->channels + channel) * n->area + i % n->area;
}

/* The running statistics have gone half the way from 0. */
static bool is_channel_right(const cpu_batch_norm *n, int64_t c, const float *out,
                             const cpu_batch_norm_grads *g, float *const running[2])
{
    const int64_t count = n->batch * n->area;
    const double size = (double)count;
    double mean = 0, squares = 0, bias_grad = 0, weight_grad = 0;
    for (int64_t i = 0; i < count; i++)
        mean += n->in[place_of(n, c, i)] / size;
    for (int64_t i = 0; i < count; i++)
        squares += pow(n->in[place_of(n, c, i)] - mean, 2);
    const double deviation = sqrt(squares / size + n->epsilon);
    for (int64_t i = 0; i < count; i++) {
        bias_grad += g->out[place_of(n, c, i)];
        weight_grad += g->out[place_of(n, c, i)] * (n->in[place_of(n, c, i)] - mean) / deviation;
    }
    const double weight = n->weight != NULL ? n->weight[c] : 1;
    bool is_right = is_close(running[0][c], mean / 2, 1e-5) &&
                    is_close(running[1][c], squares / (size - 1) / 2, 1e-5) &&
                    is_close(g->bias[c], bias_grad, 1e-3) &&
                    is_close(g->weight[c], weight_grad, 1e-3);
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = place_of(n, c, i);
        const double standard = (n->in[at] - mean) / deviation;
        const double slope = g->out[at] - (bias_grad + standard * weight_grad) / size;
        is_right &=
            is_close(out[at], standard * weight + (n->bias != NULL ? n->bias[c] : 0), 1e-4) &&
            is_close(g->in[at], slope * weight / deviation, 1e-4);
    }
    return is_right;
}

KERNEL_TEST(any_size_and_a_large_mean)
{
    for (int i = 0; i < 40; i++) {
        cpu_batch_norm n = {random_between(2, 5), random_between(1, 5),
                            random_between(5, i % 4 ? 70 : 6000), .epsilon = 1e-5};
        const int64_t count = n.batch * n.channels * n.area;
        float *in = random_floats(count), *out = guarded_floats(count);
        for (int64_t k = 0; k < count; k++)
            in[k] += (float)i;
        n.in = in;
        n.weight = i % 3 ? random_floats(n.channels) : NULL;
        n.bias = i % 5 ? random_floats(n.channels) : NULL;
        n.statistics = guarded((size_t)n.channels * sizeof *n.statistics);
        const cpu_batch_norm_grads grads = {random_floats(count), guarded_floats(count),
                                            guarded_floats(n.channels), guarded_floats(n.channels)};
        float *running[] = {(float *)zero_doubles(n.channels), (float *)zero_doubles(n.channels)};
        cpu_thread_pool thread_pool = test_thread_pool((int)random_between(1, 3), 0);
        ck_assert(cpu_batch_norm_run(&thread_pool, &n, out));
        ck_assert(cpu_batch_norm_backward(&thread_pool, &n, &grads));
        cpu_batch_norm_track(&n, 0.5, running[0], running[1]);
        for (int64_t channel = 0; channel < n.channels; channel++)
            ck_assert(is_channel_right(&n, channel, out, &grads, running));

        in[count - 1] = 3e38F;
        ck_assert(!cpu_batch_norm_run(&thread_pool, &n, out));
        in[count - 1] = INFINITY;
        ck_assert(
            !cpu_batch_norm_backward(&thread_pool, &n, &(cpu_batch_norm_grads){.out = grads.out}));
        free_guarded();
    }
}
