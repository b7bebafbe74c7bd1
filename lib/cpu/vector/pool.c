#include "cpu/pool.h"

#include "cpu/vector/maths.h"

enum {
    GROUP = 4 /* vectors of channels that share one walk over the window */
};

/* A window along one axis: its first place in the image, how many lie there, and how many count. */
typedef struct {
    int64_t first, count, counted;
} span;

static inline span span_at(const cpu_pool *pool, int axis, int64_t position)
{
    const cpu_window *w = &pool->window;
    int64_t start = position * w->stride[axis] - w->padding[axis];
    int64_t size = w->size[axis], stride = w->dilation[axis], length = w->in[axis];
    if (start >= 0 && start + (size - 1) * stride < length)
        return (span){start, size, size};
    int64_t before = start < 0 ? divide_up(-start, stride) : 0;
    int64_t count = max_int(min_int(size, divide_up(length - start, stride)) - before, 0);
    int64_t padded = min_int(size, divide_up(length + w->padding[axis] - start, stride));
    if (count == 0)
        return (span){0, 0, 1};
    return (span){start + before * stride, count,
                  pool->kind == CPU_POOL_PADDED_MEAN ? padded : count};
}

typedef struct {
    int64_t rows, columns, row_stride, column_stride;
    float divisor;
} patch;

/* `count` is the number of channels in each of the vectors. */
VECTOR_INLINE void pool_vectors(bool takes_max, const patch *p, const float *in, float *out,
                                int vectors, int64_t count)
{
    vector all[GROUP];
    vector_bits has_nan[GROUP] = {0};
    EACH(k, vectors)
        all[k] = vector_of(takes_max ? -INFINITY : 0);
    for (int64_t y = 0; y < p->rows; y++) {
        for (int64_t x = 0; x < p->columns; x++) {
            EACH(k, vectors) {
                vector v =
                    vector_load(in + y * p->row_stride + x * p->column_stride + k * LANES, count);
                if (takes_max)
                    all[k] = vector_max(v, all[k]);
                else
                    all[k] += v;
                has_nan[k] |= vector_is_nan(v);
            }
        }
    }
    EACH(k, vectors) {
        if (takes_max)
            vector_store(out + k * LANES, vector_or_nan(all[k], has_nan[k]), count);
        else
            vector_store(out + k * LANES, all[k] / p->divisor, count);
    }
}

VECTOR_INLINE void pool_row(bool takes_max, const row_job *job, int64_t row)
{
    const cpu_pool *pool = job->kernel;
    const cpu_window *w = &pool->window;
    int64_t channels = pool->channels, line = w->in[1] * channels;
    span down = span_at(pool, 0, row % w->out[0]);
    const float *top = job->in + (row / w->out[0] * w->in[0] + down.first) * line;
    for (int64_t x = 0; x < w->out[1]; x++) {
        span across = span_at(pool, 1, x);
        const patch p = {down.count, across.count, w->dilation[0] * line, w->dilation[1] * channels,
                         (float)(down.counted * across.counted)};
        const float *in = top + across.first * channels;
        float *out = job->out + (row * w->out[1] + x) * channels;
        int64_t c = 0;
        for (; c + GROUP * LANES <= channels; c += GROUP * LANES)
            pool_vectors(takes_max, &p, in + c, out + c, GROUP, LANES);
        FOR_EACH_VECTOR(i, count, channels - c,
                        pool_vectors(takes_max, &p, in + c + i, out + c + i, 1, count));
    }
}

void VARIANT(pool_rows)(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_job *job = shared;
    for (int64_t row = begin; row < end; row++) {
        if (((const cpu_pool *)job->kernel)->kind == CPU_POOL_MAX)
            pool_row(true, job, row);
        else
            pool_row(false, job, row);
    }
}
