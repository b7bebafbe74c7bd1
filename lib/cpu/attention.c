/* A block of queries at a time, so that their scores stay in the cache. */
#include "cpu/unpacked.h"

enum {
    BLOCK_QUERIES = 4 * TILE_ROWS
};

typedef struct {
    const cpu_attention *attention;
    const float *query, *key, *value, *mask;
    float *out, *workspace;
} attention_job;

static product_matrix keys_of(const cpu_attention *a, const float *data)
{
    return (product_matrix){data, a->width, a->keys, 1, a->key.row};
}

static product_matrix values_of(const cpu_attention *a, const float *data)
{
    return (product_matrix){data, a->keys, a->value_width, a->value.row, 1};
}

/* An odd count of cache lines, so that the rows of a tile fall in different sets. */
static int64_t score_stride(const cpu_attention *a)
{
    return workspace_for(a->keys) | workspace_for(1);
}

static int64_t worker_workspace(const cpu_attention *a)
{
    return right_workspace(keys_of(a, NULL), a->queries) +
           right_workspace(values_of(a, NULL), a->queries) +
           min_int(a->queries, BLOCK_QUERIES) * score_stride(a);
}

size_t cpu_attention_workspace(const cpu_attention *attention, int workers)
{
    return (size_t)(workers * worker_workspace(attention)) * sizeof(float);
}

typedef struct {
    int64_t index;
    right_operand keys, values;
    float *scores;
} head;

static head prepare_head(const attention_job *job, int64_t index, float *workspace)
{
    const cpu_attention *a = job->attention;
    cpu_thread_pool alone = cpu_alone(NULL);
    product_matrix keys = keys_of(a, job->key + batch_offset(&a->key, a->batch, index));
    product_matrix values = values_of(a, job->value + batch_offset(&a->value, a->batch, index));
    float *value_workspace = workspace + right_workspace(keys, a->queries);
    return (head){index, right_prepare(&alone, keys, a->queries, workspace),
                  right_prepare(&alone, values, a->queries, value_workspace),
                  value_workspace + right_workspace(values, a->queries)};
}

static void attend_block(const attention_job *job, const head *h, int64_t first)
{
    const cpu_attention *a = job->attention;
    cpu_thread_pool alone = cpu_alone(NULL);
    int64_t rows = min_int(BLOCK_QUERIES, a->queries - first);
    int64_t keys = a->is_causal ? min_int(a->keys, first + rows) : a->keys;
    const float *query =
        job->query + batch_offset(&a->query, a->batch, h->index) + first * a->query.row;
    right_multiply(
        &alone, &h->keys,
        (left_operand){query, h->scores, rows, a->width, keys, a->query.row, score_stride(a)});
    const float *mask =
        job->mask != NULL ? job->mask + batch_offset(&a->mask, a->batch, h->index) : NULL;
    for (int64_t i = first; i < first + rows; i++) {
        score_row row = {a->scale,       mask != NULL ? mask + i * a->mask.row : NULL,
                         a->mask.column, a->is_causal ? min_int(keys, i + 1) : keys,
                         keys,           a->zeroes_blind_rows};
        CPU_PICK(weigh_scores)(h->scores + (i - first) * score_stride(a), &row);
    }
    float *out = job->out + batch_offset(&a->out, a->batch, h->index) + first * a->out.row;
    right_multiply(
        &alone, &h->values,
        (left_operand){h->scores, out, rows, keys, a->value_width, score_stride(a), a->out.row});
}

static void attend(const void *data, int64_t begin, int64_t end, int worker)
{
    const attention_job *job = data;
    int64_t blocks = divide_up(job->attention->queries, BLOCK_QUERIES);
    head h = {.index = -1};
    for (int64_t piece = begin; piece < end; piece++) {
        if (piece / blocks != h.index)
            h = prepare_head(job, piece / blocks,
                             job->workspace + worker * worker_workspace(job->attention));
        attend_block(job, &h, piece % blocks * BLOCK_QUERIES);
    }
}

void cpu_attention_run(const cpu_thread_pool *thread_pool, const cpu_attention *a,
                       const float *query, const float *key, const float *value, const float *mask,
                       float *out)
{
    int64_t cost =
        a->keys * (a->width + a->value_width) * (1 + min_int(a->queries, BLOCK_QUERIES) / 3);
    cpu_run(thread_pool, a->batch[0] * a->batch[1] * divide_up(a->queries, BLOCK_QUERIES), cost,
            attend, &(attention_job){a, query, key, value, mask, out, thread_pool->workspace});
}
