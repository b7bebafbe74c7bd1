/* Norms, softmax, sums and rotary positions against loops in double precision. */
#include "cpu/rows.h"

#include <float.h>
#include <math.h>

#include "cpu/rotary.h"
#include "support.h"

static void expect_close(float actual, double expected, double tolerance, int64_t width)
{
    if (!is_close(actual, expected, tolerance))
        ck_abort_msg("%.9g is not %.9g, with a width of %" PRId64, actual, expected, width);
}

static float *spread_about(double mean, double spread, int64_t count)
{
    float *numbers = random_floats(count);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (float)(mean + spread * numbers[i]);
    return numbers;
}

/* Somewhere to put the result, which is the input itself half of the time. */
static float *result_for(const float **in, int64_t count)
{
    float *out = guarded_floats(count);
    if (random_between(0, 1) == 1)
        *in = memcpy(out, *in, (size_t)count * sizeof *out);
    return out;
}

static void check_norm(cpu_norm norm, const float *in)
{
    const float *scale = random_between(0, 1) ? random_floats(norm.width) : NULL;
    const float *shift = random_between(0, 1) ? random_floats(norm.width) : NULL;
    const float *given = in;
    float *out = result_for(&given, norm.rows * norm.width);
    cpu_thread_pool thread_pool = test_thread_pool(3, 0);
    cpu_norm_run(&thread_pool, &norm, given, scale, shift, out);
    for (int64_t row = 0; row < norm.rows; row++, in += norm.width, out += norm.width) {
        double sum = 0, squares = 0, count = (double)norm.width;
        for (int64_t i = 0; norm.centers && i < norm.width; i++)
            sum += in[i];
        for (int64_t i = 0; i < norm.width; i++)
            squares += (in[i] - sum / count) * (in[i] - sum / count);
        for (int64_t i = 0; i < norm.width; i++) {
            double y = (in[i] - sum / count) / sqrt(squares / count + norm.epsilon);
            y = y * (scale != NULL ? scale[i] : 1) + (shift != NULL ? shift[i] : 0);
            expect_close(out[i], y, 1e-6, norm.width);
        }
    }
    free_guarded();
}

KERNEL_TEST(norms_take_any_width)
{
    for (int64_t width = 0; width < 300; width++) {
        int64_t rows = random_between(0, 9);
        check_norm((cpu_norm){rows, width, 1e-5F, width % 3 > 0}, random_floats(rows * width));
    }
    check_norm((cpu_norm){50, 5001, 1e-5F, true}, random_floats(50 * 5001));
}

KERNEL_TEST(rotary_positions_take_any_even_width)
{
    for (int64_t width = 2; width < 100; width += 2) {
        const int64_t rows = random_between(1, 4), count = 6 * rows * width, half = width / 2;
        const cpu_strides dense = {{3 * rows * width, rows * width}, width, 1},
                          shared = {{0}, width, 1};
        const cpu_rotary r = {{2, 3}, rows,   width,  random_between(0, 1),
                              dense,  shared, shared, dense};
        const float *in = random_floats(count), *cosines = random_floats(rows * width),
                    *sines = random_floats(rows * width);
        float *out = guarded_floats(count);
        cpu_thread_pool thread_pool = test_thread_pool(3, 0);
        cpu_rotary_run(&thread_pool, &r, in, cosines, sines, out);
        for (int64_t i = 0; i < count; i++) {
            const int64_t distance = r.pairs_neighbours ? 1 : half, at = i % (rows * width);
            const double turned = i / distance % 2 == 0 ? -in[i + distance] : in[i - distance];
            expect_close(out[i], (double)in[i] * cosines[at] + turned * sines[at], 1e-6, width);
        }
        free_guarded();
    }
}

KERNEL_TEST(layer_norm_keeps_its_precision_about_a_large_mean)
{
    check_norm((cpu_norm){5, 771, 1e-5F, true}, spread_about(1e6, 1, 5 * 771));
    check_norm((cpu_norm){5, 771, 1e-12F, true}, spread_about(12345.678, 0, 5 * 771));
    check_norm((cpu_norm){1, 300001, 1e-5F, true}, spread_about(-1e4, 1, 300001));
}

KERNEL_TEST(norms_take_numbers_whose_sums_overflow)
{
    for (int trial = 0; trial < 6; trial++) {
        const double means[] = {0, 1e37, -1e37}, spreads[] = {1e25, 1e36, 0};
        check_norm((cpu_norm){2, 771, 1e-5F, trial % 2 == 0},
                   spread_about(means[trial / 2], spreads[trial / 2], 2 * 771));
    }
}

static void check_softmax(cpu_softmax softmax, const float *in)
{
    const float *given = in;
    float *out = result_for(&given, softmax.rows * softmax.width);
    cpu_thread_pool thread_pool = test_thread_pool(3, 0);
    cpu_softmax_run(&thread_pool, &softmax, given, out);
    for (int64_t row = 0; row < softmax.rows; row++, in += softmax.width, out += softmax.width) {
        double largest = -INFINITY, sum = 0;
        for (int64_t i = 0; i < softmax.width; i++)
            largest = fmax(largest, in[i]);
        for (int64_t i = 0; i < softmax.width; i++)
            sum += exp(in[i] - largest);
        for (int64_t i = 0; i < softmax.width; i++) {
            /* Rounding x - largest is an error in the exponent. */
            double log_y = in[i] - largest - log(sum),
                   error = 3e-7 + 1.2e-7 * fmin(fabs(log_y), 1e9);
            if (softmax.takes_log)
                expect_close(out[i], log_y, error, softmax.width);
            else
                expect_close(out[i], exp(log_y), error * exp(log_y) + 2 * FLT_TRUE_MIN,
                             softmax.width);
        }
    }
    free_guarded();
}

KERNEL_TEST(softmax_takes_any_width_and_large_numbers)
{
    for (int64_t i = 0; i < 400; i++) {
        cpu_softmax softmax = {random_between(0, 5), i / 2, i % 2 == 1};
        check_softmax(softmax, spread_about(1000 * random_float(), i % 3 == 0 ? 200 : 5,
                                            softmax.rows * softmax.width));
    }
    check_softmax((cpu_softmax){4, 50257, false}, random_floats(4 * 50257));
}

KERNEL_TEST(infinities_and_nans_stay_in_their_row)
{
    const float specials[] = {-INFINITY, INFINITY, NAN};
    for (int trial = 0; trial < 300; trial++) {
        int64_t width = random_between(1, 70);
        float *in = random_floats(3 * width);
        for (int64_t i = 0, lone = random_between(0, width - 1); i < width; i++) {
            if (i == lone || trial % 5 == 0)
                in[width + i] = specials[trial % 3];
        }
        if (trial % 4 < 2)
            check_softmax((cpu_softmax){3, width, trial % 2 == 1}, in);
        else
            check_norm((cpu_norm){3, width, 1e-5F, trial % 2 == 1}, in);
    }
}

static void check_sum(cpu_sum sum, double spread)
{
    const float *in = spread_about(1.1, spread, sum.outer * sum.summed * sum.inner);
    float *out = guarded_floats(sum.outer * sum.inner);
    cpu_thread_pool thread_pool = test_thread_pool(3, 0);
    cpu_sum_run(&thread_pool, &sum, in, out);
    for (int64_t i = 0; i < sum.outer * sum.inner; i++) {
        double total = 0;
        for (int64_t k = 0; k < sum.summed; k++)
            total += in[(i / sum.inner * sum.summed + k) * sum.inner + i % sum.inner];
        expect_close(out[i], total * sum.scale, 5e-7 * total * sum.scale, sum.inner);
    }
    free_guarded();
}

KERNEL_TEST(sums_take_any_shape)
{
    for (int trial = 0; trial < 200; trial++) {
        int64_t inner = trial % 3 == 0 ? 1 : random_between(0, trial % 3 == 1 ? 20 : 600);
        check_sum((cpu_sum){random_between(0, 3), random_between(0, 150), inner, 0.3F}, 1);
    }
}

KERNEL_TEST(long_sums_do_not_drift)
{
    check_sum((cpu_sum){2, 500000, 1, 1}, 0);
    check_sum((cpu_sum){2, 200000, 3, 1}, 0);
}

KERNEL_TEST(extremes_take_any_shape_and_keep_nan)
{
    for (int trial = 0; trial < 200; trial++) {
        const cpu_sum over = {random_between(1, 3), random_between(1, 70),
                              trial % 4 < 2 ? 1 : random_between(2, 300), trial % 2 ? 1 : -1};
        const int64_t count = over.outer * over.summed * over.inner;
        float *in = random_floats(count), *out = guarded_floats(over.outer * over.inner);
        in[random_between(0, count - 1)] = (float[]){NAN, INFINITY, -INFINITY}[trial % 3];
        cpu_thread_pool thread_pool = test_thread_pool(3, 0);
        cpu_extreme_run(&thread_pool, &over, in, out);
        for (int64_t i = 0; i < over.outer * over.inner; i++) {
            float best = -INFINITY;
            for (int64_t k = 0; k < over.summed; k++) {
                const float x =
                    over.scale *
                    in[(i / over.inner * over.summed + k) * over.inner + i % over.inner];
                best = isnan(x) || x > best ? x : best;
            }
            ck_assert(isnan(best) ? isnan(out[i]) : out[i] == over.scale * best);
        }
        free_guarded();
    }
}
