/* Eight floats at a time, for the kernels that are built on tile.h. */
#ifndef NN_KERNELS_VECTOR_H
#define NN_KERNELS_VECTOR_H

#include "base/base.h"

/* Elsewhere this compiles, but tile_is_fastest() keeps it from running. */
#if defined(__x86_64__)
#define VECTOR_CODE __attribute__((target("avx2,fma")))
#else
#define VECTOR_CODE
#endif
#define VECTOR_INLINE VECTOR_CODE __attribute__((always_inline)) static inline

enum {
    LANES = 8
};

typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t vector_bits __attribute__((vector_size(4 * LANES)));

VECTOR_INLINE vector vector_of(float x)
{
    return (vector){x, x, x, x, x, x, x, x};
}

/* Both touch no more than `count` floats, which may be above LANES. */
VECTOR_INLINE vector vector_load(const float *from, int64_t count)
{
    if (LIKELY(count >= LANES))
        return *(const vector *)from;
    vector v = {0};
    memcpy(&v, from, (size_t)count * sizeof *from);
    return v;
}

VECTOR_INLINE void vector_store(float *to, vector v, int64_t count)
{
    if (LIKELY(count >= LANES)) {
        *(vector *)to = v;
    } else {
        vector copy = v;
        memcpy(to, &copy, (size_t)count * sizeof *to);
    }
}

VECTOR_INLINE vector vector_choose(vector_bits condition, vector if_true, vector if_false)
{
    return (vector)((condition & (vector_bits)if_true) | (~condition & (vector_bits)if_false));
}

VECTOR_INLINE float vector_sum(vector v)
{
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

/* Past this, e^x leaves the normal floats. */
#define EXP_LIMIT 87.0F

/* e^x is power * (1 + the result). NaN stays NaN, and the rest is clamped to EXP_LIMIT. */
VECTOR_INLINE vector vector_split_exp(vector x, vector *power)
{
    x = vector_choose(x > EXP_LIMIT, vector_of(EXP_LIMIT), x);
    x = vector_choose(x < -EXP_LIMIT, vector_of(-EXP_LIMIT), x);
    /* Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits. */
    const float shift = 0x1.8p23F;
    vector shifted = x * 1.44269504F + shift;
    vector n = shifted - shift;
    *power = (vector)((((vector_bits)shifted + 127) & 0xff) << 23);
    /* ln 2 in two parts, and then Taylor's series, which is exact to a float for |r| < 0.35. */
    vector r = x - n * 0.693359375F + n * 2.12194440e-4F;
    vector high = 1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040));
    return r + r * r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * high)));
}

/* For x up to 0. */
VECTOR_INLINE vector vector_exp(vector x)
{
    vector power;
    vector rest = vector_split_exp(x, &power);
    return vector_choose(x < -EXP_LIMIT, vector_of(0), power * rest + power);
}

VECTOR_INLINE vector vector_sigmoid(vector x)
{
    vector power;
    vector rest = vector_split_exp(-x, &power);
    return 1.0F / (power * rest + (power + 1.0F));
}

/* By way of e^2x - 1, which keeps its precision near 0. */
VECTOR_INLINE vector vector_tanh(vector x)
{
    vector power;
    vector rest = vector_split_exp(x + x, &power);
    vector less_one = power * rest + (power - 1.0F);
    return less_one / (less_one + 2.0F);
}

#endif
