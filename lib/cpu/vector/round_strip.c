/* Rounding activations to int8.
 *
 * AVX2 adds the products of two neighbouring bytes in 16 bits. So a group's scale keeps the sum of
 * such neighbours, as well as each of them, within 127, and no weights can saturate it.
 *
 * A transformer has a few channels far larger than the rest, whose groups would give most of the
 * error. Such a group comes a second time, with what the first rounding lost. */
#include "cpu/quantized.h"
#include "cpu/vector/maths.h"
#include "cpu/vector/narrow.h"

enum {
    USED_LANES = LANES < GROUP_WORDS ? LANES : GROUP_WORDS,
    PARTS = GROUP_WORDS / USED_LANES,
    OUTLYING = 6 /* times the mean square of the row's scales */
};

/* The numbers that become each byte of the words. */
typedef struct {
    vector bytes[PARTS][4];
} group_numbers;

VECTOR_INLINE group_numbers load_group(const float *from, int64_t count)
{
    float padded[QUANTIZED_GROUP];
    if (!LIKELY(count >= QUANTIZED_GROUP)) {
        memset(padded, 0, sizeof padded);
        from = memcpy(padded, from, (size_t)count * sizeof *from);
    }
    group_numbers x;
    EACH(part, PARTS) {
        EACH(i, 4)
            x.bytes[part][i] = vector_load(from + i * GROUP_WORDS + part * USED_LANES, USED_LANES);
    }
    return x;
}

VECTOR_INLINE float scale_of(group_numbers x)
{
    vector most = vector_of(0x1p-110F); /* so that its inverse is finite */
    EACH(part, PARTS) {
        EACH(pair, 2) {
            const vector a = x.bytes[part][2 * pair], b = x.bytes[part][2 * pair + 1];
            most = vector_max(
                most, vector_max(vector_max(vector_abs(a), vector_abs(b)), vector_abs(a + b)));
        }
    }
    return vector_greatest(most) * (1.0F / 127);
}

/* Returns what the rounding lost. A NaN or an infinity makes the offset NaN, and so every sum. */
VECTOR_INLINE group_numbers round_group(group_numbers x, float scale, float weight_offset,
                                        rounded_group *to, int64_t row)
{
    const float inverse = 1 / scale;
    vector total = {0};
    EACH(part, PARTS) {
        vector_words words = {0};
        EACH(i, 4) {
            const vector shifted = x.bytes[part][i] * inverse + ROUNDING_SHIFT;
            const vector levels = shifted - ROUNDING_SHIFT;
            words |= ((vector_words)shifted & 0xff) << 8 * i;
            total += levels;
            x.bytes[part][i] -= levels * scale;
        }
        memcpy(&to->words[row][part * USED_LANES], &words, USED_LANES * sizeof(uint32_t));
    }
    to->scales[row] = scale;
    to->offsets[row] = -weight_offset * vector_sum(total);
    return x;
}

/* Goes over the groups of a row. Only a lone run may end in part of one. */
#define FOR_EACH_GROUP(g, x, p, row, groups, ...)                                 \
    for (int64_t run = 0, start = 0, position = 0; run < (p)->run_count; run++) { \
        locate(&(p)->run_starts, run, 1, 0, &start);                              \
        for (int64_t k = 0; k < (p)->run_length; k += QUANTIZED_GROUP) {          \
            rounded_group *g = &(groups)[position++];                             \
            group_numbers x = load_group((row) + start + k, (p)->run_length - k); \
            __VA_ARGS__                                                           \
        }                                                                         \
    }

/* Returns the count of groups, with any remainders that it adds. */
static int64_t round_row(const cpu_product *restrict p, const float *from, int64_t row,
                         rounded_group *restrict groups, int64_t count)
{
    float squares = 0;
    FOR_EACH_GROUP(g, x, p, from, groups, {
        g->scales[row] = scale_of(x);
        squares += g->scales[row] * g->scales[row];
    })
    const float outlying = sqrtf(OUTLYING * squares / (float)quantized_groups(p));
    const float weight_offset = (float)level_offset(p->format);
    FOR_EACH_GROUP(g, x, p, from, groups, {
        if (LIKELY(!(g->scales[row] > outlying && outlying > 0))) {
            round_group(x, g->scales[row], weight_offset, g, row);
            continue;
        }
        if (g->remainder == 0) {
            g->remainder = (int32_t)count++;
            groups[g->remainder] = (rounded_group){.place = g->place};
        }
        x = round_group(x, g->scales[row], weight_offset, g, row);
        round_group(x, scale_of(x), weight_offset, &groups[g->remainder], row);
    })
    return count;
}

int64_t VARIANT(round_strip)(const product_job *job, int64_t first_row, int64_t rows,
                             rounded_group *groups)
{
    const cpu_product *p = job->product;
    const int64_t block = block_words(p, product_panel_width());
    int64_t count = quantized_groups(p), starts[QUANTIZED_TILE_ROWS];
    for (int64_t g = 0; g < count; g++) {
        groups[g].place = (int32_t)(g * block);
        groups[g].remainder = 0;
    }
    locate(&p->row_starts, first_row, rows, 0, starts);
    for (int64_t row = 0; row < rows; row++)
        count = round_row(p, job->left + starts[row], row, groups, count);
    return count;
}
