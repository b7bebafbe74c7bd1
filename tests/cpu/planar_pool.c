/* The max pooling of training, forward and backward, against plain loops. */
#include "cpu/planar_pool.h"

#include <math.h>

#include "support.h"

static int64_t find_winner(const cpu_window *w, const float *plane, int64_t position)
{
    int64_t winner = -1;
    for (int64_t tap = 0; tap < w->size[0] * w->size[1]; tap++) {
        int64_t y = position / w->out[1] * w->stride[0] - w->padding[0] + tap / w->size[1];
        int64_t x = position % w->out[1] * w->stride[1] - w->padding[1] + tap % w->size[1];
        int64_t place = y * w->in[1] + x;
        if (y >= 0 && y < w->in[0] && x >= 0 && x < w->in[1] &&
            (winner < 0 || plane[place] > plane[winner] || isnan(plane[place])))
            winner = place;
    }
    return winner;
}

static void check_pool(const cpu_window *w)
{
    const int64_t in_area = w->in[0] * w->in[1], out_area = w->out[0] * w->out[1];
    const int64_t outputs = w->batch * out_area;
    float *in = guarded_floats(w->batch * in_area);
    const float kinds[] = {NAN, -INFINITY, -INFINITY, 0, 0, 1, 1, 2, -1, -1, -2, -3};
    for (int64_t i = 0; i < w->batch * in_area; i++)
        in[i] = kinds[random_between(0, COUNT_OF(kinds) - 1)];
    const float *out_grad = random_floats(outputs);
    float *out = guarded_floats(outputs), *in_grad = guarded_floats(w->batch * in_area);
    int32_t *winners = guarded((size_t)outputs * sizeof *winners);
    cpu_thread_pool thread_pool =
        test_thread_pool((int)random_between(1, 3), cpu_planar_pool_workspace(w));
    cpu_planar_pool_run(&thread_pool, w, in, out, winners);
    cpu_planar_pool_backward(&thread_pool, w, winners, out_grad, in_grad);

    double *expected = zero_doubles(w->batch * in_area);
    bool is_right = true;
    for (int64_t i = 0; i < outputs; i++) {
        int64_t plane = i / out_area * in_area;
        int64_t winner = find_winner(w, in + plane, i % out_area);
        is_right &= winners[i] == winner && is_close(out[i], in[plane + winner], 0);
        expected[plane + winner] += out_grad[i];
    }
    ck_assert(is_right);
    ck_assert(are_close(in_grad, expected, w->batch * in_area, 1e-5));
    free_guarded();
}

KERNEL_TEST(ties_and_nans_in_any_window)
{
    for (int i = 0; i < 100; i++) {
        cpu_window w = {random_between(1, i % 10 ? 4 : 900), .dilation = {1, 1}};
        for (int axis = 0; axis < 2; axis++) {
            w.size[axis] = random_between(1, 4);
            w.stride[axis] = random_between(1, 3);
            w.padding[axis] = random_between(0, w.size[axis] / 2);
            w.in[axis] = w.size[axis] + random_between(0, 14);
            w.out[axis] = (w.in[axis] + 2 * w.padding[axis] - w.size[axis]) / w.stride[axis] + 1;
        }
        check_pool(&w);
    }
}
