/* A row of scores has space for whole vectors. */
#include "cpu/unpacked.h"
#include "cpu/vector/maths.h"

VECTOR_INLINE vector mask_at(const score_row *row, int64_t first, int64_t count)
{
    if (row->mask_stride == 1)
        return vector_load(row->mask + first, count);
    vector gathered = {0};
    for (int64_t i = 0; i < count; i++)
        gathered[i] = row->mask[(first + i) * row->mask_stride];
    return gathered;
}

void VARIANT(weigh_scores)(float *scores, const score_row *row)
{
    const score_row r = *row;
    vector greatest = vector_of(-INFINITY);
    FOR_EACH_VECTOR(i, count, r.visible, {
        vector x = vector_load(scores + i, count) * r.scale;
        if (r.mask != NULL)
            x += mask_at(&r, i, count);
        x = vector_first(x, count, -INFINITY);
        vector_store(scores + i, x, LANES);
        greatest = vector_max(x, greatest);
    });
    float shift = vector_greatest(greatest);
    /* The weights of a blind row are then 0, and those of a row of NaNs stay NaN. */
    bool gives_zeros = shift == -INFINITY && r.zeroes_blind_rows;
    shift = gives_zeros ? 0 : shift;
    vector total = vector_of(gives_zeros ? 1 : 0);
    int64_t end = 0;
    for (; end < r.visible; end += LANES) {
        vector weights = vector_exp_bounded(vector_load(scores + end, LANES) - shift);
        vector_store(scores + end, weights, LANES);
        total += weights;
    }
    float share = 1 / vector_sum(total);
    for (int64_t i = 0; i < end; i += LANES)
        vector_store(scores + i, vector_load(scores + i, LANES) * share, LANES);
    for (int64_t i = end; i < r.width; i += LANES)
        vector_store(scores + i, vector_of(0), LANES);
}
