/* Functions of each lane of a vector, with PyTorch's results for NaN, infinities and signed zeros.
 *
 * Each series is a minimax fit on the range that its comment names. tests/cpu/elementwise.c holds
 * the bound on each function's error. */
#ifndef CPU_VECTOR_MATHS_H
#define CPU_VECTOR_MATHS_H

#include <float.h>
#include <math.h>

#include "cpu/streaming.h"
#include "cpu/vector/vector.h"

/* ln 2 in two parts, of which the first gives an exact product with any exponent. */
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

#define SERIES(x, ...) \
    vector_series(x, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})))

/* terms[0] + terms[1] x + terms[2] x^2 ... */
VECTOR_INLINE vector vector_series(vector x, const float *terms, size_t count)
{
    vector sum = vector_of(terms[count - 1]);
#pragma GCC unroll 16
    for (size_t i = count - 1; i > 0; i--)
        sum = sum * x + terms[i - 1];
    return sum;
}

VECTOR_INLINE vector vector_abs(vector x)
{
    return (vector)((vector_bits)x & INT32_MAX);
}

/* `size` is not negative. */
VECTOR_INLINE vector vector_with_sign(vector size, vector sign)
{
    return (vector)((vector_bits)size | ((vector_bits)sign & INT32_MIN));
}

/* NaN stays NaN. */
VECTOR_INLINE vector vector_clamp(vector x, float low, float high)
{
    return vector_min(vector_of(high), vector_max(vector_of(low), x));
}

/* All bits set is a NaN. */
VECTOR_INLINE vector vector_or_nan(vector x, vector_bits is_nan)
{
    return (vector)((vector_bits)x | is_nan);
}

VECTOR_INLINE vector_bits vector_is_nan(vector x)
{
    return x != x; // NOLINT(misc-redundant-expression)
}

/* 2 to the power of `biased` - 127. That is 0 for 0, and infinity for 255. */
VECTOR_INLINE vector vector_power_of_two(vector_bits biased)
{
    typedef uint32_t unsigned_bits __attribute__((vector_size(sizeof(vector))));
    return (vector)((unsigned_bits)biased << 23);
}

/* e^r is 1 + r + r^2 times this series, for r within ln(2) / 2 of 0. */
#define EXP_SERIES 0.49999997F, 0.16666545F, 0.041667435F, 0.008366447F, 0.0013870872F

/* e^x is 2^n e^r, where r is the result and the low bits of `biased` hold n + `bias`. */
VECTOR_INLINE vector vector_reduce_exp(vector x, const float bias, vector_bits *biased)
{
    /* Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits. */
    const float shift = 0x1.8p23F + bias;
    vector shifted = x * 1.44269504F + shift;
    vector n = shifted - shift;
    *biased = (vector_bits)shifted;
    return x - n * LN2_HIGH - n * LN2_LOW;
}

/* The same, but the result is e^r - 1. */
VECTOR_INLINE vector vector_split_exp(vector x, const float bias, vector_bits *biased)
{
    vector r = vector_reduce_exp(x, bias, biased);
    return r + r * r * SERIES(r, EXP_SERIES);
}

VECTOR_INLINE vector vector_exp(vector x)
{
    vector_bits biased;
    vector rest = vector_split_exp(vector_clamp(x, -104, 89), 127, &biased);
    /* Scales by 2^n in two factors, as 2^n itself may be out of range. */
    vector_bits both = ((biased & 0x1ff) + 127) & 0x1ff, half = both >> 1;
    return (rest + 1) * vector_power_of_two(half) * vector_power_of_two(both - half);
}

/* Quicker, but 0 below -86.9, where 1 + e^x does not notice. */
VECTOR_INLINE vector vector_exp_flushed(vector x)
{
    vector_bits biased;
    vector rest = vector_split_exp(vector_clamp(x, -87.3F, 89), 127 - 1, &biased);
    return (2 * rest + 2) * vector_power_of_two(biased);
}

/* Quicker too, for an x of 44 at most. Masked scores get their 0 from a factor of 0, because a
 * product that underflows is slow on some CPUs. */
VECTOR_INLINE vector vector_exp_bounded(vector x)
{
    const vector least = vector_of(-104);
    vector_bits biased;
    vector rest = vector_split_exp(vector_max(least, x), 127 + 64, &biased);
    return (rest + 1) * vector_power_of_two(biased) *
           vector_choose(x > least, vector_of(0x1p-64F), vector_of(0));
}

/* e^x - 1, which keeps its precision near 0. It stops growing at 20. */
VECTOR_INLINE vector vector_expm1(vector x)
{
    vector_bits biased;
    vector rest = vector_split_exp(vector_clamp(x, -20, 20), 127, &biased);
    vector power = vector_power_of_two(biased);
    return power * rest + (power - 1);
}

/* ln x + twos ln 2 + small, for a positive x that is normal and finite. */
VECTOR_INLINE vector vector_log_normal(vector x, vector_bits twos, vector small)
{
    const int32_t two_thirds = 0x3f2aaaab, fraction_bits = 0x7fffff;
    vector_bits above = (vector_bits)vector_abs(x) - two_thirds;
    vector n = __builtin_convertvector((above >> 23) + twos, vector);
    vector f = (vector)((above & fraction_bits) + two_thirds) - 1;
    /* The series holds for f within 1/3 of 0. */
    vector rest = SERIES(f, -0.5F, 0.33333215F, -0.249998F, 0.20010446F, -0.16680376F, 0.14005306F,
                         -0.12185714F, 0.13986897F, -0.12885657F);
    return n * LN2_HIGH + (f + (f * f * rest + (n * LN2_LOW + small)));
}

VECTOR_INLINE vector vector_log(vector x)
{
    vector_bits is_tiny = x < FLT_MIN;
    vector y =
        vector_log_normal(vector_choose(is_tiny, x * 0x1p23F, x), is_tiny & -23, vector_of(0));
    y = vector_choose(x == 0, vector_of(-INFINITY), y);
    return vector_or_nan(vector_choose(x < INFINITY, y, x), x < 0);
}

/* ln(1 + x), for an x above -1. */
VECTOR_INLINE vector vector_log1p(vector x)
{
    vector sum = x + 1;
    vector lost = x - (sum - 1);
    return vector_choose(x < INFINITY, vector_log_normal(sum, (vector_bits){0}, lost / sum), x);
}

VECTOR_INLINE vector vector_sigmoid(vector x)
{
    return 1 / (1 + vector_exp_flushed(-x));
}

/* x sigmoid(gate) */
VECTOR_INLINE vector vector_gate(vector x, vector gate)
{
    return x / (1 + vector_exp_flushed(-gate));
}

VECTOR_INLINE vector vector_tanh(vector x)
{
    vector less_one = vector_expm1(vector_abs(x + x));
    return vector_with_sign(less_one / (less_one + 2), x);
}

/* The chance that a standard normal variable is above `size`, which is not negative. */
VECTOR_INLINE vector vector_normal_tail(vector size)
{
    /* The series for its logarithm holds for a size up to 6, and falls ever faster after that. */
    vector power = SERIES(size, -1, -1.15110517F, -0.459208518F, -0.0524950922F, 0.00706184283F,
                          -0.000135720024F, -0.000186688092F, 3.94855306e-05F, -2.84399584e-06F);
    power = vector_max(vector_of(-127), power);
    const float shift = 0x1.8p23F + 127;
    vector shifted = power + shift;
    /* The series for 2^x holds within 1/2 of 0. */
    return vector_power_of_two((vector_bits)shifted) *
           SERIES(power - (shifted - shift), 1, 0.693147004F, 0.240222424F, 0.0555073358F,
                  0.00967151299F, 0.00132647273F);
}

VECTOR_INLINE vector vector_erf(vector x)
{
    vector size = vector_abs(x);
    /* The series holds for a size up to 1. */
    vector near = size + size * SERIES(x * x, 0.12837917F, -0.37612626F, 0.11283579F, -0.026853347F,
                                       0.005187162F, -0.0007997853F, 7.806903e-05F);
    vector far = 1 - 2 * vector_normal_tail(size * 1.41421356F);
    return vector_with_sign(vector_choose(size < 1, near, far), x);
}

VECTOR_INLINE vector vector_gelu(vector x)
{
    vector tail = vector_normal_tail(vector_abs(x));
    return x * vector_choose(x > 0, 1 - tail, tail);
}

/* 1 + tanh u is 2 sigmoid 2u. */
VECTOR_INLINE vector vector_gelu_tanh(vector x)
{
    return vector_gate(x, x * SERIES(x * x, 1.59576912F, 0.0713548163F));
}

/* tanh ln(1 + e) is n / (n + 2), where n is e (e + 2). */
VECTOR_INLINE vector vector_mish(vector x)
{
    vector e = vector_exp_bounded(vector_min(x, vector_of(20)));
    vector n = e * (e + 2);
    return x * (n / (n + 2));
}

VECTOR_INLINE vector vector_softplus(vector x, float beta, float threshold)
{
    return vector_choose(x * beta > threshold, x, vector_log1p(vector_exp(x * beta)) / beta);
}

/* sin x if `half_turns` is 0, or cos x if it is 1/2. The angle is reduced in doubles, which is
 * exact enough up to a million. `exact` is the C library's function, for the lanes beyond that. */
VECTOR_INLINE vector vector_wave(vector x, const double half_turns, float (*exact)(float))
{
    typedef double wide __attribute__((vector_size(2 * sizeof(vector))));
    const double pi_high = 0x1.921fb544p+1, pi_low = 0x1.0b4611a626331p-33;
    const float shift = 0x1.8p23F;
    const vector shifted = x * (float)M_1_PI + (float)half_turns + shift;
    const wide turns = __builtin_convertvector(shifted - shift, wide) - half_turns;
    const wide r = __builtin_convertvector(x, wide) - turns * pi_high - turns * pi_low;
    /* Taylor's series, for an r within 1.8 of 0. */
    wide sum = r * r * (1.0 / 6227020800) - 1.0 / 39916800;
    const double terms[] = {1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1};
    EACH(i, 5)
        sum = sum * (r * r) + terms[i];
    const vector_bits is_odd = ((vector_bits)shifted & 1) != 0;
    vector y =
        (vector)((vector_bits) __builtin_convertvector(r * sum, vector) ^ (is_odd & INT32_MIN));
    for (uint64_t far = vector_nonzeros((vector)(vector_abs(x) > 1e6F)); far != 0; far &= far - 1)
        y[__builtin_ctzll(far)] = exact(x[__builtin_ctzll(far)]);
    return y;
}

/* A float of 2^23 or more is whole, and adding that much to a smaller one rounds it. */
VECTOR_INLINE vector vector_round(vector x)
{
    const vector size = vector_abs(x);
    return vector_choose(size < 0x1p23F, vector_with_sign(size + 0x1p23F - 0x1p23F, x), x);
}

VECTOR_INLINE vector vector_floor(vector x)
{
    const vector nearest = vector_round(x);
    return vector_choose(nearest > x, nearest - 1, nearest);
}

/* Any function of one operand. Where `f.kind` is a constant, only its case is compiled. */
VECTOR_INLINE vector vector_activate(cpu_function f, vector x)
{
    switch (f.kind) {
    case CPU_RELU:
        return vector_max(vector_of(0), x);
    case CPU_CLAMP:
        return vector_clamp(x, f.a, f.b);
    case CPU_LEAKY_RELU:
        return vector_choose(x > 0, x, x * f.a);
    case CPU_ELU:
        return vector_choose(x < 0, vector_expm1(x) * (f.a * f.b), x * f.b);
    case CPU_SIGMOID:
        return vector_sigmoid(x);
    case CPU_TANH:
        return vector_tanh(x);
    case CPU_SILU:
        return vector_gate(x, x);
    case CPU_GELU:
        return vector_gelu(x);
    case CPU_GELU_TANH:
        return vector_gelu_tanh(x);
    case CPU_MISH:
        return vector_mish(x);
    case CPU_SOFTPLUS:
        return vector_softplus(x, f.a, f.b);
    case CPU_HARDSIGMOID:
        return vector_clamp(x + 3, 0, 6) / 6;
    case CPU_HARDSWISH:
        return x * vector_clamp(x + 3, 0, 6) / 6;
    case CPU_NEG:
        return -x;
    case CPU_ABS:
        return vector_abs(x);
    case CPU_EXP:
        return vector_exp(x);
    case CPU_EXPM1:
        return vector_choose(x < 20, vector_with_sign(vector_abs(vector_expm1(x)), x),
                             vector_exp(x));
    case CPU_LOG1P:
        return vector_or_nan(vector_choose(x == -1, vector_of(-INFINITY),
                                           vector_with_sign(vector_abs(vector_log1p(x)), x)),
                             x < -1);
    case CPU_LOG:
        return vector_log(x);
    case CPU_ERF:
        return vector_erf(x);
    case CPU_SIN:
        return vector_wave(x, 0, sinf);
    case CPU_COS:
        return vector_wave(x, 0.5, cosf);
    case CPU_SQRT:
        return vector_sqrt(x);
    case CPU_RSQRT:
        return 1 / vector_sqrt(x);
    case CPU_ROUND:
        return vector_round(x);
    case CPU_FLOOR:
        return vector_floor(x);
    case CPU_CEIL:
        return -vector_floor(-x);
    case CPU_TRUNC:
        return vector_with_sign(vector_floor(vector_abs(x)), x);
    default:
        return x;
    }
}

#endif
