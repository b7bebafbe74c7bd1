/* A block of queries at a time, so that their scores stay in the cache. */
#include <float.h>

#include "cpu/scores.h"
#include "cpu/unpacked.h"

typedef struct {
    const cpu_attention *attention;
    const float *query;
    const void *key, *value;
    const float *mask;
    float *out, *workspace;
} attention_job;

/* The keys or the values. Those in 16 bits are widened a head at a time, as far as it needs them.
 */
typedef struct {
    cpu_weight_type type;
    const cpu_strides *strides;
    int64_t width;
} stored_rows;

static stored_rows stored_keys(const cpu_attention *a)
{
    return (stored_rows){a->key_type, &a->key, a->width};
}

static stored_rows stored_values(const cpu_attention *a)
{
    return (stored_rows){a->value_type, &a->value, a->value_width};
}

static int64_t float_stride(stored_rows rows)
{
    return rows.type == CPU_FLOAT32 ? rows.strides->row : rows.width;
}

static int64_t widening_workspace(stored_rows rows, int64_t count)
{
    return rows.type == CPU_FLOAT32 ? 0 : workspace_for(count * rows.width);
}

/* The first `count` rows from `offset` on, as floats. */
static const float *read_rows(stored_rows rows, const void *data, int64_t offset, int64_t count,
                              float *workspace)
{
    if (rows.type == CPU_FLOAT32)
        return (const float *)data + offset;
    const int64_t stride = rows.strides->row, together = stride == rows.width ? count : 1;
    for (int64_t row = 0; row < count; row += together)
        cpu_widen(rows.type, (const uint16_t *)data + offset + row * stride, 1,
                  workspace + row * rows.width, together * rows.width);
    return workspace;
}

static product_matrix keys_of(const cpu_attention *a)
{
    return (product_matrix){NULL, a->width, a->keys, 1, float_stride(stored_keys(a))};
}

static product_matrix values_of(const cpu_attention *a)
{
    return (product_matrix){NULL, a->keys, a->value_width, float_stride(stored_values(a)), 1};
}

/* An int64_t for each block of queries. */
static int64_t counts_workspace(const cpu_attention *a)
{
    return workspace_for(2 * divide_up(a->queries, BLOCK_QUERIES));
}

static int64_t worker_workspace(const cpu_attention *a)
{
    return counts_workspace(a) + widening_workspace(stored_keys(a), a->keys) +
           widening_workspace(stored_values(a), a->keys) + right_workspace(keys_of(a), a->queries) +
           right_workspace(values_of(a), a->queries) +
           min_int(a->queries, BLOCK_QUERIES) * odd_stride_for(a->keys);
}

size_t cpu_attention_workspace(const cpu_attention *attention, int workers)
{
    return (size_t)(workers * worker_workspace(attention)) * sizeof(float);
}

/* The lowest finite number of the keys' type, with which many models mask. */
static float lowest_of(cpu_weight_type type)
{
    return type == CPU_FLOAT16 ? -65504 : type == CPU_BFLOAT16 ? -0x1.fep127F : -FLT_MAX;
}

/* The keys that some queries of a head must look at. The weights of all later ones are 0. */
static int64_t keys_needed(const attention_job *job, int64_t index, int64_t first, int64_t end)
{
    const cpu_attention *a = job->attention;
    const int64_t most = a->is_causal ? min_int(a->keys, end) : a->keys;
    if (!a->has_cache || job->mask == NULL || a->mask.column != 1 || a->is_causal)
        return most;
    const float *mask = job->mask + batch_offset(&a->mask, a->batch, index);
    int64_t needed = 0;
    for (int64_t row = end - 1; row >= (a->mask.row != 0 ? first : end - 1) && needed < most;
         row--) {
        /* A row that is masked throughout may weigh all keys alike. */
        int64_t open =
            CPU_PICK(count_open_keys)(mask + row * a->mask.row, most, lowest_of(a->key_type));
        needed = open > 0 ? max_int(needed, open) : most;
    }
    return needed;
}

typedef struct {
    int64_t index;
    right_operand keys, values;
    float *scores;
    const int64_t *block_keys; /* keys_needed() for each block of queries */
} head;

/* Fills `block_keys`, unless the head before had the same mask. Returns the greatest. */
static int64_t count_keys(const attention_job *job, int64_t index, head last, int64_t *block_keys)
{
    const cpu_attention *a = job->attention;
    if (last.index >= 0 &&
        batch_offset(&a->mask, a->batch, last.index) == batch_offset(&a->mask, a->batch, index))
        return last.keys.matrix.columns;
    int64_t most = 0;
    for (int64_t first = 0; first < a->queries; first += BLOCK_QUERIES, block_keys++) {
        *block_keys = keys_needed(job, index, first, min_int(first + BLOCK_QUERIES, a->queries));
        most = max_int(most, *block_keys);
    }
    return most;
}

/* Heads of one group share all that `last`, the head before, has prepared. */
static head prepare_head(const attention_job *job, int64_t index, head last, float *workspace)
{
    const cpu_attention *a = job->attention;
    int64_t *block_keys = (int64_t *)workspace;
    const int64_t count = count_keys(job, index, last, block_keys);
    if (last.index >= 0 && last.index / a->batch[1] == index / a->batch[1] &&
        a->key.batch[1] == 0 && a->value.batch[1] == 0 && last.keys.matrix.columns == count) {
        last.index = index;
        return last;
    }
    cpu_thread_pool alone = cpu_alone(NULL);
    product_matrix keys = keys_of(a), values = values_of(a);
    float *wide_keys = workspace + counts_workspace(a);
    float *wide_values = wide_keys + widening_workspace(stored_keys(a), a->keys);
    float *key_workspace = wide_values + widening_workspace(stored_values(a), a->keys);
    float *value_workspace = key_workspace + right_workspace(keys, a->queries);
    float *scores = value_workspace + right_workspace(values, a->queries);
    keys.columns = values.depth = count;
    keys.data = read_rows(stored_keys(a), job->key, batch_offset(&a->key, a->batch, index), count,
                          wide_keys);
    values.data = read_rows(stored_values(a), job->value, batch_offset(&a->value, a->batch, index),
                            count, wide_values);
    return (head){index, right_prepare(&alone, keys, a->queries, key_workspace),
                  right_prepare(&alone, values, a->queries, value_workspace), scores, block_keys};
}

static void attend_block(const attention_job *job, const head *h, int64_t first)
{
    const cpu_attention *a = job->attention;
    cpu_thread_pool alone = cpu_alone(NULL);
    int64_t rows = min_int(BLOCK_QUERIES, a->queries - first);
    int64_t keys = h->block_keys[first / BLOCK_QUERIES];
    const float *query =
        job->query + batch_offset(&a->query, a->batch, h->index) + first * a->query.row;
    right_multiply(&alone, &h->keys,
                   (left_operand){query, h->scores, rows, a->width, keys, a->query.row,
                                  odd_stride_for(a->keys)});
    score_block block = {
        h->scores, rows, keys,    odd_stride_for(a->keys), a->is_causal ? first + 1 : keys,
        a->scale,  NULL, a->mask, a->zeroes_blind_rows};
    if (job->mask != NULL)
        block.mask = job->mask + batch_offset(&a->mask, a->batch, h->index) + first * a->mask.row;
    CPU_PICK(weigh_scores)(&block);
    float *out = job->out + batch_offset(&a->out, a->batch, h->index) + first * a->out.row;
    right_multiply(&alone, &h->values,
                   (left_operand){h->scores, out, rows, keys, a->value_width,
                                  odd_stride_for(a->keys), a->out.row});
}

static void attend(const void *data, int64_t begin, int64_t end, int worker)
{
    const attention_job *job = data;
    int64_t blocks = divide_up(job->attention->queries, BLOCK_QUERIES);
    head h = {.index = -1};
    for (int64_t piece = begin; piece < end; piece++) {
        if (piece / blocks != h.index)
            h = prepare_head(job, piece / blocks, h,
                             job->workspace + worker * worker_workspace(job->attention));
        attend_block(job, &h, piece % blocks * BLOCK_QUERIES);
    }
}

void cpu_attention_run(const cpu_thread_pool *thread_pool, const cpu_attention *a,
                       const float *query, const void *key, const void *value, const float *mask,
                       float *out)
{
    int64_t cost =
        a->keys * (a->width + a->value_width) * (1 + min_int(a->queries, BLOCK_QUERIES) / 3);
    cpu_run(thread_pool, a->batch[0] * a->batch[1] * divide_up(a->queries, BLOCK_QUERIES), cost,
            attend, &(attention_job){a, query, key, value, mask, out, thread_pool->workspace});
}
