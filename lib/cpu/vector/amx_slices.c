#include "cpu/vector/amx_slices.h"

#include "cpu/vector/quantized_panel.h"

/* Fills a row of a tile for each slice, with pairs of these numbers. */
VECTOR_INLINE void slice(const int slices, vector first, vector second, amx_tile *to, int row)
{
    EACH(i, slices) {
#if defined(VECTOR_AVX512)
        to[i].rows[row] = (vector)_mm512_mask_blend_epi16(
            0xaaaaaaaa, (__m512i)((vector_words)first >> 16), (__m512i)second);
#else
        to[i].rows[row] =
            (vector)((vector_words)first >> 16 | (vector_words)second_of_pairs(second));
#endif
        first -= second_of_pairs(first);
        second -= second_of_pairs(second);
    }
}

/* Takes up to AMX_DEPTH numbers, and returns their sizes. */
VECTOR_INLINE vector slice_numbers(const int slices, const float *from, int64_t count, amx_tile *to,
                                   int row)
{
    vector low = vector_load(from, count);
    vector high = count > LANES ? vector_load(from + LANES, count - LANES) : vector_of(0);
    const vector sizes = greater_sizes(vector_abs(low), high);
    if (slices == 1) {
        low = vector_round_to_bfloat16(low);
        high = vector_round_to_bfloat16(high);
    }
    const vector_bits even = 2 * vector_lane_numbers();
    slice(slices, vector_shuffle(low, high, even), vector_shuffle(low, high, even + 1), to, row);
    return sizes;
}

VECTOR_INLINE vector copy_pairs(const float *from, int64_t count, amx_tile *to, int row)
{
    const vector pairs = to->rows[row] = vector_load(from, count);
    return greater_sizes(vector_abs(first_of_pairs(pairs)), second_of_pairs(pairs));
}

float amx_slice_rows(const amx_block *b)
{
    const cpu_product *p = b->job->product;
    const int64_t numbers = amx_run_numbers(p), run_steps = divide_up(numbers, AMX_DEPTH);
    const int slices = amx_slices_of(p).left;
    const bool has_pairs = p->format == PRODUCT_PAIRS;
    vector sizes = {0};
    amx_tile *to = b->left;
    for (int64_t row = b->part.first_row; row < b->part.end_row; row += AMX_ROWS) {
        const int64_t height = min_int(AMX_ROWS, b->part.end_row - row);
        int64_t starts[AMX_ROWS] = {0}, run_start = 0;
        locate(&p->row_starts, row, height, 0, starts);
        for (int64_t step = b->first_step; step < b->first_step + b->steps; step++, to += slices) {
            locate(&p->run_starts, step / run_steps, 1, 0, &run_start);
            const int64_t k = step % run_steps * AMX_DEPTH;
            const float *first = b->job->left + run_start + (has_pairs ? k / 2 : k);
            for (int r = 0; r < AMX_ROWS; r++) {
                const float *from = first + starts[r];
                const int64_t count = r < height ? numbers - k : 0;
                sizes = greater_sizes(sizes, has_pairs     ? copy_pairs(from, count / 2, to, r)
                                             : slices == 1 ? slice_numbers(1, from, count, to, r)
                                                           : slice_numbers(3, from, count, to, r));
            }
        }
    }
    return vector_greatest(sizes);
}

/* Number `k` of a step, for vector `v` of the panel. In PRODUCT_PAIRS, the word that has it. */
VECTOR_INLINE vector weights_of(const product_format format, const float *step, vector scales,
                                int k, int v)
{
    if (format == PRODUCT_FLOATS)
        return ((const vector *)step)[k * PANEL_VECTORS + v];
    if (format == PRODUCT_PAIRS)
        return ((const vector *)step)[k / 2 * PANEL_VECTORS + v];
    if (format == PRODUCT_HALVES)
        return vector_from_float16(((const vector_halves *)step)[k * PANEL_VECTORS + v]);
    const vector_words levels = block_levels(format, step, k % GROUP_WORDS, v);
    const uint32_t half_of_last_bit = 0x8000; /* so that the one slice is rounded */
    return (vector)((vector_words)dequantize(format, levels, k / GROUP_WORDS, scales) +
                    half_of_last_bit);
}

const float *amx_weights_at(const amx_block *b, int64_t step)
{
    const cpu_product *p = b->job->product;
    const float *panel = b->job->panels + b->part.first_column / PANEL_WIDTH * p->panel_stride;
    if (p->format >= PRODUCT_INT8)
        return panel + step * block_words(p, PANEL_WIDTH);
    const int64_t run_steps = divide_up(amx_run_numbers(p), AMX_DEPTH);
    const int64_t words = p->format == PRODUCT_FLOATS ? AMX_DEPTH : AMX_DEPTH / 2;
    return panel + (step / run_steps * p->run_length + step % run_steps * words) * PANEL_WIDTH;
}

/* The weights past the first `count` become zeros. */
VECTOR_INLINE void slice_vector(const product_format format, const int slices, const cpu_product *p,
                                const float *step, int64_t count, int v, amx_tile *to)
{
    const bool is_quantized = format >= PRODUCT_INT8; /* and so has those zeros already */
    const vector scales =
        is_quantized ? block_scales(format, p->has_float_scales, step, v) : vector_of(0);
    EACH(row, AMX_ROWS) {
        vector pair[2] = {0};
        EACH(i, 2) {
            if (is_quantized || LIKELY(2 * row + i < count))
                pair[i] = weights_of(format, step, scales, 2 * row + i, v);
        }
        if (format == PRODUCT_PAIRS)
            to->rows[row] = pair[0];
        else
            slice(slices, pair[0], pair[1], to, row);
    }
}

void amx_slice_weights(const amx_block *b)
{
    const cpu_product *p = b->job->product;
    const int64_t numbers = amx_run_numbers(p), run_steps = divide_up(numbers, AMX_DEPTH);
    for (int64_t i = 0; i < b->steps; i++) {
        const float *step = amx_weights_at(b, b->first_step + i);
        const int64_t count = numbers - (b->first_step + i) % run_steps * AMX_DEPTH;
        for (int v = 0; v < PANEL_VECTORS; v++) {
            amx_tile *to = b->right + (v * b->steps + i) * amx_slices_of(p).right;
            if (p->format == PRODUCT_FLOATS)
                slice_vector(PRODUCT_FLOATS, 3, p, step, count, v, to);
            else if (p->format == PRODUCT_HALVES)
                slice_vector(PRODUCT_HALVES, 2, p, step, count, v, to);
            else if (p->format == PRODUCT_INT8)
                slice_vector(PRODUCT_INT8, 1, p, step, count, v, to);
            else if (p->format == PRODUCT_INT4)
                slice_vector(PRODUCT_INT4, 1, p, step, count, v, to);
            else
                slice_vector(PRODUCT_PAIRS, 1, p, step, count, v, to);
        }
    }
}
