#include "cpu/halves.h"

#include "cpu/vector/narrow.h"

VECTOR_INLINE vector_words float16_bits(vector x)
{
#if defined(VECTOR_NEON)
    return __builtin_convertvector((vector_halves)vcvt_f16_f32(x), vector_words);
#else
    const uint32_t smallest_normal = 0x38800000, too_large = 0x47800000, infinity = 0x7f800000;
    const vector_words size = (vector_words)x & INT32_MAX;
    const vector_words normal = (size - ((127 - 15) << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    /* The floats above a half are as far apart as the subnormal float16s, so the sum rounds. */
    const vector_words subnormal = (vector_words)((vector)size + 0.5F) & UINT16_MAX;
    const vector_words not_finite = 0x7c00 | ((vector_words)(size > infinity) & 0x200);
    const vector finite = vector_choose(size < smallest_normal, (vector)subnormal, (vector)normal);
    return (vector_words)vector_choose(size < too_large, finite, (vector)not_finite) |
           ((vector_words)x ^ size) >> 16;
#endif
}

VECTOR_INLINE void round_vector(cpu_weight_type type, const float *from, uint16_t *to,
                                int64_t count)
{
    const vector x = vector_load(from, count);
    const vector_words bits =
        type == CPU_FLOAT16 ? float16_bits(x) : (vector_words)vector_round_to_bfloat16(x) >> 16;
    const vector_halves halves = __builtin_convertvector(bits, vector_halves);
    memcpy(to, &halves, (size_t)count * sizeof *to);
}

void VARIANT(round_to_halves)(cpu_weight_type type, const float *from, uint16_t *to, int64_t count)
{
    FOR_EACH_VECTOR(i, n, count, round_vector(type, from + i, to + i, n));
}
