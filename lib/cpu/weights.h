/* The kinds of number in which weights are kept, and the ways between them and floats. */
#ifndef CPU_WEIGHTS_H
#define CPU_WEIGHTS_H

#include "cpu/variant.h"

typedef enum {
    CPU_FLOAT32,
    CPU_BFLOAT16,
    CPU_FLOAT16,
    CPU_INT8,
    CPU_INT4 /* until it is packed, each is an int8 from -8 to 7 */
} cpu_weight_type;

enum {
    QUANTIZED_GROUP = 32 /* numbers in a row that share a scale, in weights and in activations */
};

static inline bool cpu_is_quantized(cpu_weight_type type)
{
    return type >= CPU_INT8;
}

static inline size_t cpu_weight_size(cpu_weight_type type)
{
    return type == CPU_FLOAT32 ? sizeof(float) : cpu_is_quantized(type) ? 1 : 2;
}

/* Converts numbers that are `stride` apart. Integers are not scaled. */
void cpu_widen(cpu_weight_type type, const void *from, int64_t stride, float *to, int64_t count);

/* Rounds a row to CPU_INT8 or CPU_INT4, with a scale for each group, of which the last may be
 * short. Each scale is a bfloat16, and may be negative. That of a group with a NaN or an infinity
 * is NaN. */
void cpu_quantize(cpu_weight_type type, const float *from, int64_t count, int8_t *values,
                  float *scales);

bool cpu_are_bfloat16(const float *numbers, int64_t count);

/* ---- Between weights.c and its variants ---- */

typedef void widener(cpu_weight_type type, const void *from, float *to, int64_t count);
CPU_DECLARE(widener, widen_numbers);

typedef void quantizer(cpu_weight_type type, const float *from, int64_t count, int8_t *values,
                       float *scales);
CPU_DECLARE(quantizer, quantize_row);

#endif
