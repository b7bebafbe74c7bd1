/* What the tiles need of NEON: products with one lane of a register, and products of bytes. */
#ifndef CPU_VECTOR_NEON_H
#define CPU_VECTOR_NEON_H

#include "cpu/vector/narrow.h"

#if defined(VECTOR_NEON)

/* Runs an instruction whose text ends before its lane's number. A tile takes nearly all registers,
 * and `volatile` keeps the compiler from moving loads so early that sums are spilled. */
#define IN_LANE(number, text, sum, a, b) \
    __asm__ volatile(text "[" #number "]" : "+w"(sum) : "w"(a), "w"(b))
#define BY_LANE(lane, ...)           \
    do {                             \
        if ((lane) == 0)             \
            IN_LANE(0, __VA_ARGS__); \
        else if ((lane) == 1)        \
            IN_LANE(1, __VA_ARGS__); \
        else if ((lane) == 2)        \
            IN_LANE(2, __VA_ARGS__); \
        else                         \
            IN_LANE(3, __VA_ARGS__); \
    } while (0)

/* sum + weights * numbers[lane] */
VECTOR_INLINE vector neon_add_product(vector sum, vector weights, vector numbers, const int lane)
{
    BY_LANE(lane, "fmla %0.4s, %1.4s, %2.s", sum, weights, numbers);
    return sum;
}

/* Multiplies signed bytes, and adds each two neighbours. No number is -128, so the sums fit. */
VECTOR_INLINE int16x8_t neon_multiply_bytes(vector_words weights, vector_words numbers)
{
    const int8x16_t w = (int8x16_t)weights, x = (int8x16_t)numbers;
    return vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(x)), vmull_high_s8(w, x));
}

/* The intrinsic would make the whole file need a CPU with sdot. This tells only the assembler.
 * ARMv8.4 includes sdot, and Clang 14 ignores an architecture that is named with no extension. */
#if defined(__ARM_FEATURE_DOTPROD)
#define ALLOW_SDOT ""
#else
#define ALLOW_SDOT ".arch armv8.4-a+simd\n"
#endif

/* Adds the dot product of the signed bytes in each word of `weights` and in numbers[lane]. */
VECTOR_INLINE vector_bits neon_add_dots(vector_bits sum, vector_words weights, vector_words numbers,
                                        const int lane)
{
    BY_LANE(lane, ALLOW_SDOT "sdot %0.4s, %1.16b, %2.4b", sum, weights, numbers);
    return sum;
}

#endif

#endif
