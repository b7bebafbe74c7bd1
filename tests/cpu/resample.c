/* Resampling against plain loops. */
#include "cpu/resample.h"

#include "support.h"

enum {
    MOST_PLACES = 5,
    MOST_TAPS = 3
};

static double sum_one(cpu_taps down, cpu_taps across, const float *channel)
{
    double sum = 0;
    for (int64_t y = 0; y < down.count; y++) {
        for (int64_t x = 0; x < across.count; x++)
            sum += (double)down.data[y].weight * across.data[x].weight *
                   channel[down.data[y].offset + across.data[x].offset];
    }
    return sum;
}

KERNEL_TEST(resampling_takes_any_taps)
{
    for (int trial = 0; trial < 200; trial++) {
        cpu_tap taps[2][MOST_PLACES][MOST_TAPS];
        cpu_taps tables[2][MOST_PLACES];
        int64_t channels = random_between(1, 150),
                sizes[] = {random_between(1, 4), random_between(1, 4)};
        cpu_resample r = {random_between(1, 2), sizes[0] * sizes[1] * channels, channels,
                          .taps = {tables[0], tables[1]}};
        for (int axis = 0; axis < 2; axis++) {
            r.out[axis] = random_between(1, MOST_PLACES);
            int64_t stride = axis == 0 ? sizes[1] * channels : channels;
            for (int64_t place = 0; place < r.out[axis]; place++) {
                tables[axis][place] = (cpu_taps){taps[axis][place], random_between(0, MOST_TAPS)};
                for (int i = 0; i < MOST_TAPS; i++)
                    taps[axis][place][i] =
                        (cpu_tap){random_between(0, sizes[axis] - 1) * stride, random_float()};
            }
        }
        int64_t pixels = r.out[0] * r.out[1];
        float *in = random_floats(r.batch * r.in_image_stride);
        float *out = guarded_floats(r.batch * pixels * channels);
        cpu_thread_pool thread_pool = test_thread_pool(3, 0);
        cpu_resample_run(&thread_pool, &r, in, out);
        for (int64_t i = 0; i < r.batch * pixels * channels; i++) {
            int64_t pixel = i / channels;
            double expected =
                sum_one(tables[0][pixel % pixels / r.out[1]], tables[1][pixel % r.out[1]],
                        in + pixel / pixels * r.in_image_stride + i % channels);
            if (!is_close(out[i], expected, 1e-6))
                ck_abort_msg("trial %d gives %g, not %g", trial, out[i], expected);
        }
        free_guarded();
    }
}
