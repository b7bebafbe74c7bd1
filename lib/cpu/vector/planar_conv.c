#include "cpu/planar_conv.h"

#include "cpu/vector/vector.h"

void VARIANT(copy_planes)(const plane_copy *copy, const float *from, const float *shifts, float *to)
{
    const plane_copy c = *copy;
    const int64_t last = c.width - LANES;
    for (int64_t plane = 0; plane < c.planes; plane++) {
        const float shift = shifts != NULL ? shifts[plane] : 0;
        for (int64_t line = 0; line < c.lines; line++) {
            const float *in = from + plane * c.from_strides[0] + line * c.from_strides[1];
            float *out = to + plane * c.to_strides[0] + line * c.to_strides[1];
            if (last < 0) {
                vector_store(out, vector_load(in, c.width) + shift, c.width);
                continue;
            }
            for (int64_t i = 0; i < last; i += LANES)
                vector_store(out + i, vector_load(in + i, LANES) + shift, LANES);
            /* The last vector of a line overlaps the one before it. */
            vector_store(out + last, vector_load(in + last, LANES) + shift, LANES);
        }
    }
}
