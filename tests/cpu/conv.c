/* Each method of convolution, against a loop in double precision. */
#include "cpu/conv.h"

#include "support.h"

typedef struct {
    cpu_conv conv;
    int64_t strides[4];
    float *weight, *bias, *in, *residual;
    bool has_any_scale; /* so that errors are judged by each output's own terms */
} conv_case;

static int64_t pixels_in(const cpu_window *w, const int64_t *size)
{
    return w->batch * size[0] * size[1];
}

/* The window has its batch, sizes, strides and dilations. */
static conv_case make_case(cpu_window w, int64_t groups, int64_t in_channels, int64_t out_channels)
{
    for (int axis = 0; axis < 2; axis++) {
        int64_t reach = (w.size[axis] - 1) * w.dilation[axis] + 1;
        w.padding[axis] = random_between(0, 1) * random_between(0, reach);
        w.in[axis] = max_int(w.in[axis], reach);
        int64_t after = random_between(0, w.padding[axis]);
        w.out[axis] = (w.padding[axis] + w.in[axis] + after - reach) / w.stride[axis] + 1;
    }
    const cpu_function functions[] = {
        {CPU_IDENTITY, 0, 0}, {CPU_RELU, 0, 0}, {CPU_CLAMP, -1, 0.5F}, {CPU_LEAKY_RELU, 0.25F, 0}};
    conv_case c = {.conv = {w, groups * in_channels, groups * out_channels, groups,
                            .activation = functions[random_between(0, 3)]}};
    c.conv.in_stride = c.conv.in_channels + random_between(0, 1) * 3;
    c.conv.residual_stride = c.conv.out_channels + random_between(0, 1);
    c.conv.out_stride = c.conv.out_channels + random_between(0, 1) * 2;
    int64_t taps = w.size[0] * w.size[1];
    const int64_t layouts[2][4] = {{in_channels * taps, taps, w.size[1], 1},
                                   {1, c.conv.out_channels, c.conv.out_channels * in_channels,
                                    c.conv.out_channels * in_channels * w.size[0]}};
    memcpy(c.strides, layouts[random_between(0, 1)], sizeof c.strides);
    c.weight = random_floats(c.conv.out_channels * in_channels * taps);
    c.bias = random_between(0, 3) ? random_floats(c.conv.out_channels) : NULL;
    c.in = random_floats((pixels_in(&w, w.in) - 1) * c.conv.in_stride + c.conv.in_channels);
    if (random_between(0, 1))
        c.residual = random_floats((pixels_in(&w, w.out) - 1) * c.conv.residual_stride +
                                   c.conv.out_channels);
    return c;
}

/* `squares` receives the sum of the squares of the terms, which sets the size of rounding errors.
 */
static double expected_at(const conv_case *c, int64_t pixel, int64_t channel, double *squares)
{
    const cpu_window *w = &c->conv.window;
    int64_t width = c->conv.in_channels / c->conv.groups;
    int64_t group = channel / (c->conv.out_channels / c->conv.groups);
    double sum = c->bias != NULL ? c->bias[channel] : 0;
    double residual =
        c->residual != NULL ? c->residual[pixel * c->conv.residual_stride + channel] : 0;
    *squares = sum * sum + residual * residual;
    for (int64_t tap = 0; tap < w->size[0] * w->size[1]; tap++) {
        int64_t ty = tap / w->size[1];
        int64_t tx = tap % w->size[1];
        int64_t y =
            pixel / w->out[1] % w->out[0] * w->stride[0] - w->padding[0] + ty * w->dilation[0];
        int64_t x = pixel % w->out[1] * w->stride[1] - w->padding[1] + tx * w->dilation[1];
        int64_t from = (pixel / (w->out[0] * w->out[1]) * w->in[0] + y) * w->in[1] + x;
        for (int64_t i = 0; y >= 0 && y < w->in[0] && x >= 0 && x < w->in[1] && i < width; i++) {
            double term = (double)c->in[from * c->conv.in_stride + group * width + i] *
                          c->weight[channel * c->strides[0] + i * c->strides[1] +
                                    ty * c->strides[2] + tx * c->strides[3]];
            sum += term;
            *squares += term * term;
        }
    }
    sum += residual;
    cpu_function f = c->conv.activation;
    if (f.kind == CPU_CLAMP)
        return sum < f.a ? f.a : sum > f.b ? f.b : sum;
    if (f.kind == CPU_RELU)
        return sum < 0 ? 0 : sum;
    return f.kind == CPU_LEAKY_RELU && sum < 0 ? sum * f.a : sum;
}

/* Returns the method's name. */
static const char *check_case(conv_case c)
{
    cpu_conv *conv = &c.conv;
    int workers = (int)random_between(1, 3);
    cpu_conv_prepare(conv, workers);
    void *packed = guarded(conv->packed_bytes);
    cpu_conv_pack(conv, c.weight, c.strides, c.bias, packed);
    int64_t pixels = pixels_in(&conv->window, conv->window.out);
    int64_t count = (pixels - 1) * conv->out_stride + conv->out_channels;
    float *out = guarded_floats(count);
    cpu_thread_pool thread_pool = test_thread_pool(workers, conv->workspace_bytes);
    cpu_conv_run(&thread_pool, conv, packed, c.in, c.residual, out);
    int64_t depth = conv->window.size[0] * conv->window.size[1] * conv->in_channels / conv->groups;
    double tolerance = sqrt((double)depth) * (conv->allows_bfloat16 ? 8e-3 : 5e-6);
    for (int64_t i = 0; i < count; i++) {
        int64_t channel = i % conv->out_stride;
        double squares = 0;
        double expected = channel < conv->out_channels
                              ? expected_at(&c, i / conv->out_stride, channel, &squares)
                              : NAN;
        if (!is_close(out[i], expected, c.has_any_scale ? 4e-5 * sqrt(squares) : tolerance))
            ck_abort_msg("%s: element %" PRId64 " is %.9g, not %.9g", conv->method, i, out[i],
                         expected);
    }
    free_guarded();
    return conv->method;
}

static cpu_window random_window(int64_t largest)
{
    cpu_window w = {.batch = random_between(1, 2)};
    for (int axis = 0; axis < 2; axis++) {
        w.in[axis] = random_between(1, largest);
        w.size[axis] = random_between(1, 4);
        w.stride[axis] = random_between(1, 2);
        w.dilation[axis] = random_between(1, 2);
    }
    return w;
}

static conv_case linear_case(int64_t rows, int64_t depth, int64_t columns)
{
    const cpu_window w = {1, {1, rows}, {1, rows}, {1, 1}, {1, 1}, .dilation = {1, 1}};
    conv_case c = make_case(w, 1, depth, columns);
    c.conv.window = w; /* without the padding that it may have been given */
    return c;
}

KERNEL_TEST(linear_layers_of_each_tile_shape)
{
    for (int64_t rows = 1; rows <= 9; rows++) {
        for (int64_t columns = 1; columns < 140; columns += random_between(1, 5))
            check_case(linear_case(rows, random_between(1, 20), columns));
    }
}

KERNEL_TEST(linear_layers_of_several_blocks)
{
    for (int i = 0; i < 6; i++)
        check_case(
            linear_case(random_between(1, 200), random_between(400, 1200), random_between(1, 80)));
}

KERNEL_TEST(linear_layers_with_few_outputs)
{
    int dots = 0;
    for (int i = 0; i < 100; i++) {
        conv_case c = linear_case(random_between(8, 150), random_between(60, 900), 1 + i % 9);
        dots += strcmp(check_case(c), "dot products") == 0;
    }
    ck_assert_int_ge(dots, 5);
}

KERNEL_TEST(lone_rows)
{
    for (int i = 0; i < 60; i++)
        check_case(linear_case(1, random_between(1, 900), random_between(1, 600)));
}

KERNEL_TEST(inputs_with_many_zeros)
{
    const int64_t shapes[][2] = {{1, 300}, {1, 700}, {17, 70}, {70, 130}, {64, 1100}};
    for (size_t i = 0; i < 6 * COUNT_OF(shapes); i++) {
        const int64_t *shape = shapes[i % COUNT_OF(shapes)];
        conv_case c = linear_case(shape[0], shape[1] + random_between(0, 60),
                                  random_between(60, i < 10 ? 400 : 140));
        c.conv.expects_zeros = true;
        for (int64_t k = 0; k < (shape[0] - 1) * c.conv.in_stride + c.conv.in_channels; k++)
            c.in[k] = random_between(0, 2) ? 0 : c.in[k];
        c.in[1] = i % 7 == 6 ? NAN : 0;
        check_case(c);
    }
}

static conv_case fast_case(int trial)
{
    cpu_has_spare_adders = true;
    const int64_t fewest_rows = cpu_chosen >= CPU_AVX512 ? 40 : 16;
    if (trial % 4 != 3)
        return linear_case(fewest_rows + random_between(0, trial % 8 ? 24 : 274),
                           random_between(96, trial % 2 ? 200 : 1100), random_between(96, 200));
    const cpu_window w = {1, {13, 17}, .size = {2, 3}, {2, 2}, .dilation = {1, 1}};
    return make_case(w, 1, 32 * random_between(1, 4), random_between(96, 140));
}

static float *weight_at(const conv_case *c, int64_t out, int64_t in)
{
    return &c->weight[out * c->strides[0] + in * c->strides[1]];
}

KERNEL_TEST(fast_products_of_any_shape_and_scale)
{
    for (int trial = 0; trial < 16; trial++) {
        conv_case c = fast_case(trial);
        const cpu_window *w = &c.conv.window;
        for (int64_t pixel = 0; pixel < pixels_in(w, w->in); pixel++) {
            float scale = ldexpf(1, (int)random_between(-50, 50) * (trial % 3 == 0));
            for (float *x = c.in + pixel * c.conv.in_stride, *end = x + c.conv.in_channels; x < end;
                 x++)
                *x = scale * (trial % 3 == 1 ? fabsf(*x) : *x);
        }
        c.has_any_scale = true;
        ck_assert_str_eq(check_case(c), "fast product");
    }
}

/* Each of these would spoil a sum that it has no part in, if the method were used on it. */
KERNEL_TEST(fast_products_leave_out_uneven_rows_and_columns)
{
    enum {
        OUTLIER,
        NOT_FINITE,
        OTHER_UNITS,
        SMALL_COLUMN,
        HUGE_WEIGHT,
        INFINITE_WEIGHT,
        KINDS
    };
    for (int trial = 0; trial < 2 * KINDS; trial++) {
        conv_case c = fast_case(4 * trial + 1);
        const int kind = trial % KINDS;
        const int64_t depth = c.conv.in_channels, columns = c.conv.out_channels;
        for (int64_t k = 0; k < depth; k++) {
            bool is_huge = kind == OTHER_UNITS ? k % 2 : kind == OUTLIER && k == 5;
            for (int64_t row = 0; is_huge && row < c.conv.window.in[1]; row++)
                c.in[row * c.conv.in_stride + k] *= 1e7F;
            for (int64_t column = 0; column < columns; column++)
                *weight_at(&c, column, k) *=
                    is_huge || (kind == SMALL_COLUMN && column == 37) ? 1e-7F : 1;
        }
        if (kind == NOT_FINITE)
            c.in[7 * c.conv.in_stride + 2] = trial < KINDS ? NAN : INFINITY;
        if (kind == HUGE_WEIGHT || kind == INFINITE_WEIGHT)
            *weight_at(&c, 20, 3) = kind == HUGE_WEIGHT ? 1e7F : INFINITY;
        c.bias = c.residual = NULL;
        c.has_any_scale = true;
        ck_assert_str_eq(check_case(c), "fast product");
    }
}

static conv_case amx_case(int trial)
{
    cpu_has_spare_adders = false;
    if (trial % 4 != 3)
        return linear_case(random_between(64, trial % 8 ? 100 : 330),
                           random_between(96, trial % 8 == 1 ? 1100 : 200),
                           random_between(64, 150));
    const cpu_window w = {2, {13, 17}, .size = {2, 3}, {2, 2}, .dilation = {1, 1}};
    return make_case(w, 1, 2 * random_between(24, 32), random_between(64, 90));
}

static void check_amx_case(conv_case c)
{
    ck_assert_int_eq(strncmp(check_case(c), "AMX", 3) == 0, cpu_chosen == CPU_AMX);
}

KERNEL_TEST(products_that_are_large_enough_for_amx)
{
    for (int trial = 0; trial < 12; trial++) {
        conv_case c = amx_case(trial);
        c.conv.allows_bfloat16 = trial % 3 == 2;
        check_amx_case(c);
    }
}

/* The three slices of 1 + 2^-8 + 2^-16 are its three terms, so each product of slices shows. */
KERNEL_TEST(no_slice_of_a_float_is_lost)
{
    const float number = 1 + 0x1p-8F + 0x1p-16F;
    conv_case c = amx_case(2);
    for (int64_t k = 0; k < c.conv.in_channels; k++) {
        for (int64_t row = 0; row < c.conv.window.in[1]; row++)
            c.in[row * c.conv.in_stride + k] = k == row ? 64 * number : 0;
        for (int64_t column = 0; column < c.conv.out_channels; column++)
            *weight_at(&c, column, k) = number;
    }
    c.conv.activation.kind = CPU_IDENTITY;
    check_amx_case(c);
}

KERNEL_TEST(numbers_that_amx_cannot_take)
{
    /* The scales of the input and of the weights. Those that are not finite are single numbers. */
    const float scales[][2] = {{1e-37F, 1e30F}, {1e30F, 1e-37F}, {1e-10F, 1e-27F}, {0, 1},
                               {INFINITY, 1},   {1, -INFINITY},  {NAN, 1}};
    for (size_t trial = 0; trial < COUNT_OF(scales); trial++) {
        conv_case c = amx_case(2);
        const float *scale = scales[trial];
        for (int64_t k = 0; k < c.conv.in_channels; k++) {
            for (int64_t i = 0; i < (isfinite(scale[0]) ? c.conv.window.in[1] : k == 5); i++)
                c.in[i * c.conv.in_stride + k] *= scale[0];
            for (int64_t i = 0; i < (isfinite(scale[1]) ? c.conv.out_channels : k == 5); i++)
                *weight_at(&c, i, k) *= scale[1];
        }
        c.bias = c.residual = NULL;
        c.has_any_scale = true;
        check_amx_case(c);
    }
}

KERNEL_TEST(any_window_with_groups)
{
    for (int i = 0; i < 150; i++) {
        conv_case c = make_case(random_window(9), random_between(1, 3),
                                random_between(1, i % 10 ? 6 : 150), random_between(1, 20));
        c.conv.allows_bfloat16 = i % 3 == 0;
        check_case(c);
    }
}

KERNEL_TEST(depthwise_windows)
{
    for (int i = 0; i < 100; i++) {
        cpu_window w = random_window(24);
        w.size[1] = random_between(1, 8);
        ck_assert_str_eq(check_case(make_case(w, random_between(2, 40), 1, 1)), "depthwise");
    }
}

/* The trials go through each size of tile, for images and for signals. */
static conv_case winograd_case(int trial)
{
    bool is_flat = trial % 2;
    int64_t side = trial % 4 < 2 ? random_between(4, 7) : random_between(11, 16);
    cpu_window w = {1 + trial % 3 / 2,
                    {is_flat ? 1 : side, is_flat ? side * side : side},
                    .size = {is_flat ? 1 : 3, 3},
                    {1, 1},
                    .dilation = {1, 1 + trial % 5 / 4}};
    int64_t channels = is_flat ? 200 : 90;
    return make_case(w, 1, channels + random_between(0, 9), channels / 2 + random_between(0, 40));
}

KERNEL_TEST(winograd_keeps_an_infinity_to_its_windows)
{
    int counts[2][2] = {{0}};
    for (int i = 0; i < 40; i++) {
        conv_case c = winograd_case(i);
        if (i % 7 == 0)
            c.in[c.conv.in_stride * 3] = INFINITY;
        const char *method = check_case(c);
        counts[i % 2][0] += strcmp(method, "Winograd 2") == 0;
        counts[i % 2][1] += strcmp(method, "Winograd 4") == 0;
    }
    ck_assert_msg(counts[0][0] > 0 && counts[0][1] > 0 && counts[1][1] > 0,
                  "a method was not tried");
}

/* Multiplies the pixels by `ordinary`, and about one in `rarity` by `marked` instead. */
static void scale_pixels(conv_case *c, float ordinary, float marked, int64_t rarity)
{
    for (int64_t pixel = 0; pixel < pixels_in(&c->conv.window, c->conv.window.in); pixel++) {
        float factor = random_between(1, rarity) == 1 ? marked : ordinary;
        for (int64_t i = 0; i < c->conv.in_channels; i++)
            c->in[pixel * c->conv.in_stride + i] *= factor;
    }
    c->has_any_scale = true;
}

KERNEL_TEST(winograd_rounds_each_output_by_its_own_window)
{
    const float scales[][2] = {{1, 20},          {1, 300},       {1, -9999}, {1, 1e36F}, {1, NAN},
                               {1e-30F, 1e-25F}, {1e20F, 1e25F}, {0, 1},     {0, 1e-28F}};
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        int winograd = 0;
        for (int trial = 0; trial < 4; trial++) {
            conv_case c = winograd_case(trial);
            if (scales[i][0] < 1)
                c.bias = c.residual = NULL;
            scale_pixels(&c, scales[i][0], scales[i][1], random_between(8, 25));
            winograd += strncmp(check_case(c), "Winograd", 8) == 0;
        }
        ck_assert_int_gt(winograd, 0);
    }
}

/* As in a masked convolution, whose later taps are 0; or with channels in different units. */
KERNEL_TEST(winograd_is_not_misled_by_what_the_weights_ignore)
{
    for (int trial = 0; trial < 8; trial++) {
        conv_case c = winograd_case(trial / 2);
        const cpu_window *w = &c.conv.window;
        const bool masks_taps = trial % 2;
        scale_pixels(&c, 1, -9999, 8);
        for (int64_t pixel = 0; !masks_taps && pixel < pixels_in(w, w->in); pixel++)
            c.in[pixel * c.conv.in_stride] = 1e8F;
        const int64_t taps = 3 * w->size[0];
        for (int64_t i = 0; i < c.conv.out_channels * c.conv.in_channels * taps; i++) {
            int64_t tap = i % taps, in = i / taps % c.conv.in_channels;
            float *weight =
                &c.weight[i / taps / c.conv.in_channels * c.strides[0] + in * c.strides[1] +
                          tap / 3 * c.strides[2] + tap % 3 * c.strides[3]];
            *weight *= masks_taps ? (float)(tap < taps / 2) : in == 0 ? 1e-8F : 1;
        }
        check_case(c);
    }
}

KERNEL_TEST(bfloat16_weights_for_few_rows_and_many)
{
    for (int64_t rows = 1; rows < 14; rows++) {
        conv_case c = linear_case(rows, 2 * random_between(400, 600), random_between(130, 260));
        c.conv.allows_bfloat16 = true;
        bool is_rounded = strstr(check_case(c), "bfloat16 product") != NULL;
        ck_assert(is_rounded == (cpu_chosen >= CPU_AVX512_BF16 || rows <= 2));
    }
}
