#include "cpu/attention_backward.h"

#include <stdatomic.h>

#include "cpu/unpacked.h"

enum {
    SHORT_BAND = 16, /* wastes the least beside the diagonal */
    LONG_BAND = 64,  /* adds to the gradients of the keys and values less often */
    LONGEST_SHORT = 128
};

/* Where each array starts in a worker's workspace, in floats. */
typedef struct {
    int64_t band;        /* queries, in whole panels */
    int64_t key_stride;  /* of a row of the transposed keys */
    int64_t panel;       /* floats in a panel with a row for each key */
    int64_t turned_keys; /* [width][keys] */
    int64_t key_grads, value_grads, weights, score_grads;
    int64_t spare; /* a packed band of queries or of gradients, either way round */
    int64_t total;
} layout;

static layout lay_out(const cpu_attention *a)
{
    const int64_t band = a->is_causal && a->queries <= LONGEST_SHORT ? SHORT_BAND : LONG_BAND;
    layout l = {product_padded(min_int(band, a->queries)), odd_stride_for(a->keys),
                .panel = workspace_for(a->keys * product_panel_width())};
    const int64_t weights = l.band / product_panel_width() * l.panel;
    l.key_grads = l.turned_keys + a->width * l.key_stride;
    l.value_grads = l.key_grads + workspace_for(a->keys * a->width);
    l.weights = l.value_grads + workspace_for(a->keys * a->value_width);
    l.score_grads = l.weights + weights;
    l.spare = l.score_grads + weights;
    l.total = l.spare + l.band * product_padded(max_int(a->width, a->value_width));
    return l;
}

size_t cpu_attention_backward_workspace(const cpu_attention *attention, int workers)
{
    return (size_t)(workers * lay_out(attention).total) * sizeof(float);
}

/* Rows of one head. */
typedef struct {
    const float *data;
    int64_t width, stride;
} head_rows;

typedef struct {
    const cpu_attention *a;
    layout at;
    float *workspace;
    head_rows queries, keys, values, out_grads;
    float *query_grads;
    int64_t query_grad_stride;
    atomic_bool *is_finite;
} head;

/* out[key][query] = the key's row of `left` times the query's row of `right`. The columns after
 * `count` become 0. */
static void multiply_pairs(const head *h, head_rows left, int64_t keys, head_rows right,
                           int64_t first, int64_t count, float *out)
{
    const int64_t width = product_panel_width();
    float *packed = h->workspace + h->at.spare;
    const cpu_product p = product_of(PRODUCT_FLOATS, keys, left.width,
                                     min_int(workspace_for(count), width), left.stride, width);
    product_pack(
        PRODUCT_FLOATS,
        (product_matrix){right.data + first * right.stride, right.width, count, 1, right.stride},
        packed, p.panel_stride);
    product_run_alone(&(product_job){&p, left.data, packed, .out = out});
}

/* Finds a panel of weights and of the scores' gradients, and from that the queries' gradients. */
static void backward_panel(const head *h, int64_t first, int64_t count, int64_t keys, int64_t place)
{
    const cpu_attention *a = h->a;
    float *weights = h->workspace + h->at.weights + place;
    float *grads = h->workspace + h->at.score_grads + place;
    multiply_pairs(h, h->keys, keys, h->queries, first, count, weights);
    multiply_pairs(h, h->values, keys, h->out_grads, first, count, grads);
    const score_panel panel = {keys, count, a->is_causal ? first : keys, a->scale};
    CPU_PICK(backward_scores)(&panel, weights, grads);

    float *turned = h->workspace + h->at.spare;
    const cpu_product p =
        product_of(PRODUCT_FLOATS, a->width, keys, count, h->at.key_stride, count);
    product_run_alone(&(product_job){&p, h->workspace + h->at.turned_keys, grads, .out = turned});
    transpose_block(turned, count, h->query_grads + first * h->query_grad_stride,
                    h->query_grad_stride, count, a->width);
    if (!cpu_all_finite(turned, a->width * count))
        *h->is_finite = false;
}

/* Adds the product of a band's panels and of its rows of `right` to a row for each key. The band is
 * one panel or whole panels. */
static void add_band(const head *h, int64_t panels, int64_t keys, head_rows right, int64_t first,
                     int64_t count, int64_t sums)
{
    const int64_t width = product_panel_width();
    float *packed = h->workspace + h->at.spare;
    cpu_product p = product_of(PRODUCT_FLOATS, keys, count, right.width, width, right.width);
    p.run_length = min_int(count, width);
    p.run_count = count / p.run_length;
    p.run_starts = product_line(h->at.panel);
    p.adds_to_out = true;
    product_pack(
        PRODUCT_FLOATS,
        (product_matrix){right.data + first * right.stride, count, right.width, right.stride, 1},
        packed, p.panel_stride);
    product_run_alone(
        &(product_job){&p, h->workspace + panels, packed, .out = h->workspace + sums});
}

static void backward_bands(const head *h)
{
    const cpu_attention *a = h->a;
    const int64_t width = product_panel_width();
    for (int64_t first = 0, count; first < a->queries; first += count) {
        count = min_int(h->at.band, a->queries - first);
        count -= count > width ? count % width : 0;
        const int64_t keys = a->is_causal ? min_int(a->keys, first + count) : a->keys;
        for (int64_t i = 0; i < count; i += width)
            backward_panel(h, first + i, min_int(width, count), keys, i / width * h->at.panel);
        add_band(h, h->at.weights, keys, h->out_grads, first, count, h->at.value_grads);
        add_band(h, h->at.score_grads, keys, h->queries, first, count, h->at.key_grads);
    }
}

typedef struct {
    const cpu_attention *attention;
    const cpu_attention_pass *pass;
    float *workspace;
    atomic_bool *is_finite;
} backward_job;

static head_rows rows_of(const cpu_attention *a, const float *data, const cpu_strides *strides,
                         int64_t index, int64_t width)
{
    return (head_rows){data + batch_offset(strides, a->batch, index), width, strides->row};
}

static void deliver(const backward_job *job, int input, int64_t index, const float *sums,
                    int64_t width)
{
    const cpu_attention *a = job->attention;
    const cpu_strides *strides = &job->pass->grad_strides[input];
    const copy_tile rows = {{a->keys, width, strides->row}, {width, 1, 1}, sizeof(float)};
    float *grads = job->pass->grads[input] + batch_offset(strides, a->batch, index);
    CPU_PICK(copy_short_runs)(&rows, sums, grads);
    if (!cpu_all_finite(sums, a->keys * width))
        *job->is_finite = false;
}

static void backward_heads(const void *data, int64_t begin, int64_t end, int worker)
{
    const backward_job *job = data;
    const cpu_attention *a = job->attention;
    const cpu_attention_pass *pass = job->pass;
    const cpu_strides *query_strides = &pass->grad_strides[ATTENTION_QUERY];
    const layout at = lay_out(a);
    float *workspace = job->workspace + worker * at.total;
    for (int64_t i = begin; i < end; i++) {
        const head h = {a,
                        at,
                        workspace,
                        rows_of(a, pass->inputs[ATTENTION_QUERY], &a->query, i, a->width),
                        rows_of(a, pass->inputs[ATTENTION_KEY], &a->key, i, a->width),
                        rows_of(a, pass->inputs[ATTENTION_VALUE], &a->value, i, a->value_width),
                        rows_of(a, pass->out_grad, &a->out, i, a->value_width),
                        pass->grads[ATTENTION_QUERY] + batch_offset(query_strides, a->batch, i),
                        query_strides->row,
                        job->is_finite};
        transpose_block(h.keys.data, a->key.row, workspace + at.turned_keys, at.key_stride,
                        a->width, a->keys);
        memset(workspace + at.key_grads, 0, (size_t)(at.weights - at.key_grads) * sizeof(float));
        backward_bands(&h);
        deliver(job, ATTENTION_KEY, i, workspace + at.key_grads, a->width);
        deliver(job, ATTENTION_VALUE, i, workspace + at.value_grads, a->value_width);
    }
}

bool cpu_attention_backward(const cpu_thread_pool *thread_pool, const cpu_attention *a,
                            const cpu_attention_pass *pass)
{
    atomic_bool is_finite = true;
    cpu_run(thread_pool, a->batch[0] * a->batch[1],
            a->queries * a->keys * (a->width + a->value_width), backward_heads,
            &(backward_job){a, pass, thread_pool->workspace, &is_finite});
    return is_finite;
}
