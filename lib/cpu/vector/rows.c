#include "cpu/rows.h"

#include "cpu/vector/maths.h"

enum {
    CHAINS = 4,                /* sums in flight, which hide an addition's latency */
    RUN = 32 * CHAINS * LANES, /* elements that are summed as floats; runs are summed as doubles */
    LEAF = 16                  /* rows that are summed in order; more are summed by halves */
};

/* What to add up, for each d = x - center. */
typedef enum {
    MOMENTS,     /* d, and its square */
    EXPONENTIALS /* e^d, which is also stored if there is somewhere to */
} term_kind;

typedef struct {
    double sum, squares;
} totals;

VECTOR_INLINE void add_terms(term_kind kind, const float *in, float center, float *out, int64_t i,
                             int64_t count, vector *sum, vector *squares)
{
    vector term = vector_load(in + i, count) - center;
    if (kind == EXPONENTIALS)
        term = vector_exp_bounded(term);
    if (out != NULL)
        vector_store(out + i, term, count);
    term = vector_first(term, count, 0);
    *sum += term;
    *squares += term * term;
}

VECTOR_INLINE totals add_row(term_kind kind, const float *in, int64_t width, float center,
                             float *out)
{
    totals all = {0};
    for (int64_t i = 0; i < width;) {
        int64_t end = min_int(i + RUN, width);
        vector sums[CHAINS] = {0}, squares[CHAINS] = {0};
        for (; i + CHAINS * LANES <= end; i += CHAINS * LANES) {
            EACH(k, CHAINS)
                add_terms(kind, in, center, out, i + k * LANES, LANES, &sums[k], &squares[k]);
        }
        for (; i < end; i += LANES)
            add_terms(kind, in, center, out, i, end - i, &sums[0], &squares[0]);
        all.sum += vector_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
        all.squares += vector_sum((squares[0] + squares[1]) + (squares[2] + squares[3]));
    }
    return all;
}

/* The mean is `center` + `rest`: a float alone would round a large mean by more than the spread. */
typedef struct {
    float center, rest, factor;
} standardizer;

/* The slow path, for a row of numbers so large that sums of floats overflow. */
__attribute__((cold)) static standardizer measure_in_doubles(const cpu_norm *norm, const float *in)
{
    double sum = 0, squares = 0;
    for (int64_t i = 0; norm->centers && i < norm->width; i++)
        sum += in[i];
    const double mean = sum / (double)norm->width;
    for (int64_t i = 0; i < norm->width; i++)
        squares += (in[i] - mean) * (in[i] - mean);
    return (standardizer){(float)mean, (float)(mean - (float)mean),
                          (float)(1 / sqrt(squares / (double)norm->width + norm->epsilon))};
}

static standardizer measure(const cpu_norm *norm, const float *in)
{
    double share = 1.0 / (double)norm->width;
    float center =
        norm->centers ? (float)(add_row(MOMENTS, in, norm->width, 0, NULL).sum * share) : 0;
    totals about = add_row(MOMENTS, in, norm->width, center, NULL);
    if (!LIKELY(about.squares < INFINITY))
        return measure_in_doubles(norm, in);
    double rest = norm->centers ? about.sum * share : 0;
    float variance = (float)(about.squares * share - rest * rest);
    return (standardizer){center, (float)rest,
                          1 / sqrtf((variance < 0 ? 0 : variance) + norm->epsilon)};
}

VECTOR_INLINE void normalize_some(const row_job *job, standardizer by, int64_t row, int64_t i,
                                  int64_t count)
{
    vector y = (vector_load(job->in + row + i, count) - by.center - by.rest) * by.factor;
    if (job->scale != NULL)
        y *= vector_load(job->scale + i, count);
    if (job->shift != NULL)
        y += vector_load(job->shift + i, count);
    vector_store(job->out + row + i, y, count);
}

void VARIANT(normalize_rows)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_job job = *(const row_job *)shared;
    const cpu_norm norm = *(const cpu_norm *)job.kernel;
    /* Measuring a few rows before writing any lets their long chains of latency overlap. */
    for (; begin < end; begin += CHAINS) {
        standardizer by[CHAINS];
        int64_t rows = min_int(CHAINS, end - begin);
        for (int64_t k = 0; k < rows; k++)
            by[k] = measure(&norm, job.in + (begin + k) * norm.width);
        for (int64_t k = 0; k < rows; k++) {
            const standardizer own = by[k];
            FOR_EACH_VECTOR(i, count, norm.width,
                            normalize_some(&job, own, (begin + k) * norm.width, i, count));
        }
    }
}

/* The largest element. It may pass over a NaN, which the sum of exponentials then shows. */
VECTOR_INLINE float largest_of(const float *in, int64_t width)
{
    vector even = vector_of(-INFINITY), odd = even;
    int64_t i = 0;
    for (; i + 2 * LANES <= width; i += 2 * LANES) {
        even = vector_max(vector_load(in + i, LANES), even);
        odd = vector_max(vector_load(in + i + LANES, LANES), odd);
    }
    for (; i < width; i += LANES)
        even = vector_max(vector_first(vector_load(in + i, width - i), width - i, -INFINITY), even);
    return vector_greatest(vector_max(even, odd));
}

void VARIANT(softmax_rows)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_job *job = shared;
    const cpu_softmax softmax = *(const cpu_softmax *)job->kernel;
    for (int64_t row = begin; row < end; row++) {
        const float *in = job->in + row * softmax.width;
        float *out = job->out + row * softmax.width;
        float largest = largest_of(in, softmax.width);
        if (softmax.takes_log) {
            float sum = (float)add_row(EXPONENTIALS, in, softmax.width, largest, NULL).sum;
            vector log_sum = vector_log(vector_of(sum));
            FOR_EACH_VECTOR(
                i, count, softmax.width,
                vector_store(out + i, vector_load(in + i, count) - largest - log_sum, count));
        } else {
            float share = 1 / (float)add_row(EXPONENTIALS, in, softmax.width, largest, out).sum;
            FOR_EACH_VECTOR(i, count, softmax.width,
                            vector_store(out + i, vector_load(out + i, count) * share, count));
        }
    }
}

void VARIANT(sum_rows)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_job *job = shared;
    const cpu_sum *sum = job->kernel;
    for (int64_t row = begin; row < end; row++) {
        totals all = add_row(MOMENTS, job->in + row * sum->summed, sum->summed, 0, NULL);
        job->out[row] = (float)(all.sum * sum->scale);
    }
}

VECTOR_INLINE vector sum_leaf(const float *in, int64_t rows, int64_t stride, int64_t count)
{
    vector sum = {0};
    for (int64_t row = 0; row < rows; row++)
        sum += vector_load(in + row * stride, count);
    return sum;
}

/* `sums` has space for a whole stripe. */
static void sum_stripe(const float *in, int64_t rows, int64_t stride, int64_t width, vector *sums)
{
    if (rows <= LEAF) {
        FOR_EACH_VECTOR(i, count, width, sums[i / LANES] = sum_leaf(in + i, rows, stride, count));
        return;
    }
    vector later[SUM_STRIPE / LANES];
    int64_t half = divide_up(rows, 2 * LEAF) * LEAF;
    sum_stripe(in, half, stride, width, sums);
    sum_stripe(in + half * stride, rows - half, stride, width, later);
    for (int64_t i = 0; i < width; i += LANES)
        sums[i / LANES] += later[i / LANES];
}

void VARIANT(sum_columns)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_job *job = shared;
    const cpu_sum sum = *(const cpu_sum *)job->kernel;
    int64_t stripes = divide_up(sum.inner, SUM_STRIPE);
    for (int64_t piece = begin; piece < end; piece++) {
        int64_t outer = piece / stripes, first = piece % stripes * SUM_STRIPE;
        int64_t width = min_int(SUM_STRIPE, sum.inner - first);
        float *out = job->out + outer * sum.inner + first;
        vector sums[SUM_STRIPE / LANES];
        sum_stripe(job->in + outer * sum.summed * sum.inner + first, sum.summed, sum.inner, width,
                   sums);
        FOR_EACH_VECTOR(i, count, width, vector_store(out + i, sums[i / LANES] * sum.scale, count));
    }
}

/* ---- Extremes ---- */

VECTOR_INLINE void take_larger(vector x, vector *largest, vector_bits *has_nan)
{
    *largest = vector_max(x, *largest);
    *has_nan |= vector_is_nan(x);
}

void VARIANT(extreme_rows)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_job *job = shared;
    const cpu_sum over = *(const cpu_sum *)job->kernel;
    for (int64_t row = begin; row < end; row++) {
        const float *in = job->in + row * over.summed;
        vector largest = vector_of(-INFINITY);
        vector_bits has_nan = {0};
        FOR_EACH_VECTOR(
            i, count, over.summed,
            take_larger(vector_first(vector_load(in + i, count) * over.scale, count, -INFINITY),
                        &largest, &has_nan));
        job->out[row] =
            vector_nonzeros((vector)has_nan) != 0 ? NAN : vector_greatest(largest) * over.scale;
    }
}

void VARIANT(extreme_columns)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_job *job = shared;
    const cpu_sum over = *(const cpu_sum *)job->kernel;
    const cpu_function keep = {.kind = over.scale > 0 ? CPU_MAXIMUM : CPU_MINIMUM};
    const int64_t stripes = divide_up(over.inner, SUM_STRIPE);
    for (int64_t piece = begin; piece < end; piece++) {
        const int64_t outer = piece / stripes, first = piece % stripes * SUM_STRIPE;
        const float *in = job->in + outer * over.summed * over.inner + first;
        float *out = job->out + outer * over.inner + first;
        for (int64_t row = 0; row < over.summed; row++) {
            cpu_operand operands[] = {{row > 0 ? out : in, 1}, {in + row * over.inner, 1}};
            VARIANT(apply_function)(&keep, operands, out, min_int(SUM_STRIPE, over.inner - first));
        }
    }
}
