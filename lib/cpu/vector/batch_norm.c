#include "cpu/batch_norm.h"

#include "cpu/vector/maths.h"

enum {
    CHAINS = 2,               /* sums in flight, which hide an addition's latency */
    RUN = 64 * CHAINS * LANES /* elements that are summed as floats; runs are summed as doubles */
};

/* The sums of y, and of y (x - center). */
typedef struct {
    double plain, products;
} totals;

/* Without `y`, x - center stands in for it. */
VECTOR_INLINE void add_terms(const float *x, const float *y, float center, int64_t i, int64_t count,
                             vector *plain, vector *products)
{
    const vector offset = vector_first(vector_load(x + i, count) - center, count, 0);
    const vector term = y != NULL ? vector_load(y + i, count) : offset;
    *plain += term;
    *products += term * offset;
}

VECTOR_INLINE totals sum_channel(const cpu_batch_norm *n, int64_t channel, const float *y,
                                 float center)
{
    totals all = {0};
    for (int64_t example = 0; example < n->batch; example++) {
        int64_t i = (example * n->channels + channel) * n->area;
        for (const int64_t stop = i + n->area; i < stop;) {
            const int64_t end = min_int(i + RUN, stop);
            vector plain[CHAINS] = {0}, products[CHAINS] = {0};
            for (; i + CHAINS * LANES <= end; i += CHAINS * LANES) {
                EACH(k, CHAINS)
                    add_terms(n->in, y, center, i + k * LANES, LANES, &plain[k], &products[k]);
            }
            for (; i < end; i += LANES)
                add_terms(n->in, y, center, i, end - i, &plain[0], &products[0]);
            all.plain += vector_sum(plain[0] + plain[1]);
            all.products += vector_sum(products[0] + products[1]);
        }
    }
    return all;
}

static float scale_of(const cpu_batch_norm *n, int64_t channel)
{
    return n->statistics[channel].inverse_deviation * (n->weight != NULL ? n->weight[channel] : 1);
}

bool VARIANT(normalize_channel)(const cpu_batch_norm *norm, int64_t channel, float *out)
{
    const cpu_batch_norm n = *norm;
    const double size = (double)(n.batch * n.area);
    const float near = (float)(sum_channel(&n, channel, NULL, 0).plain / size);
    const totals about = sum_channel(&n, channel, NULL, near);
    const double error = about.plain / size;
    double variance = about.products / size - error * error;
    variance = variance < 0 ? 0 : variance;
    const float mean = (float)(near + error);
    n.statistics[channel] =
        (cpu_channel_statistics){mean, (float)(1 / sqrt(variance + n.epsilon)), (float)variance};

    const float scale = scale_of(&n, channel), shift = n.bias != NULL ? n.bias[channel] : 0;
    for (int64_t example = 0; example < n.batch; example++) {
        const int64_t start = (example * n.channels + channel) * n.area;
        FOR_EACH_VECTOR(i, count, n.area, {
            const vector offset = vector_load(n.in + start + i, count) - mean;
            vector_store(out + start + i, offset * scale + shift, count);
        });
    }
    return isfinite(variance * scale);
}

bool VARIANT(backward_channel)(const cpu_batch_norm *norm, int64_t channel,
                               const cpu_batch_norm_grads *grads)
{
    const cpu_batch_norm n = *norm;
    const cpu_batch_norm_grads g = *grads;
    const double size = (double)(n.batch * n.area);
    const float mean = n.statistics[channel].mean;
    const float inverse = n.statistics[channel].inverse_deviation;
    const totals sums = sum_channel(&n, channel, g.out, mean);
    if (g.bias != NULL)
        g.bias[channel] = (float)sums.plain;
    if (g.weight != NULL)
        g.weight[channel] = (float)(sums.products * inverse);

    const float scale = scale_of(&n, channel);
    const float through_mean = (float)(sums.plain / size);
    const float through_variance = (float)(sums.products / size * inverse * inverse);
    for (int64_t example = 0; g.in != NULL && example < n.batch; example++) {
        const int64_t start = (example * n.channels + channel) * n.area;
        FOR_EACH_VECTOR(i, count, n.area, {
            const vector offset = vector_load(n.in + start + i, count) - mean;
            const vector direct = vector_load(g.out + start + i, count) - through_mean;
            vector_store(g.in + start + i, (direct - offset * through_variance) * scale, count);
        });
    }
    return isfinite(sums.plain + sums.products);
}
