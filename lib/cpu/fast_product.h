/* Winograd's inner product, for CPUs whose adders work beside their multipliers.
 *
 * a0 b0 + a1 b1 is (a0 + b1)(a1 + b0) - a0 a1 - b0 b1. The last two terms belong to one row or one
 * column, so they are summed once, and a multiplication is traded for two additions. Half of a
 * tile's work is done so, which keeps both kinds of unit busy. The panels are the usual ones.
 *
 * Its rounding errors follow the size of the whole row and column, not of each product. So each row
 * is scaled to the size of the weights, and the method is used only where most numbers of both are
 * near that size. All else, with any NaN or infinity, takes the usual tile. */
#ifndef CPU_FAST_PRODUCT_H
#define CPU_FAST_PRODUCT_H

#include "cpu/product.h"

enum {
    FAST_TILE_ROWS = 5
};

/* The rows of one tile, scaled, with a few numbers of each row in turn. */
typedef struct {
    float corrections[FAST_TILE_ROWS][2]; /* for the even vectors of a panel, and the odd ones */
    float unscales[FAST_TILE_ROWS];
    bool is_fit;
    _Alignas(CACHE_LINE) float numbers[FAST_TILE_ROWS * BLOCK_DEPTH];
} staged_strip;

/* Whether the weights are of a shape that gains on this CPU, given enough rows. */
bool fast_product_suits(const cpu_product *p);

/* The strips that each worker needs. 0 if there are too few rows to gain. */
int64_t fast_product_strips(const cpu_product *p);

/* A survey has, for each block of the depth, a correction for each padded column, and then the size
 * of the weights. The corrections of an unfit panel are NaN. */
static inline int64_t survey_stride(const cpu_product *p)
{
    return product_padded(p->columns) + CACHE_LINE / (int64_t)sizeof(float);
}

int64_t fast_product_survey_floats(const cpu_product *p);
void fast_product_survey(const cpu_product *p, const float *panels, float *survey);

/* Surveys `depth` rows of each panel. */
typedef void block_surveyor(const cpu_product *p, const float *panels, int64_t depth,
                            float *survey);
CPU_DECLARE(block_surveyor, survey_block);

#endif
