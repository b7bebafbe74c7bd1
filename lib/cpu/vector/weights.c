#include "cpu/weights.h"

#include "cpu/vector/maths.h"
#include "cpu/vector/narrow.h"

typedef int8_t vector_octets __attribute__((vector_size(LANES), aligned(1), may_alias));

enum {
    GROUP_VECTORS = QUANTIZED_GROUP / LANES
};

VECTOR_INLINE vector widen(cpu_weight_type type, const void *from, int64_t first, int64_t count)
{
    if (cpu_is_quantized(type)) {
        vector_octets octets = {0};
        memcpy(&octets, (const int8_t *)from + first, (size_t)count);
        return __builtin_convertvector(__builtin_convertvector(octets, vector_bits), vector);
    }
    vector_halves halves = {0};
    memcpy(&halves, (const uint16_t *)from + first, (size_t)count * sizeof(uint16_t));
    return type == CPU_BFLOAT16 ? vector_from_bfloat16(halves) : vector_from_float16(halves);
}

void VARIANT(widen_numbers)(cpu_weight_type type, const void *from, float *to, int64_t count)
{
    if (type == CPU_FLOAT32)
        memcpy(to, from, (size_t)count * sizeof *to);
    else
        FOR_EACH_VECTOR(i, n, count, vector_store(to + i, widen(type, from, i, n), n));
}

VECTOR_INLINE vector to_levels(vector x, float inverse, float lowest)
{
    return vector_clamp(x * inverse, lowest, -lowest - 1) + ROUNDING_SHIFT - ROUNDING_SHIFT;
}

/* With so few levels it pays to clip the extreme number, or to leave room past it. So some steps
 * are tried, each with the scale that fits its levels best. `x` is scaled to have its extreme at
 * -1. */
static float search_four_bit_scale(const vector x[GROUP_VECTORS])
{
    static const float inverses[] = {7, 7.4F, 7.8F, 8.2F, 8.6F, 9};
    float best = 0, best_gain = 0;
    EACH(i, (int)COUNT_OF(inverses)) {
        vector products = {0}, squares = {0};
        EACH(v, GROUP_VECTORS) {
            const vector levels = to_levels(x[v], inverses[i], -8);
            products += levels * x[v];
            squares += levels * levels;
        }
        const float product = vector_sum(products), scale = product / vector_sum(squares);
        best = product * scale > best_gain ? scale : best;
        best_gain = product * scale > best_gain ? product * scale : best_gain;
    }
    return best;
}

/* The extreme number goes on the negative side, which has one more level. */
static float choose_scale(cpu_weight_type type, const vector x[GROUP_VECTORS])
{
    vector most = x[0], least = x[0], nan_if_not_finite = {0};
    EACH(v, GROUP_VECTORS) {
        most = vector_max(most, x[v]);
        least = vector_min(least, x[v]);
        nan_if_not_finite += 0 * x[v];
    }
    const float high = vector_greatest(most), low = -vector_greatest(-least);
    const float extreme = high > -low ? high : low, smallest = 0x1p-100F;
    if (isnan(vector_sum(nan_if_not_finite)))
        return NAN;
    if (fabsf(extreme) < smallest)
        return 0;
    /* Half a level is left for the rounding of the scale. */
    if (type == CPU_INT8)
        return -extreme / 127;
    vector scaled[GROUP_VECTORS];
    EACH(v, GROUP_VECTORS)
        scaled[v] = x[v] * (-1 / extreme);
    return -extreme * search_four_bit_scale(scaled);
}

void VARIANT(quantize_row)(cpu_weight_type type, const float *from, int64_t count, int8_t *values,
                           float *scales)
{
    for (int64_t first = 0; first < count; first += QUANTIZED_GROUP) {
        vector x[GROUP_VECTORS];
        EACH(v, GROUP_VECTORS) {
            const int64_t i = min_int(first + v * LANES, count);
            x[v] = vector_load(from + i, count - i);
        }
        const float scale = vector_round_to_bfloat16(vector_of(choose_scale(type, x)))[0];
        *scales++ = scale;
        vector_octets levels[GROUP_VECTORS] = {0};
        for (int v = 0; v < GROUP_VECTORS && fabsf(scale) > 0; v++) {
            const vector y = to_levels(x[v], 1 / scale, type == CPU_INT8 ? -128 : -8);
            levels[v] =
                __builtin_convertvector(__builtin_convertvector(y, vector_bits), vector_octets);
        }
        if (LIKELY(count - first >= QUANTIZED_GROUP))
            memcpy(values + first, levels, QUANTIZED_GROUP);
        else
            memcpy(values + first, levels, (size_t)(count - first));
    }
}
