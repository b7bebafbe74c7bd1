/* The convolution of training, forward and backward, against plain loops. */
#include "cpu/planar_winograd.h"

#include "support.h"

typedef struct {
    const float *in, *weight, *out_grad;
    double *out, *in_grad, *weight_grad;
} operands;

/* Adds all that one weight contributes for one example. */
static void add_weight(const cpu_planar_conv *c, const operands *o, int64_t example, int64_t w)
{
    const int64_t taps = c->kernel[0] * c->kernel[1];
    const int64_t height = cpu_planar_conv_out(c, 0), width = cpu_planar_conv_out(c, 1);
    for (int64_t i = 0; i < height * width; i++) {
        int64_t y = i / width + w % taps / c->kernel[1] - c->padding[0];
        int64_t x = i % width + w % c->kernel[1] - c->padding[1];
        if (y < 0 || y >= c->in[0] || x < 0 || x >= c->in[1])
            continue;
        int64_t from =
            ((example * c->in_channels + w / taps % c->in_channels) * c->in[0] + y) * c->in[1] + x;
        int64_t to = (example * c->out_channels + w / taps / c->in_channels) * height * width + i;
        o->out[to] += (double)o->in[from] * o->weight[w];
        o->in_grad[from] += (double)o->out_grad[to] * o->weight[w];
        o->weight_grad[w] += (double)o->out_grad[to] * o->in[from];
    }
}

#define METHOD(name) (by_winograd ? cpu_planar_winograd_##name : cpu_planar_conv_##name)

static void check_conv(cpu_planar_conv c, bool by_winograd)
{
    const int64_t area = cpu_planar_conv_out(&c, 0) * cpu_planar_conv_out(&c, 1);
    const int64_t inputs = c.batch * c.in_channels * c.in[0] * c.in[1];
    const int64_t outputs = c.batch * c.out_channels * area;
    const int64_t weights = c.out_channels * c.in_channels * c.kernel[0] * c.kernel[1];
    const operands o = {random_floats(inputs), random_floats(weights), random_floats(outputs),
                        zero_doubles(outputs), zero_doubles(inputs),   zero_doubles(weights)};
    const float *bias = random_between(0, 1) ? random_floats(c.out_channels) : NULL;
    for (int64_t i = 0; i < outputs; i++)
        o.out[i] = bias != NULL ? bias[i / area % c.out_channels] : 0;
    for (int64_t i = 0; i < c.batch * weights; i++)
        add_weight(&c, &o, i / weights, i % weights);

    float *out = guarded_floats(outputs), *in_grad = guarded_floats(inputs);
    float *weight_grad = guarded_floats(weights);
    const int workers = (int)random_between(1, 3);
    const size_t bytes = METHOD(workspace)(&c, workers);
    const cpu_thread_pool pools[] = {test_thread_pool(workers, bytes),
                                     test_thread_pool(workers, bytes),
                                     test_thread_pool(workers, bytes)};
    METHOD(run)(&pools[0], &c, o.in, o.weight, bias, out);
    METHOD(backward_input)(&pools[1], &c, o.weight, o.out_grad, in_grad);
    ck_assert(METHOD(backward_weights)(&pools[2], &c, o.in, o.out_grad, weight_grad));
    ck_assert(are_close(out, o.out, outputs, 1e-4));
    ck_assert(are_close(in_grad, o.in_grad, inputs, 1e-4));
    ck_assert(are_close(weight_grad, o.weight_grad, weights, 5e-4));

    ((float *)o.in)[random_between(0, inputs - 1)] = INFINITY;
    ck_assert(!METHOD(backward_weights)(&pools[2], &c, o.in, o.out_grad, weight_grad));
    free_guarded();
}

KERNEL_TEST(any_kernel_size_and_padding)
{
    for (int i = 0; i < 40; i++) {
        cpu_planar_conv c = {random_between(1, i % 8 ? 3 : 20), random_between(1, 7),
                             .out_channels = random_between(1, 20)};
        for (int axis = 0; axis < 2; axis++) {
            c.kernel[axis] = random_between(1, 4);
            c.padding[axis] = random_between(0, c.kernel[axis] - 1);
            c.in[axis] = c.kernel[axis] + random_between(0, axis ? 20 : 5);
        }
        check_conv(c, false);
    }
}

KERNEL_TEST(products_of_several_blocks)
{
    check_conv((cpu_planar_conv){2, 60, 9, {4, 9}, {3, 3}, {1, 1}}, false);
    check_conv((cpu_planar_conv){2, 1, 70, {28, 28}, {3, 3}, {0, 1}}, false);
    check_conv((cpu_planar_conv){18, 1, 1, {30, 30}, {1, 1}, {0, 0}}, false);
}

KERNEL_TEST(winograds_method_takes_any_channels_and_tiles)
{
    const cpu_planar_conv convs[] = {{2, 33, 32, {13, 15}, {3, 3}, {1, 2}},
                                     {3, 32, 65, {16, 14}, {3, 3}, {0, 1}}};
    for (size_t i = 0; i < COUNT_OF(convs); i++) {
        check_conv(convs[i], true);
    }
    /* Several blocks of tiles, and examples that do not divide evenly. */
    check_conv((cpu_planar_conv){1, 5, 6, {50, 47}, {3, 3}, {1, 1}}, true);
    check_conv((cpu_planar_conv){7, 6, 5, {22, 21}, {3, 3}, {1, 1}}, true);
}
