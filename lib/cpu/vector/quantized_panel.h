/* Reading a block of the panels that quantized.h describes. */
#ifndef CPU_VECTOR_QUANTIZED_PANEL_H
#define CPU_VECTOR_QUANTIZED_PANEL_H

#include "cpu/quantized.h"
#include "cpu/vector/narrow.h"
#include "cpu/vector/tile.h"

/* Word `j` of each column in vector `v`. */
VECTOR_INLINE vector_words block_levels(const product_format format, const float *block, int j,
                                        int v)
{
    const int words = level_words(format);
    const vector_words packed = ((const vector_words *)block)[j % words * PANEL_VECTORS + v];
    if (format == PRODUCT_INT8)
        return packed;
    return packed >> j / words * 4 & 0x0f0f0f0f;
}

VECTOR_INLINE vector block_scales(const product_format format, bool has_float_scales,
                                  const float *block, int v)
{
    const vector *scales = (const vector *)block + level_words(format) * PANEL_VECTORS;
    if (has_float_scales)
        return scales[v];
    return v % 2 == 0 ? first_of_pairs(scales[v / 2]) : second_of_pairs(scales[v / 2]);
}

/* The weights in byte `i` of some words. */
VECTOR_INLINE vector dequantize(const product_format format, vector_words levels, int i,
                                vector scales)
{
    const int offset = level_offset(format);
    vector_bits number = (vector_bits)(levels >> 8 * i & 0xff) - offset;
    if (offset == 0)
        number = (vector_bits)(levels << 8 * (3 - i)) >> 24;
    return __builtin_convertvector(number, vector) * scales;
}

#endif
