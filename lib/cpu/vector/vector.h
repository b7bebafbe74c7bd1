/* As many floats as one register holds.
 *
 * Each instruction named here has a twin in plain C, so any width compiles for any CPU. */
#ifndef CPU_VECTOR_VECTOR_H
#define CPU_VECTOR_VECTOR_H

#include "cpu/variant.h"

#ifndef LANES
#define LANES 4
#endif

#if LANES == 16 && defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_AVX512
#define VECTOR_INTRINSIC(name) _mm512_##name
#elif LANES == 8 && defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_AVX2
#define VECTOR_INTRINSIC(name) _mm256_##name
#elif LANES == 4 && defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_INTRINSIC(name) _mm_##name
#elif LANES == 4 && defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_NEON
#endif

#define VECTOR_INLINE __attribute__((always_inline)) static inline
/* A loop that is unrolled, for a constant count of 16 at most. */
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

/* Runs `statement` for each `count` floats at `i`. It is compiled twice: whole, and for the rest.
 */
#define FOR_EACH_VECTOR(i, count, total, statement) \
    do {                                            \
        int64_t i = 0, count = LANES;               \
        for (; i + LANES <= (total); i += LANES)    \
            statement;                              \
        count = (total)-i;                          \
        if (count > 0 && count < LANES)             \
            statement;                              \
    } while (0)

/* Either type may point at any float. A comparison gives `vector_bits` of 0 or -1. */
typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t vector_bits __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

VECTOR_INLINE vector vector_of(float x)
{
    return x - (vector){0}; /* subtracting keeps the sign of -0 */
}

/* 0, 1, 2 and so on. */
VECTOR_INLINE vector_bits vector_lane_numbers(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return *(const vector_bits *)numbers;
}

/* The first `count` floats, and then zeros. `count` is not negative, and may be above LANES. */
VECTOR_INLINE vector vector_load(const float *from, int64_t count)
{
    if (LIKELY(count >= LANES))
        return *(const vector *)from;
#if defined(VECTOR_AVX512)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#elif defined(VECTOR_AVX2)
    return _mm256_maskload_ps(from, (__m256i)(vector_lane_numbers() < (int32_t)count));
#elif defined(VECTOR_NEON)
    /* A call of memcpy would make the caller save its vectors in memory. */
    return (vector){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#else
    float lanes[LANES] = {0};
    memcpy(lanes, from, (size_t)count * sizeof *from);
    return *(vector *)lanes;
#endif
}

VECTOR_INLINE void vector_store(float *to, vector v, int64_t count)
{
    if (LIKELY(count >= LANES)) {
        *(vector *)to = v;
        return;
    }
#if defined(VECTOR_AVX512)
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
#elif defined(VECTOR_AVX2)
    /* AVX2's own masked store is very slow on AMD. */
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), (__m128i)rest);
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        to[count - 1] = rest[0];
#elif defined(VECTOR_NEON)
    if (count & 2)
        vst1_f32(to, vget_low_f32(v));
    if (count & 1)
        to[count - 1] = count & 2 ? v[2] : v[0];
#else
    vector copy = v;
    memcpy(to, &copy, (size_t)count * sizeof *to);
#endif
}

VECTOR_INLINE vector vector_choose(vector_bits condition, vector if_true, vector if_false)
{
    return (vector)((condition & (vector_bits)if_true) | (~condition & (vector_bits)if_false));
}

/* The first `count` lanes, and then `filler`. `count` may be above LANES. */
VECTOR_INLINE vector vector_first(vector v, int64_t count, float filler)
{
    if (LIKELY(count >= LANES))
        return v;
    return vector_choose(vector_lane_numbers() < (int32_t)count, v, vector_of(filler));
}

/* A bit for each lane that is not 0. */
VECTOR_INLINE uint64_t vector_nonzeros(vector v)
{
#if defined(VECTOR_AVX512)
    return _mm512_cmpneq_ps_mask(v, vector_of(0));
#elif defined(VECTOR_INTRINSIC)
    return (uint64_t)VECTOR_INTRINSIC(movemask_ps)((vector)(v != 0));
#elif defined(VECTOR_NEON)
    return (uint64_t)vaddvq_s32((v != 0) & (1 << vector_lane_numbers()));
#else
    uint64_t bits = 0;
    EACH(i, LANES)
        bits |= (uint64_t)(v[i] != 0) << i;
    return bits;
#endif
}

/* vector_max and vector_min give `b` if either is NaN, so vector_max(limit, x) keeps a NaN in x.
 * NEON's own instructions treat both operands alike, and so will not do. */
VECTOR_INLINE vector vector_max(vector a, vector b)
{
#if defined(VECTOR_INTRINSIC)
    return VECTOR_INTRINSIC(max_ps)(a, b);
#else
    return vector_choose(a > b, a, b);
#endif
}

VECTOR_INLINE vector vector_min(vector a, vector b)
{
#if defined(VECTOR_INTRINSIC)
    return VECTOR_INTRINSIC(min_ps)(a, b);
#else
    return vector_choose(a < b, a, b);
#endif
}

VECTOR_INLINE vector vector_sqrt(vector v)
{
#if defined(VECTOR_INTRINSIC)
    return VECTOR_INTRINSIC(sqrt_ps)(v);
#elif defined(VECTOR_NEON)
    return vsqrtq_f32(v);
#else
    for (int i = 0; i < LANES; i++)
        v[i] = __builtin_sqrtf(v[i]);
    return v;
#endif
}

/* The lanes that `numbers`, a constant, picks. Those of `b` are numbered after those of `a`. */
VECTOR_INLINE vector vector_shuffle(vector a, vector b, const vector_bits numbers)
{
#if defined(__clang__)
    vector picked = a;
    EACH(i, LANES)
        picked[i] = numbers[i] < LANES ? a[numbers[i] % LANES] : b[numbers[i] % LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, numbers);
#endif
}

/* Lane i of the result is lane i ^ distance, for a constant power of two below LANES. */
VECTOR_INLINE vector vector_swap(vector v, const int distance)
{
    return vector_shuffle(v, v, vector_lane_numbers() ^ distance);
}

VECTOR_INLINE void vector_transpose(vector rows[LANES])
{
    EACH(stage, __builtin_ctz(LANES)) {
        const int distance = 1 << stage;
        const vector_bits lane = vector_lane_numbers();
        const vector_bits first = lane + (((lane & distance) != 0) & (LANES - distance));
        EACH(i, LANES) {
            if ((i & distance) != 0)
                continue;
            vector upper = rows[i];
            rows[i] = vector_shuffle(upper, rows[i + distance], first);
            rows[i + distance] = vector_shuffle(upper, rows[i + distance], first + distance);
        }
    }
}

VECTOR_INLINE float vector_sum(vector v)
{
    EACH(i, __builtin_ctz(LANES))
        v += vector_swap(v, LANES / 2 >> i);
    return v[0];
}

/* The largest lane. It may miss a NaN. */
VECTOR_INLINE float vector_greatest(vector v)
{
    EACH(i, __builtin_ctz(LANES))
        v = vector_max(v, vector_swap(v, LANES / 2 >> i));
    return v[0];
}

#endif
