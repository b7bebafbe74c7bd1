#include "cpu/scores.h"
#include "cpu/vector/maths.h"

VECTOR_INLINE vector mask_at(const float *mask, int64_t stride, int64_t first, int64_t count)
{
    if (stride == 1)
        return vector_load(mask + first, count);
    vector gathered = {0};
    for (int64_t i = 0; i < count; i++)
        gathered[i] = mask[(first + i) * stride];
    return gathered;
}

/* Scales and masks a row in place, to the end of a vector. Returns its greatest number. */
VECTOR_INLINE float mask_row(float *scores, int64_t visible, float scale, const float *mask,
                             int64_t mask_stride)
{
    vector greatest = vector_of(-INFINITY);
    FOR_EACH_VECTOR(i, count, visible, {
        vector x = vector_load(scores + i, count) * scale;
        if (mask != NULL)
            x += mask_at(mask, mask_stride, i, count);
        x = vector_first(x, count, -INFINITY);
        vector_store(scores + i, x, LANES);
        greatest = vector_max(x, greatest);
    });
    return vector_greatest(greatest);
}

/* Each step of the series waits for the last, so several vectors go through it together. */
VECTOR_INLINE vector exponentiate(const int vectors, float *scores, float shift)
{
    /* At this floor the power of two is 0, as e^x is in float32. Above it, a factor of 2^24 keeps
     * the power normal; the division by the total takes that out again. */
    const float floor = -104.5F, bias = 127 + 24;
    const float terms[] = {1, 1, EXP_SERIES};
    vector r[4], sums[4], total = vector_of(-0.0F);
    vector_bits biased[4];
    EACH(v, vectors) {
        vector x = vector_max(vector_of(floor), vector_load(scores + v * LANES, LANES) - shift);
        r[v] = vector_reduce_exp(x, bias, &biased[v]);
        sums[v] = vector_of(terms[COUNT_OF(terms) - 1]);
    }
    EACH(i, (int)COUNT_OF(terms) - 1) {
        EACH(v, vectors)
            sums[v] = sums[v] * r[v] + terms[COUNT_OF(terms) - 2 - i];
    }
    EACH(v, vectors) {
        vector weights = sums[v] * vector_power_of_two(biased[v]);
        vector_store(scores + v * LANES, weights, LANES);
        total += weights;
    }
    return total;
}

static int64_t visible_in(const score_block *b, int64_t row)
{
    return min_int(b->first_visible + row, b->keys);
}

/* All rows go through one step before the next, so that none waits for its own greatest or sum. */
void VARIANT(weigh_scores)(const score_block *block)
{
    float greatest[BLOCK_QUERIES] = {0}, shares[BLOCK_QUERIES] = {0};
    const score_block b = *block;
    for (int64_t r = 0; r < b.rows; r++) {
        float *scores = b.scores + r * b.stride;
        const float *mask = b.mask != NULL ? b.mask + r * b.mask_strides.row : NULL;
        if (mask == NULL)
            greatest[r] = mask_row(scores, visible_in(&b, r), b.scale, NULL, 0);
        else if (b.mask_strides.column == 1)
            greatest[r] = mask_row(scores, visible_in(&b, r), b.scale, mask, 1);
        else
            greatest[r] = mask_row(scores, visible_in(&b, r), b.scale, mask, b.mask_strides.column);
    }
    for (int64_t r = 0; r < b.rows; r++) {
        float *scores = b.scores + r * b.stride;
        /* The weights of a blind row are then 0, and those of a row of NaNs stay NaN. */
        const bool gives_zeros = greatest[r] == -INFINITY && b.zeroes_blind_rows;
        const float shift = gives_zeros ? 0 : greatest[r];
        const int64_t visible = visible_in(&b, r);
        vector total = vector_of(gives_zeros ? 1 : 0);
        int64_t i = 0;
        for (; i + 3 * LANES < visible; i += 4 * LANES)
            total += exponentiate(4, scores + i, shift);
        for (; i < visible; i += LANES)
            total += exponentiate(1, scores + i, shift);
        for (; i < b.keys; i += LANES)
            vector_store(scores + i, vector_of(0), LANES);
        shares[r] = 1 / vector_sum(total);
    }
    for (int64_t r = 0; r < b.rows; r++) {
        float *scores = b.scores + r * b.stride;
        for (int64_t i = 0, visible = visible_in(&b, r); i < visible; i += LANES)
            vector_store(scores + i, vector_load(scores + i, LANES) * shares[r], LANES);
    }
}

int64_t VARIANT(count_open_keys)(const float *mask, int64_t keys, float lowest)
{
    int64_t end = keys;
    while (end >= LANES &&
           vector_nonzeros((vector) ~(vector_load(mask + end - LANES, LANES) <= lowest)) == 0)
        end -= LANES;
    while (end > 0 && mask[end - 1] <= lowest)
        end--;
    return end;
}
