/* Elements of any type go through here as floats, so nothing may do arithmetic on them. */
#include "cpu/streaming.h"
#include "cpu/vector/vector.h"

void VARIANT(copy_short_runs)(const copy_tile *t, const void *from, void *to)
{
    const copy_axis rows = t->rows, columns = t->columns;
    for (int64_t row = 0; row < rows.size; row++) {
        const float *in = (const float *)from + row * rows.from;
        float *out = (float *)to + row * rows.to;
        if (columns.from == 0) {
            int32_t bits;
            memcpy(&bits, in, sizeof bits);
            vector repeated = (vector)((vector_bits){0} | bits);
            FOR_EACH_VECTOR(i, count, columns.size, vector_store(out + i, repeated, count));
        } else {
            FOR_EACH_VECTOR(i, count, columns.size,
                            vector_store(out + i, vector_load(in + i, count), count));
        }
    }
}

VECTOR_INLINE void transpose_square(const float *from, int64_t from_stride, float *to,
                                    int64_t to_stride, int64_t rows, int64_t columns)
{
    vector square[LANES];
    EACH(i, LANES)
        square[i] = i < columns ? vector_load(from + i * from_stride, rows) : vector_of(0);
    vector_transpose(square);
    EACH(i, LANES) {
        if (i < rows)
            vector_store(to + i * to_stride, square[i], columns);
    }
}

/* Four floats from each of the places that are `stride` apart. */
VECTOR_INLINE vector load_quads(const float *from, int64_t stride)
{
#if defined(VECTOR_AVX512)
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu2_m128(from + stride, from)),
                              _mm256_loadu2_m128(from + 3 * stride, from + 2 * stride), 1);
#elif defined(VECTOR_AVX2)
    return _mm256_loadu2_m128(from + stride, from);
#else
    vector quads = {0};
    EACH(i, LANES / 4)
        memcpy((float *)&quads + 4 * i, from + i * stride, 4 * sizeof *from);
    return quads;
#endif
}

/* LANES columns of some rows, four rows at a time. The loads move the quads, which leaves only the
 * quick shuffles within each quad. Inlined, it would run out of registers for its addresses. */
__attribute__((noinline)) static void transpose_whole_squares(const float *from,
                                                              int64_t from_stride, float *to,
                                                              int64_t to_stride, int64_t rows)
{
    const vector_bits lane = vector_lane_numbers(), quad = lane & ~3;
    const vector_bits singles = quad + (lane & 3) / 2 + (lane & 1) * LANES;
    const vector_bits pairs = quad + (lane & 1) + (lane & 2) / 2 * LANES;
    for (int64_t row = 0; row < rows; row += 4) {
        vector lines[4];
        EACH(i, 4)
            lines[i] = load_quads(from + i * from_stride + row, 4 * from_stride);
        EACH(i, 4) {
            const vector upper = vector_shuffle(lines[0], lines[1], singles + (i & 2));
            const vector lower = vector_shuffle(lines[2], lines[3], singles + (i & 2));
            vector_store(to + (row + i) * to_stride,
                         vector_shuffle(upper, lower, pairs + 2 * (i & 1)), LANES);
        }
    }
}

static void transpose_floats(const copy_tile *t, const void *from, void *to)
{
    const copy_axis rows = t->rows, columns = t->columns;
    /* Rows at such a stride share a few sets of the cache, so only some may be half written. */
    const int64_t clashing_stride = 256;
    const int64_t band = rows.to % clashing_stride == 0 ? LANES : rows.size;
    for (int64_t first = 0; first < rows.size; first += band) {
        const int64_t count = min_int(band, rows.size - first);
        for (int64_t column = 0; column < columns.size; column += LANES) {
            const float *in = (const float *)from + first + column * columns.from;
            float *out = (float *)to + first * rows.to + column;
            int64_t row = column + LANES <= columns.size ? count - count % LANES : 0;
            transpose_whole_squares(in, columns.from, out, rows.to, row);
            for (; row < count; row += LANES)
                transpose_square(in + row, columns.from, out + row * rows.to, rows.to, count - row,
                                 columns.size - column);
        }
    }
}

enum {
    MOST_CHANNELS = 4
};

/* The lanes that `numbers`, a constant, picks from several vectors that are numbered in order. */
VECTOR_INLINE vector pick_lanes(const vector *from, const int vectors, const vector_bits numbers)
{
    vector picked = vector_shuffle(from[0], from[0], numbers % LANES);
    EACH(k, vectors - 1) {
        const vector_bits is_here = numbers / LANES == k + 1;
        picked = vector_shuffle(picked, from[k + 1],
                                (is_here & (numbers % LANES + LANES)) |
                                    (~is_here & vector_lane_numbers()));
    }
    return picked;
}

/* `count` pixels, from planes that are `stride` apart. */
VECTOR_INLINE void interleave(const int channels, const float *from, int64_t stride, float *to,
                              int64_t count)
{
    vector planes[MOST_CHANNELS];
    EACH(c, channels)
        planes[c] = vector_load(from + c * stride, count);
    EACH(k, channels) {
        const vector_bits place = vector_lane_numbers() + k * LANES;
        if (count * channels > k * LANES)
            vector_store(to + k * LANES,
                         pick_lanes(planes, channels, place % channels * LANES + place / channels),
                         count * channels - k * LANES);
    }
}

VECTOR_INLINE void separate(const int channels, const float *from, float *to, int64_t stride,
                            int64_t count)
{
    vector pixels[MOST_CHANNELS];
    EACH(k, channels)
        pixels[k] = count * channels > k * LANES
                        ? vector_load(from + k * LANES, count * channels - k * LANES)
                        : vector_of(0);
    EACH(c, channels)
        vector_store(to + c * stride,
                     pick_lanes(pixels, channels, vector_lane_numbers() * channels + c), count);
}

/* Between planes and pixels of a few channels, which would leave most of a square empty. */
VECTOR_INLINE void weave_channels(const int channels, const copy_tile *t, const float *from,
                                  float *to)
{
    const copy_axis rows = t->rows, columns = t->columns;
    if (columns.size == channels)
        FOR_EACH_VECTOR(i, count, rows.size,
                        interleave(channels, from + i, columns.from, to + i * channels, count));
    else
        FOR_EACH_VECTOR(i, count, columns.size,
                        separate(channels, from + i * channels, to + i, rows.to, count));
}

/* 0 unless one side has a run of pixels without gaps. */
static int64_t channels_of(const copy_tile *t)
{
    if (t->rows.size > MOST_CHANNELS)
        return t->rows.to == t->columns.size ? t->columns.size : 0;
    return t->columns.size > MOST_CHANNELS && t->columns.from == t->rows.size ? t->rows.size : 0;
}

void VARIANT(transpose_tile)(const copy_tile *t, const void *from, void *to)
{
    int64_t channels = channels_of(t);
    if (channels == 2)
        weave_channels(2, t, from, to);
    else if (channels == 3)
        weave_channels(3, t, from, to);
    else if (channels == 4)
        weave_channels(4, t, from, to);
    else
        transpose_floats(t, from, to);
}
