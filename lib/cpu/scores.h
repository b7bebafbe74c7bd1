/* Between attention.c and its variants. */
#ifndef CPU_SCORES_H
#define CPU_SCORES_H

#include "cpu/matmul.h"
#include "cpu/variant.h"

/* The scores of some queries. Each row has space for whole vectors. */
typedef struct {
    float *scores;
    int64_t rows, keys, stride;
    int64_t first_visible; /* the keys that the first row sees; each later row sees one more */
    float scale;
    const float *mask; /* may be NULL */
    cpu_strides mask_strides;
    bool zeroes_blind_rows;
} score_block;

/* Turns the scores into weights, in place. A row's weights times its share add up to 1. */
typedef void score_weigher(const score_block *block, float *shares);
CPU_DECLARE(score_weigher, weigh_scores);

typedef void row_scaler(float *data, int64_t rows, int64_t width, int64_t stride,
                        const float *factors);
CPU_DECLARE(row_scaler, scale_rows);

/* The keys up to the last one that a row of a mask lets through. A number of `lowest` or less hides
 * a key. */
typedef int64_t key_counter(const float *mask, int64_t keys, float lowest);
CPU_DECLARE(key_counter, count_open_keys);

#endif
