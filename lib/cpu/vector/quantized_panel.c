/* Between quantized panels and other layouts. */
#include "cpu/vector/quantized_panel.h"

void VARIANT(pack_quantized)(const cpu_product *p, const int8_t *values, const float *scales,
                             int64_t columns, float *panel)
{
    const int64_t groups = quantized_groups(p), words = level_words(p->format);
    const int offset = level_offset(p->format);
    memset(panel, 0, (size_t)p->panel_stride * sizeof *panel);
    for (int64_t column = 0; column < columns; column++) {
        for (int64_t g = 0; g < groups; g++, values += QUANTIZED_GROUP) {
            uint32_t *to = (uint32_t *)panel + g * block_words(p, PANEL_WIDTH);
            uint32_t levels[GROUP_WORDS] = {0}, scale = 0;
            EACH(i, 4) {
                for (int j = 0; j < GROUP_WORDS; j++)
                    levels[j] |= (uint32_t)(uint8_t)(values[i * GROUP_WORDS + j] + offset) << 8 * i;
            }
            for (int64_t j = 0; j < words; j++)
                to[j * PANEL_WIDTH + column] =
                    words == GROUP_WORDS ? levels[j] : levels[j] | levels[j + words] << 4;
            to += words * PANEL_WIDTH;
            memcpy(&scale, scales++, sizeof scale);
            if (p->has_float_scales)
                to[column] = scale;
            else
                to[column / (2 * LANES) * LANES + column % LANES] |=
                    column / LANES % 2 == 0 ? scale >> 16 : scale;
        }
    }
}

void VARIANT(read_quantized)(const cpu_product *p, const float *panels, int64_t column, float *to)
{
    const int v = (int)(column % PANEL_WIDTH / LANES);
    const float *block = panels + column / PANEL_WIDTH * p->panel_stride;
    for (int64_t k = 0; k < p->run_length; k++) {
        const int place = (int)(k % QUANTIZED_GROUP);
        to[k] = dequantize(p->format, block_levels(p->format, block, place % GROUP_WORDS, v),
                           place / GROUP_WORDS,
                           block_scales(p->format, p->has_float_scales, block, v))[column % LANES];
        block += place == QUANTIZED_GROUP - 1 ? block_words(p, PANEL_WIDTH) : 0;
    }
}

VECTOR_INLINE void widen_panels(const product_format format, const cpu_product *p,
                                const float *block, int64_t panels, vector *to)
{
    const int64_t words = block_words(p, PANEL_WIDTH), ahead = 4 * words;
    const bool has_float_scales = p->has_float_scales;
    for (int64_t g = panels * quantized_groups(p); g > 0; g--, block += words) {
        prefetch(block + ahead, words * (int64_t)sizeof *block);
        EACH(v, PANEL_VECTORS) {
            const vector scales = block_scales(format, has_float_scales, block, v);
            EACH(j, GROUP_WORDS) {
                const vector_words levels = block_levels(format, block, j, v);
                EACH(i, 4)
                    to[(i * GROUP_WORDS + j) * PANEL_VECTORS + v] =
                        dequantize(format, levels, i, scales);
            }
        }
        to += QUANTIZED_GROUP * PANEL_VECTORS;
    }
}

/* The rows are taken in bands, so that they stay in a cache while the panels go by. */
void VARIANT(multiply_widened)(const product_job *job, product_part part)
{
    const cpu_product *p = job->product;
    cpu_product floats = *p;
    floats.format = PRODUCT_FLOATS;
    floats.panel_stride = quantized_groups(p) * QUANTIZED_GROUP * PANEL_WIDTH;
    const int64_t band = even_piece(part.end_row - part.first_row, 2 * BLOCK_ROWS);
    const int64_t width = widened_panels(p) * PANEL_WIDTH;
    for (int64_t row = part.first_row; row < part.end_row; row += band) {
        for (int64_t column = part.first_column; column < part.end_column; column += width) {
            const int64_t columns = min_int(width, part.end_column - column);
            const float *first = job->panels + column / PANEL_WIDTH * p->panel_stride;
            if (p->format == PRODUCT_INT8)
                widen_panels(PRODUCT_INT8, p, first, divide_up(columns, PANEL_WIDTH),
                             job->workspace);
            else
                widen_panels(PRODUCT_INT4, p, first, divide_up(columns, PANEL_WIDTH),
                             job->workspace);
            const product_job piece = {&floats,
                                       job->left,
                                       job->workspace,
                                       job->bias + column,
                                       job->residual != NULL ? job->residual + column : NULL,
                                       .out = job->out + column};
            const product_part band_part = {0, row, min_int(row + band, part.end_row), 0, columns};
            VARIANT(multiply_part)(&piece, band_part);
        }
    }
}
