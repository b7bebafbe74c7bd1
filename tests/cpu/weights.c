/* Narrow weights, and the products on them, against loops in double precision. */
#include "cpu/weights.h"

#include "cpu/conv.h"
#include "support.h"

static double float16_value(unsigned bits)
{
    const unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(1024 + fraction, (int)exponent - 25);
    return bits >> 15 ? -size : size;
}

static float bfloat16_value(uint32_t bits)
{
    float x = 0;
    memcpy(&x, &(uint32_t){bits << 16}, sizeof x);
    return x;
}

KERNEL_TEST(every_sixteen_bit_number_widens_exactly)
{
    const int64_t count = UINT16_MAX + 1;
    uint16_t *all = guarded((size_t)count * sizeof *all);
    float *halves = guarded_floats(count), *odd_bfloats = guarded_floats(count / 2 - 1);
    for (int64_t i = 0; i < count; i++)
        all[i] = (uint16_t)i;
    cpu_widen(CPU_FLOAT16, all, 1, halves, count);
    cpu_widen(CPU_BFLOAT16, all + 1, 2, odd_bfloats, count / 2 - 1);
    for (unsigned i = 0; i < count - 1; i++) {
        if (!is_close(halves[i], float16_value(i), 0) ||
            (i % 2 == 1 && !is_close(odd_bfloats[i / 2], bfloat16_value(i), 0)))
            ck_abort_msg("%#x is wrong", i);
    }
}

KERNEL_TEST(quantizing_keeps_each_number_near)
{
    for (int trial = 0; trial < 400; trial++) {
        const cpu_weight_type type = trial % 2 ? CPU_INT8 : CPU_INT4;
        const int64_t count = random_between(1, 100), groups = divide_up(count, QUANTIZED_GROUP);
        const float size = trial % 50 == 0 ? 0 : ldexpf(1, (int)random_between(-60, 60));
        float *x = random_floats(count), *scales = guarded_floats(groups);
        int8_t *values = guarded((size_t)count);
        for (int64_t i = 0; i < count; i++)
            x[i] *= size;
        cpu_quantize(type, x, count, values, scales);
        ck_assert(cpu_are_bfloat16(scales, groups));
        for (int64_t i = 0; i < count; i++) {
            if (!is_close((float)values[i] * scales[i / QUANTIZED_GROUP], x[i],
                          size / (type == CPU_INT8 ? 250.0F : 4.0F)) ||
                (type == CPU_INT4 && (values[i] < -8 || values[i] > 7)))
                ck_abort_msg("%g became %d x %g", x[i], values[i], scales[i / QUANTIZED_GROUP]);
        }
        x[count - 1] = trial % 4 < 2 ? NAN : -INFINITY;
        cpu_quantize(type, x, count, values, scales);
        ck_assert(isnan(scales[groups - 1]));
        free_guarded();
    }
}

/* A convolution along a line, with the weights that its packed ones stand for. */
typedef struct {
    cpu_conv conv;
    int workers;
    int64_t rows, depth;
    float *weight, *bias, *in, *residual;
    void *packed;
} layer;

static void pack_halves(layer *l)
{
    const cpu_conv *c = &l->conv;
    uint16_t *halves = guarded((size_t)(c->out_channels * l->depth) * sizeof *halves);
    for (int64_t i = 0; i < c->out_channels * l->depth; i++) {
        const bool is_float16 = c->weight_type == CPU_FLOAT16;
        const int64_t bits =
            is_float16 ? random_between(0, 0x3c00) : random_between(0x3c00, 0x3f80);
        halves[i] = (uint16_t)(bits | random_between(0, 1) << 15);
        l->weight[i] = is_float16 ? (float)float16_value(halves[i]) : bfloat16_value(halves[i]);
    }
    cpu_conv_pack(c, halves, (int64_t[]){l->depth, 1, 0, c->in_channels}, l->bias, l->packed);
}

/* `fixed` is every value, unless it is 0. */
static void pack_integers(layer *l, int fixed)
{
    const cpu_conv *c = &l->conv;
    const int64_t groups = divide_up(l->depth, QUANTIZED_GROUP), length = groups * QUANTIZED_GROUP;
    const int most = c->weight_type == CPU_INT8 ? 128 : 8;
    int8_t *values = guarded((size_t)(c->out_channels * length));
    float *scales = guarded_floats(c->out_channels * groups);
    for (int64_t i = 0; i < c->out_channels * groups; i++)
        scales[i] = (c->has_float_scales ? random_float() : (float)random_between(-64, 64) / 64) /
                    (float)most;
    for (int64_t i = 0; i < c->out_channels * length; i++) {
        values[i] = (int8_t)(i % length >= l->depth ? 0
                             : fixed                ? fixed
                                                    : random_between(-most, most - 1));
        if (i % length < l->depth)
            l->weight[i / length * l->depth + i % length] =
                (float)values[i] * scales[i / QUANTIZED_GROUP];
    }
    for (int64_t first = 0; first < c->out_channels; first += product_panel_width())
        cpu_conv_pack_quantized(c, first, values + first * length, scales + first * groups, l->bias,
                                l->packed);
}

static layer make_layer(cpu_weight_type type, int64_t rows, int64_t taps, int64_t channels,
                        int64_t columns, bool rounds_inputs, int fixed)
{
    const cpu_window w = {1,      {1, rows + 2 * taps - 2}, {1, rows}, {1, taps},
                          {1, 1}, .dilation = {1, 2}};
    layer l = {{w,
                channels,
                columns,
                1,
                channels,
                columns,
                columns,
                {random_between(0, 1) ? CPU_NEG : CPU_IDENTITY, 0, 0},
                .weight_type = type,
                rounds_inputs,
                random_between(0, 1)},
               (int)random_between(1, 3),
               rows,
               taps * channels,
               guarded_floats(columns * taps * channels),
               random_floats(columns),
               random_floats(w.in[1] * channels),
               .residual = random_between(0, 1) ? random_floats(rows * columns) : NULL};
    cpu_conv_prepare(&l.conv, l.workers);
    ck_assert_int_eq(l.conv.weight_type, type);
    l.packed = guarded(l.conv.packed_bytes);
    if (cpu_is_quantized(type))
        pack_integers(&l, fixed);
    else
        pack_halves(&l);
    return l;
}

/* `tolerance` is for each term, in the root of the sum of squares. */
static void check_layer(layer l, double tolerance)
{
    const cpu_conv *c = &l.conv;
    float *out = guarded_floats(l.rows * c->out_channels);
    cpu_thread_pool thread_pool = test_thread_pool(l.workers, c->workspace_bytes);
    cpu_conv_run(&thread_pool, c, l.packed, l.in, l.residual, out);
    for (int64_t i = 0; i < l.rows * c->out_channels; i++) {
        const int64_t row = i / c->out_channels, column = i % c->out_channels;
        double sum = l.bias[column] + (l.residual != NULL ? (double)l.residual[i] : 0);
        for (int64_t k = 0; k < l.depth; k++)
            sum += (double)l.weight[column * l.depth + k] *
                   l.in[(row + k / c->in_channels) * c->in_channels + k];
        sum = c->activation.kind == CPU_NEG ? -sum : sum;
        if (!is_close(out[i], sum, tolerance * sqrt((double)l.depth)))
            ck_abort_msg("%s: element %" PRId64 " is %.9g, not %.9g", c->method, i, out[i], sum);
    }
    free_guarded();
}

KERNEL_TEST(products_of_each_type_and_shape)
{
    for (int trial = 0; trial < 96; trial++) {
        const cpu_weight_type type = (cpu_weight_type)(CPU_BFLOAT16 + trial % 4);
        const bool rounds = trial % 12 >= 4 && cpu_is_quantized(type), has_taps = trial % 7 == 0;
        const int64_t rows = trial % 5 == 0 ? 1 : random_between(2, trial % 19 == 3 ? 340 : 13);
        const int64_t channels =
            has_taps ? 32 * random_between(1, 3) : 2 * random_between(32, rows < 4 ? 600 : 70);
        check_layer(make_layer(type, rows, has_taps ? 2 : 1, channels,
                               random_between(32, rows == 1 ? 300 : 90), rounds, 0),
                    rounds ? 8e-3 : 5e-6);
    }
}

KERNEL_TEST(products_of_each_type_that_are_large_enough_for_amx)
{
    for (int trial = 0; trial < 16; trial++) {
        const cpu_weight_type type = (cpu_weight_type)(CPU_BFLOAT16 + trial % 4);
        const bool has_taps = trial / 4 == 1, is_deep = trial / 4 == 2;
        const int64_t channels = has_taps ? 64 : 2 * random_between(48, 90) + (is_deep ? 1500 : 0);
        layer l = make_layer(type, random_between(44, trial < 4 ? 290 : 70), has_taps ? 2 : 1,
                             channels, random_between(64, 100), cpu_is_quantized(type), 0);
        ck_assert_int_eq(l.conv.product.uses_amx, cpu_chosen == CPU_AMX);
        if (trial >= 12)
            l.in[2 * l.depth + 33] = NAN;
        check_layer(l, cpu_is_quantized(type) ? 8e-3 : 5e-6);
    }
}

/* Equal inputs are what comes nearest to the limit of 16-bit sums. */
KERNEL_TEST(the_largest_integers_do_not_saturate)
{
    for (int trial = 0; trial < 12; trial++) {
        const int most = trial % 2 ? 128 : 8;
        layer l = make_layer(trial % 2 ? CPU_INT8 : CPU_INT4, 7, 1, 64, 32, true,
                             trial % 4 < 2 ? most - 1 : -most);
        for (int64_t i = 0; i < l.rows * l.depth; i++)
            l.in[i] = trial < 4 ? 1 : trial < 8 ? -1 : (float)(i / 8 % 2);
        check_layer(l, 0.07);
    }
}

KERNEL_TEST(an_outlier_does_not_swamp_its_group)
{
    layer l = make_layer(CPU_INT8, 8, 1, 512, 40, true, 0);
    l.in[3 * l.depth + 70] = l.in[4 * l.depth + 300] = l.in[7 * l.depth + 70] = 250;
    check_layer(l, 8e-3);
}

KERNEL_TEST(a_nan_spoils_only_its_own_row)
{
    layer l = make_layer(CPU_INT4, 8, 1, 96, 40, true, 0);
    l.in[2 * l.depth + 33] = NAN;
    memset(l.in + 5 * l.depth, 0, (size_t)l.depth * sizeof *l.in);
    check_layer(l, 8e-3);
}

KERNEL_TEST(packed_weights_serve_as_a_table)
{
    for (int trial = 0; trial < 16; trial++) {
        const layer l = make_layer((cpu_weight_type)(CPU_BFLOAT16 + trial % 4), 1, 1,
                                   2 * random_between(32, 60), random_between(32, 90), true, 0);
        float *row = guarded_floats(l.depth);
        for (int64_t i = 0; i < l.conv.out_channels * l.depth; i++) {
            if (i % l.depth == 0)
                cpu_conv_read_row(&l.conv, l.packed, i / l.depth, row);
            if (row[i % l.depth] != l.weight[i])
                ck_abort_msg("%s: weight %" PRId64 " is wrong", l.conv.method, i);
        }
        free_guarded();
    }
}
