#include "cpu/weights.h"

void cpu_widen(cpu_weight_type type, const void *from, int64_t stride, float *to, int64_t count)
{
    enum {
        PIECE = 64
    };
    if (stride == 1) {
        CPU_PICK(widen_numbers)(type, from, to, count);
        return;
    }
    if (type == CPU_FLOAT32) {
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const float *)from)[i * stride];
        return;
    }
    union {
        uint16_t halves[PIECE];
        int8_t integers[PIECE];
    } piece;
    for (int64_t first = 0; first < count; first += PIECE) {
        const int64_t length = min_int(PIECE, count - first);
        for (int64_t i = 0, k = first * stride; i < length; i++, k += stride) {
            if (cpu_is_quantized(type))
                piece.integers[i] = ((const int8_t *)from)[k];
            else
                piece.halves[i] = ((const uint16_t *)from)[k];
        }
        CPU_PICK(widen_numbers)(type, &piece, to + first, length);
    }
}

void cpu_quantize(cpu_weight_type type, const float *from, int64_t count, int8_t *values,
                  float *scales)
{
    CPU_PICK(quantize_row)(type, from, count, values, scales);
}

bool cpu_are_bfloat16(const float *numbers, int64_t count)
{
    uint32_t all = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &numbers[i], sizeof bits);
        all |= bits;
    }
    return (all & UINT16_MAX) == 0;
}
