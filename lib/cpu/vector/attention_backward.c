#include "cpu/attention_backward.h"

#include "cpu/vector/maths.h"
#include "cpu/vector/tile.h"

/* One vector of queries, down the rows of a panel. */
static void backward_column(score_panel p, vector *scores, vector *grads)
{
    const int64_t end = p.keys * PANEL_VECTORS;
    vector greatest = vector_of(-INFINITY);
    for (int64_t key = 0; key < p.keys; key++) {
        vector x = scores[key * PANEL_VECTORS] * p.scale;
        if (key > p.last_visible)
            x = vector_choose(vector_lane_numbers() >= (int32_t)(key - p.last_visible), x,
                              vector_of(-INFINITY));
        scores[key * PANEL_VECTORS] = x;
        greatest = vector_max(x, greatest);
    }
    vector total = {0}, mean = {0};
    for (int64_t i = 0; i < end; i += PANEL_VECTORS) {
        const vector weight = scores[i] = vector_exp_bounded(scores[i] - greatest);
        total += weight;
        mean += weight * grads[i];
    }
    const vector share = 1 / total;
    mean *= share;
    for (int64_t i = 0; i < end; i += PANEL_VECTORS) {
        const vector weight = scores[i] *= share;
        grads[i] = weight * (grads[i] - mean) * p.scale;
    }
}

void VARIANT(backward_scores)(const score_panel *panel, float *scores, float *grads)
{
    score_panel p = *panel;
    for (int64_t i = 0; i < p.queries; i += LANES, p.last_visible += LANES)
        backward_column(p, (vector *)(scores + i), (vector *)(grads + i));
}
