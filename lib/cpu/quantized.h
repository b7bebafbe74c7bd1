/* The product with int8 or int4 weights.
 *
 * A panel is a block for each group of its depth: the integers, plus level_offset(),
 * and then a scale for each column. Byte i of a column's word j is number 8 i + j of the group. In
 * int4, word j + 4 lies in the upper halves of the bytes of word j.
 *
 * The left operand is rounded to int8 as it comes, with a scale for each group of each row. Where
 * it may not be, the weights are widened to floats instead, a few panels at a time. */
#ifndef CPU_QUANTIZED_H
#define CPU_QUANTIZED_H

#include "cpu/product.h"

enum {
    QUANTIZED_TILE_ROWS = 5,
    MOST_QUANTIZED_STRIPS = 64, /* of that many rows, in a block */
    GROUP_WORDS = QUANTIZED_GROUP / 4
};

/* One group of the rows of a tile. */
typedef struct {
    uint32_t words[QUANTIZED_TILE_ROWS][GROUP_WORDS];
    float scales[QUANTIZED_TILE_ROWS];
    float offsets[QUANTIZED_TILE_ROWS]; /* take away what level_offset() adds */
    int32_t place;                      /* of the weights' block in a panel, in words */
    int32_t remainder; /* the position of the group with what this one lost, or 0 */
} rounded_group;

static inline int64_t quantized_groups(const cpu_product *p)
{
    return divide_up(p->run_count * p->run_length, QUANTIZED_GROUP);
}

/* The words of integers that a block has for each column. */
static inline int level_words(product_format format)
{
    return format == PRODUCT_INT8 ? GROUP_WORDS : GROUP_WORDS / 2;
}

/* What makes the integers of a block unsigned. x86 multiplies unsigned bytes by signed ones, and
 * NEON signed by signed, so there int8 stays as it is. */
static inline int level_offset(product_format format)
{
    return format == PRODUCT_INT4 ? 8 : CPU_FIRST == CPU_NEON ? 0 : 128;
}

/* A word holds the bfloat16 scales of a column in an even vector, and of the one a vector later. */
static inline int64_t block_words(const cpu_product *p, int64_t panel_width)
{
    return level_words(p->format) * panel_width + panel_width / (p->has_float_scales ? 1 : 2);
}

/* As many rows as keep their groups in the second-level cache. */
static inline int64_t quantized_block_strips(const cpu_product *p)
{
    const int64_t most_groups = 768;
    return min_int(min_int(max_int(most_groups / quantized_groups(p), 4), MOST_QUANTIZED_STRIPS),
                   divide_up(p->rows, QUANTIZED_TILE_ROWS));
}

/* The panels that are widened together. */
static inline int64_t widened_panels(const cpu_product *p)
{
    const int64_t most_floats = p->rows > TILE_ROWS ? 32768 : 4096;
    return max_int(most_floats / (quantized_groups(p) * QUANTIZED_GROUP * product_panel_width()),
                   1);
}

/* Packs up to a panel of columns, each of which has whole groups with a scale for each. */
typedef void quantized_packer(const cpu_product *p, const int8_t *values, const float *scales,
                              int64_t columns, float *panel);
CPU_DECLARE(quantized_packer, pack_quantized);

/* One column as floats. */
typedef void quantized_reader(const cpu_product *p, const float *panels, int64_t column, float *to);
CPU_DECLARE(quantized_reader, read_quantized);

CPU_DECLARE(part_multiplier, multiply_rounded);
CPU_DECLARE(part_multiplier, multiply_widened);

/* Rounds some rows of the job's left operand, and returns the count of groups. There is space for
 * twice as many as a row has. */
typedef int64_t strip_rounder(const product_job *job, int64_t first_row, int64_t rows,
                              rounded_group *groups);
CPU_DECLARE(strip_rounder, round_strip);

#endif
