#include "cpu/fast_product.h"

enum {
    /* Below these, staging a row or starting a tile costs what the method saves. */
    FEWEST_ROWS = 16,
    FEWEST_WIDE_ROWS = 40, /* with AVX-512, fewer wait for the weights to come from memory */
    FEWEST_COLUMNS = 96,
    LEAST_DEPTH = 96,
    WIDEST_GROUP = 32 /* of numbers that a tile takes together */
};

bool fast_product_suits(const cpu_product *p)
{
    return cpu_has_spare_adders && p->format == PRODUCT_FLOATS && p->groups == 1 &&
           p->columns >= FEWEST_COLUMNS && p->run_count * p->run_length >= LEAST_DEPTH &&
           (p->run_count == 1 || p->run_length % WIDEST_GROUP == 0);
}

int64_t fast_product_strips(const cpu_product *p)
{
    const int64_t fewest = cpu_chosen >= CPU_AVX512 ? FEWEST_WIDE_ROWS : FEWEST_ROWS;
    return p->rows >= fewest ? divide_up(min_int(p->rows, BLOCK_ROWS), FAST_TILE_ROWS) : 0;
}

int64_t fast_product_survey_floats(const cpu_product *p)
{
    int64_t blocks = 0;
    FOR_EACH_DEPTH_BLOCK(d, p, BLOCK_DEPTH)
        blocks++;
    return blocks * survey_stride(p);
}

void fast_product_survey(const cpu_product *p, const float *panels, float *survey)
{
    memset(survey, 0, (size_t)fast_product_survey_floats(p) * sizeof *survey);
    FOR_EACH_DEPTH_BLOCK(d, p, BLOCK_DEPTH) {
        const float *first = panels + (d.run * p->run_length + d.word) * product_panel_width();
        CPU_PICK(survey_block)(p, first, d.run_count * d.run_length, survey);
        survey += survey_stride(p);
    }
}
