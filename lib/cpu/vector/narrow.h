/* Vectors of numbers that are narrower than floats. */
#ifndef CPU_VECTOR_NARROW_H
#define CPU_VECTOR_NARROW_H

#include "cpu/vector/vector.h"

typedef uint32_t vector_words __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef uint16_t vector_halves __attribute__((vector_size(2 * LANES), aligned(2), may_alias));

/* A word of two bfloat16s. */
VECTOR_INLINE vector first_of_pairs(vector pairs)
{
    return (vector)((vector_words)pairs << 16);
}

VECTOR_INLINE vector second_of_pairs(vector pairs)
{
    return (vector)((vector_words)pairs & 0xffff0000U);
}

VECTOR_INLINE vector vector_from_bfloat16(vector_halves halves)
{
    return (vector)(__builtin_convertvector(halves, vector_words) << 16);
}

VECTOR_INLINE vector vector_from_float16(vector_halves halves)
{
#if defined(VECTOR_AVX512)
    return _mm512_cvtph_ps((__m256i)halves);
#elif defined(VECTOR_AVX2)
    return _mm256_cvtph_ps((__m128i)halves);
#elif defined(VECTOR_NEON)
    return vcvt_f32_f16((float16x4_t)halves);
#else
    const vector_bits bits = __builtin_convertvector(halves, vector_bits), size = bits & 0x7fff;
    const vector_bits rebiased = (size << 13) + ((127 - 15) << 23);
    const vector normal = (vector)(rebiased | ((size >= 0x7c00) & 0x7f800000));
    const vector subnormal = __builtin_convertvector(size, vector) * 0x1p-24F;
    return (vector)((vector_words)vector_choose(size < 0x400, subnormal, normal) |
                    (vector_words)(bits ^ size) << 16);
#endif
}

/* The nearest bfloat16s, as floats. */
VECTOR_INLINE vector vector_round_to_bfloat16(vector x)
{
    const uint32_t quiet = 0x400000;
    const vector_words bits = (vector_words)x;
    const vector nearest_even = (vector)(bits + 0x7fff + (bits >> 16 & 1));
    // NOLINTNEXTLINE(misc-redundant-expression)
    return second_of_pairs(vector_choose(x != x, (vector)(bits | quiet), nearest_even));
}

/* Adding this rounds a small float to an integer, and leaves that in the low bits. */
#define ROUNDING_SHIFT 0x1.8p23F

#endif
