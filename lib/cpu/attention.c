/* A block of queries at a time, so that their scores stay in the cache. */
#include "cpu/scores.h"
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

/* The keys that some queries of a head must look at. The weights of all later ones are 0. */
static int64_t keys_needed(const attention_job *job, int64_t index, int64_t first, int64_t end)
{
    const cpu_attention *a = job->attention;
    const int64_t most = a->is_causal ? min_int(a->keys, end) : a->keys;
    if (job->mask == NULL || a->mask.column != 1 || a->is_causal)
        return most;
    const float *mask = job->mask + batch_offset(&a->mask, a->batch, index);
    int64_t needed = 0;
    for (int64_t row = end - 1; row >= (a->mask.row != 0 ? first : end - 1) && needed < most;
         row--) {
        /* A row that is masked throughout may weigh all keys alike. */
        int64_t open = CPU_PICK(count_open_keys)(mask + row * a->mask.row, most);
        needed = open > 0 ? max_int(needed, open) : most;
    }
    return needed;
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
    float *scores = value_workspace + right_workspace(values, a->queries);
    keys.columns = values.depth = keys_needed(job, index, 0, a->queries);
    return (head){index, right_prepare(&alone, keys, a->queries, workspace),
                  right_prepare(&alone, values, a->queries, value_workspace), scores};
}

static void attend_block(const attention_job *job, const head *h, int64_t first)
{
    const cpu_attention *a = job->attention;
    cpu_thread_pool alone = cpu_alone(NULL);
    int64_t rows = min_int(BLOCK_QUERIES, a->queries - first);
    int64_t keys = rows == a->queries ? h->keys.matrix.columns
                                      : keys_needed(job, h->index, first, first + rows);
    const float *query =
        job->query + batch_offset(&a->query, a->batch, h->index) + first * a->query.row;
    right_multiply(
        &alone, &h->keys,
        (left_operand){query, h->scores, rows, a->width, keys, a->query.row, score_stride(a)});
    score_block block = {
        h->scores, rows, keys,    score_stride(a),     a->is_causal ? first + 1 : keys,
        a->scale,  NULL, a->mask, a->zeroes_blind_rows};
    if (job->mask != NULL)
        block.mask = job->mask + batch_offset(&a->mask, a->batch, h->index) + first * a->mask.row;
    float shares[BLOCK_QUERIES];
    CPU_PICK(weigh_scores)(&block, shares);
    float *out = job->out + batch_offset(&a->out, a->batch, h->index) + first * a->out.row;
    right_multiply(
        &alone, &h->values,
        (left_operand){h->scores, out, rows, keys, a->value_width, score_stride(a), a->out.row});
    CPU_PICK(scale_rows)(out, rows, a->value_width, a->out.row, shares);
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
