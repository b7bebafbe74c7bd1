/* Each function against its definition in double precision. */
#include <float.h>
#include <math.h>

#include "cpu/streaming.h"
#include "support.h"

static double clamp(double x, double low, double high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* e^x, infinite wherever a float is. */
static double overflowing_exp(double x)
{
    return exp(x) > FLT_MAX ? INFINITY : exp(x);
}

/* The formulas are PyTorch's, which settles what NaN, infinities, zeros and the tails give. */
static double define(cpu_function f, double x, double y, double z)
{
    const double results[CPU_FUNCTION_COUNT] = {
        [CPU_IDENTITY] = x,
        [CPU_RELU] = clamp(x, 0, INFINITY),
        [CPU_CLAMP] = clamp(x, f.a, f.b),
        [CPU_LEAKY_RELU] = x > 0 ? x : x * f.a,
        [CPU_HARDSIGMOID] = clamp((float)x + 3, 0, 6) / 6,
        [CPU_HARDSWISH] = (float)(x * clamp((float)x + 3, 0, 6)) / 6.0,
        [CPU_NEG] = -x,
        [CPU_ABS] = fabs(x),
        [CPU_ADD] = x + y,
        [CPU_SUB] = x - y,
        [CPU_MUL] = x * y,
        [CPU_DIV] = x / y,
        [CPU_MAXIMUM] = isnan(x) || x > y ? x : y,
        [CPU_MINIMUM] = isnan(x) || x < y ? x : y,
        [CPU_EQUAL] = x == y,
        [CPU_UNEQUAL] = x != y,
        [CPU_LESS] = x<y, [CPU_AT_MOST] = x <= y, [CPU_PRELU] = x> 0 ? x : x * y,
        [CPU_WHERE] = x != 0 ? y : z,
    };
    switch (f.kind) {
    case CPU_ELU:
        return f.b * (x > 0 ? x : f.a * expm1(x));
    case CPU_SIGMOID:
        return 1 / (1 + overflowing_exp(-x));
    case CPU_TANH:
        return tanh(x);
    case CPU_SILU:
        return x / (1 + overflowing_exp(-x));
    case CPU_GELU:
        return x / 2 * (1 + erf(x * M_SQRT1_2));
    case CPU_GELU_TANH:
        return x / 2 * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
    case CPU_MISH:
        return x * tanh(log1p(exp(x)));
    case CPU_SOFTPLUS:
        return x * f.a > f.b ? x : log1p(exp(x * f.a)) / f.a;
    case CPU_EXP:
        return exp(x);
    case CPU_LOG:
        return log(x);
    case CPU_EXPM1:
        return expm1(x);
    case CPU_LOG1P:
        return log1p(x);
    case CPU_ROUND:
        return rint(x);
    case CPU_FLOOR:
        return floor(x);
    case CPU_CEIL:
        return ceil(x);
    case CPU_TRUNC:
        return trunc(x);
    case CPU_ERF:
        return erf(x);
    case CPU_SIN:
        return sin(x);
    case CPU_COS:
        return cos(x);
    case CPU_SQRT:
        return sqrt(x);
    case CPU_RSQRT:
        return 1 / sqrt(x);
    default:
        return results[f.kind];
    }
}

typedef struct {
    cpu_function function;
    float ulps;   /* 0 if it is correctly rounded */
    float slack;  /* an error this small is none: PyTorch too multiplies a denormal e^x by x */
    bool is_of_x; /* the ulps are x's, as PyTorch's formula cancels for a negative x */
} bound;

static const bound bounds[CPU_FUNCTION_COUNT] = {
    [CPU_CLAMP] = {{.a = -0.25F, .b = 6}, .ulps = 0},
    [CPU_LEAKY_RELU] = {{.a = 0.01F}, .ulps = 0},
    [CPU_ELU] = {{.a = 1.67326324F, .b = 1.05070099F}, .ulps = 3},
    [CPU_SIGMOID] = {.ulps = 3},
    [CPU_TANH] = {.ulps = 3},
    [CPU_SIN] = {.ulps = 1},
    [CPU_COS] = {.ulps = 1},
    [CPU_SILU] = {.ulps = 4},
    [CPU_GELU] = {.ulps = 2, .is_of_x = true},
    [CPU_GELU_TANH] = {.ulps = 3, .is_of_x = true},
    [CPU_MISH] = {.ulps = 5, .slack = 104 * FLT_TRUE_MIN},
    [CPU_SOFTPLUS] = {{.a = 2, .b = 20}, .ulps = 3},
    [CPU_EXP] = {.ulps = 1.5F},
    [CPU_LOG] = {.ulps = 1.5F},
    [CPU_EXPM1] = {.ulps = 2},
    [CPU_LOG1P] = {.ulps = 2},
    [CPU_ERF] = {.ulps = 2},
    [CPU_RSQRT] = {.ulps = 1.5F},
};

static cpu_function function_of(cpu_function_kind kind)
{
    return (cpu_function){kind, bounds[kind].function.a, bounds[kind].function.b};
}

static double error_in_ulps(const bound *b, float x, float actual, double exact)
{
    float rounded = (float)exact;
    if (isnan(actual) || isnan(rounded))
        return isnan(actual) && isnan(rounded) ? 0 : INFINITY;
    if (signbit(actual) != signbit(rounded))
        return INFINITY;
    if (actual == rounded || fabs(actual - exact) < b->slack)
        return 0;
    float size = fmaxf(fabsf(b->is_of_x ? x : rounded), FLT_MIN);
    return isinf(size) ? INFINITY : fabs(actual - exact) / ldexp(FLT_EPSILON, ilogbf(size));
}

static void check(cpu_function_kind kind, const cpu_operand *in, const float *out, int64_t count)
{
    const bound *b = &bounds[kind];
    for (int64_t i = 0; i < count; i++) {
        float x = in[0].data[i * in[0].stride];
        double exact = define(function_of(kind), x, in[1].data[i * in[1].stride],
                              in[2].data[i * in[2].stride]);
        double error = error_in_ulps(b, x, out[i], exact);
        if (error > b->ulps)
            ck_abort_msg("%s(%a) is %a, not %a: %g ulps", cpu_function_name(kind), x, out[i], exact,
                         error);
    }
}

static void check_all_functions(const cpu_operand *in, int64_t count)
{
    float *out = guarded_floats(count);
    for (cpu_function_kind kind = 0; kind < CPU_FUNCTION_COUNT; kind++) {
        cpu_apply(function_of(kind), in, out, count);
        check(kind, in, out, count);
    }
}

KERNEL_TEST(errors_are_bounded_for_numbers_of_every_size)
{
    const int64_t count = 60000;
    float *x = guarded_floats(count);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)(random_between(0, 0xffff) << 16 | random_between(0, 0xffff));
        memcpy(&x[i], &bits, sizeof bits);
        if (i % 4 > 0)
            x[i] = random_float() * (i % 4 == 1 ? 1.5F : i % 4 == 2 ? 8.0F : 110.0F);
    }
    check_all_functions((cpu_operand[]){{x, 1}, {random_floats(count), 1}, {x, 1}}, count);
}

KERNEL_TEST(special_numbers_give_what_pytorch_gives)
{
    const float sizes[] = {
        0,  FLT_TRUE_MIN, FLT_MIN, 0.5F, 1,     1.5F,  0x1p23F - 0.5F, 1e6F,     3,  6,
        20, 88.5F,        89,      104,  1e10F, 1e30F, FLT_MAX,        INFINITY, NAN};
    float x[2 * COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(x); i++)
        x[i] = i % 2 == 0 ? sizes[i / 2] : -sizes[i / 2];
    for (size_t i = 0; i < COUNT_OF(x); i++)
        check_all_functions((cpu_operand[]){{x, 1}, {&x[i], 0}, {x, 1}}, COUNT_OF(x));
}

KERNEL_TEST(any_operand_may_repeat_at_any_length)
{
    for (int64_t count = 0; count <= 50; count++) {
        for (int repeats = 0; repeats < 8; repeats++) {
            cpu_operand in[3];
            for (int k = 0; k < 3; k++)
                in[k] =
                    (cpu_operand){random_floats(repeats >> k & 1 ? 1 : count), ~repeats >> k & 1};
            check_all_functions(in, count);
        }
        free_guarded();
    }
}

KERNEL_TEST(the_result_may_replace_an_operand)
{
    const int64_t count = 45;
    const cpu_operand in[] = {
        {random_floats(count), 1}, {random_floats(count), 1}, {random_floats(count), 1}};
    float *out = guarded_floats(count);
    for (cpu_function_kind kind = 0; kind < CPU_FUNCTION_COUNT; kind++) {
        for (int replaced = 0; replaced < 3; replaced++) {
            cpu_operand given[] = {in[0], in[1], in[2]};
            given[replaced].data = memcpy(out, in[replaced].data, count * sizeof *out);
            cpu_apply(function_of(kind), given, out, count);
            check(kind, in, out, count);
        }
    }
}

KERNEL_TEST(activating_rows_leaves_their_gaps_alone)
{
    const cpu_function tanh_function = {.kind = CPU_TANH};
    for (int64_t width = 1; width <= 40; width++) {
        int64_t rows = 3, stride = width + 5, count = (rows - 1) * stride + width;
        const float *before = random_floats(count);
        float *data = memcpy(guarded_floats(count), before, (size_t)count * sizeof *data);
        CPU_PICK(activate_rows)(&tanh_function, data, rows, width, stride);
        for (int64_t i = 0; i < count; i++) {
            if (!is_close(data[i], i % stride < width ? tanhf(before[i]) : before[i], 1e-6))
                ck_abort_msg("element %" PRId64 " with a width of %" PRId64, i, width);
        }
    }
}
