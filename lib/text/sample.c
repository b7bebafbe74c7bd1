/* Drawing a token from logits. It has a generator of its own, so both libraries draw alike. */
#include <math.h>

#include <torchc/tokenizer.h>

#include "scope/text.h"
#include "tensor/tensor.h"

typedef struct {
    float logit;
    uint32_t id;
    double weight; /* its probability, over that of the likeliest */
} candidate;

static int by_rank(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    if (a->logit != b->logit)
        return a->logit > b->logit ? -1 : 1;
    return a->id < b->id ? -1 : 1;
}

/* SplitMix64, as a number from 0 up to 1. */
static double draw_uniform(uint64_t *seed)
{
    uint64_t bits = *seed += GOLDEN_RATIO;
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/* The last row as float32, or NULL after failing. */
static const float *read_row(tch_scope *s, tch_tensor *logits, size_t *count)
{
    bridge_tensor_info info;
    if (!tensor_describe(s, logits, "logits", &info) ||
        !scope_require(s, dtype_family_of(info.dtype) == DTYPE_REAL, TCH_ERR_TYPE,
                       "logits must be floating-point, not %s", tch_dtype_name(info.dtype)))
        return NULL;
    size_t rank = info.shape.count, total = (size_t)info.numel;
    *count = rank > 0 ? (size_t)info.shape.data[rank - 1] : 0;
    size_t positions = rank > 1 ? (size_t)info.shape.data[rank - 2] : 1;
    if (!scope_require(s, total > 0 && total == positions * *count && *count <= UINT32_MAX,
                       TCH_ERR_RANGE, "logits of shape %s are not those of one sequence",
                       text_of_ints(s, info.shape)))
        return NULL;
    float *all = info.data;
    if (all == NULL || info.dtype != TCH_FLOAT32) {
        all = scope_reserve(s, total, sizeof *all);
        if (tch_tensor_read(s, logits, TCH_FLOAT32, all, total * sizeof *all) != TCH_OK)
            return NULL;
    }
    return all + total - *count;
}

static bool find_likeliest(tch_scope *s, const float *row, size_t count, size_t *best)
{
    float most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (row[i] <= most)
            continue;
        if (!scope_require(s, isfinite(row[i]), TCH_ERR_RANGE, "logit %zu is %g", i, row[i]))
            return false;
        most = row[i];
        *best = i;
    }
    return scope_require(s, most > -INFINITY, TCH_ERR_RANGE, "every logit is minus infinity");
}

/* Collects the `k` likeliest in room for twice as many, sorting only when that fills. */
static size_t keep_top_k(const float *row, size_t count, size_t k, candidate *kept)
{
    size_t found = 0;
    float bar = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (row[i] > bar)
            kept[found++] = (candidate){row[i], (uint32_t)i, 0};
        if (found > k && (found == 2 * k || i == count - 1)) {
            qsort(kept, found, sizeof *kept, by_rank);
            found = k;
            bar = kept[k - 1].logit;
        }
    }
    return found;
}

static size_t keep_top_p(candidate *kept, size_t count, double top_p, double *total)
{
    /* All that weigh less than this together weigh less than what is cut, so need no sorting. */
    double bar = (1 - top_p) * *total / (double)count, wanted = top_p * *total;
    size_t heavy = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept[i].weight >= fmin(bar, 1))
            kept[heavy++] = kept[i];
    }
    qsort(kept, heavy, sizeof *kept, by_rank);
    size_t taken = 0;
    for (*total = 0; taken < heavy && (taken == 0 || *total < wanted); taken++)
        *total += kept[taken].weight;
    return taken;
}

static int64_t draw(const candidate *kept, size_t count, double total, uint64_t *seed)
{
    double left = draw_uniform(seed) * total;
    uint32_t id = 0;
    for (size_t i = 0; i < count && left >= 0; i++) {
        id = kept[i].weight > 0 ? kept[i].id : id;
        left -= kept[i].weight;
    }
    return id;
}

int64_t tch_sample_token(tch_scope *s, tch_tensor *logits, double temperature, int64_t top_k,
                         double top_p, uint64_t *seed)
{
    if (!scope_enter(s) ||
        !scope_require(s, temperature >= 0 && isfinite(temperature), TCH_ERR_RANGE,
                       "the temperature must be 0 or more, and finite, not %g", temperature) ||
        !scope_require(s, top_k >= 0, TCH_ERR_RANGE, "top_k is negative") ||
        !scope_require(s, top_p >= 0 && top_p <= 1, TCH_ERR_RANGE,
                       "top_p must be from 0 to 1, not %g", top_p) ||
        (temperature > 0 && !scope_check_pointer(s, seed, "seed")))
        return 0;
    SCOPE_LOCAL(local, s);
    size_t count = 0, best = 0;
    const float *row = read_row(local, logits, &count);
    if (row == NULL || !find_likeliest(local, row, count, &best))
        return 0;
    if (temperature == 0)
        return (int64_t)best;

    size_t k = top_k > 0 && (size_t)top_k < count ? (size_t)top_k : count;
    candidate *kept = scope_reserve(local, 2 * k < count ? 2 * k : count, sizeof *kept);
    if (kept == NULL)
        return 0;
    count = keep_top_k(row, count, k, kept);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += kept[i].weight = exp(((double)kept[i].logit - row[best]) / temperature);
    if (top_p < 1)
        count = keep_top_p(kept, count, top_p, &total);
    return draw(kept, count, total, seed);
}
