/* Self-attention, one head and a band of queries at a time.
 *
 * The weights of a band never leave the cache, and the backward pass computes them again, so memory
 * grows with the length and not with its square. A causal band stops at its last query. */
#include <math.h>

#include <torchc/ops.h>

#include "cpu/unpacked.h"
#include "nn/kernels/kernel.h"
#include "nn/kernels/kernels.h"
#include "nn/kernels/tile.h"
#include "nn/layers/scaled_attention.h"

enum {
    QUERY,
    KEY,
    VALUE,
    PART_COUNT
};

enum {
    SHORT_BAND = 16, /* wastes the least beside the diagonal */
    LONG_BAND = 48,  /* reads the keys less often */
    LONGEST_SHORT = 128,
    FEWEST_STEPS = 8
};

typedef struct {
    int64_t batch, steps, heads, size;
    bool batch_first, is_causal;
} attending;

typedef struct {
    const attending *a;
    float *packed, *output; /* in a backward pass, the second is the output's gradient */
    float *packed_grad;
} attention_job;

/* One head of one part, of a tensor that has `parts` of them side by side. */
static matrix head_of(const attending *a, float *data, int64_t parts, int64_t part, int64_t index)
{
    int64_t width = parts * a->heads * a->size;
    int64_t example = index / a->heads;
    float *start = data + (a->batch_first ? example * a->steps : example) * width +
                   (part * a->heads + index % a->heads) * a->size;
    return (matrix){start, a->steps, a->size, a->batch_first ? width : a->batch * width, 1};
}

static int64_t part_floats(const attending *a)
{
    return a->batch * a->steps * a->heads * a->size;
}

static int64_t band_size(const attending *a)
{
    return a->steps <= LONGEST_SHORT ? SHORT_BAND : LONG_BAND;
}

static matrix band_of(const attending *a, matrix m, int64_t first)
{
    m.data += first * m.row_stride;
    m.rows = min_int(band_size(a), m.rows - first);
    return m;
}

/* The workspace has places for a whole head and for a band of weights, each rounded up. */
static int64_t head_workspace(const attending *a)
{
    return tile_round_up(a->steps) * tile_round_up(a->size);
}

static int64_t band_workspace(const attending *a)
{
    return band_size(a) * tile_round_up(max_int(a->steps, a->size));
}

VECTOR_INLINE void copy_out(const float *from, matrix to, float factor)
{
    for (int64_t row = 0; row < to.rows; row++, from += tile_round_up(to.columns)) {
        for (int64_t i = 0; i < to.columns; i += LANES)
            vector_store(to.data + row * to.row_stride + i, *(const vector *)(from + i) * factor,
                         to.columns - i);
    }
}

static float scale_of(const attending *a)
{
    return (float)(1 / sqrt((double)a->size));
}

/* The weights of a band of queries for the keys that any of them sees. */
VECTOR_CODE static matrix weigh(const attending *a, matrix queries, int64_t first, tile_panels keys,
                                float *workspace)
{
    int64_t seen = a->is_causal ? first + queries.rows : a->steps;
    keys.columns = tile_round_up(seen);
    tile_multiply(queries, NULL, keys, false, workspace, keys.columns);
    score_row scores = {.scale = scale_of(a), .width = keys.columns};
    for (int64_t row = 0; row < queries.rows; row++) {
        scores.visible = a->is_causal ? first + row + 1 : seen;
        CPU_PICK(weigh_scores)(workspace + row * keys.columns, &scores);
    }
    return (matrix){workspace, queries.rows, seen, keys.columns, 1};
}

VECTOR_CODE static void attend_head(const void *data, int64_t index, float *workspace)
{
    const attention_job *job = data;
    const attending *a = job->a;
    matrix queries = head_of(a, job->packed, PART_COUNT, QUERY, index);
    tile_panels keys =
        tile_pack(transposed(head_of(a, job->packed, PART_COUNT, KEY, index)), workspace);
    tile_panels values =
        tile_pack(head_of(a, job->packed, PART_COUNT, VALUE, index), workspace + head_workspace(a));
    float *weight_workspace = workspace + 2 * head_workspace(a);
    float *mixed = weight_workspace + band_workspace(a);
    for (int64_t first = 0; first < a->steps; first += band_size(a)) {
        matrix weights = weigh(a, band_of(a, queries, first), first, keys, weight_workspace);
        tile_multiply(weights, NULL, values, false, mixed, values.columns);
        copy_out(mixed, band_of(a, head_of(a, job->output, 1, 0, index), first), 1);
    }
}

/* Turns the gradients of the weights into those of the scores. */
VECTOR_INLINE void backward_softmax(matrix weights, float *grads)
{
    for (int64_t row = 0; row < weights.rows; row++) {
        const vector *p = (const vector *)(weights.data + row * weights.row_stride);
        vector *g = (vector *)(grads + row * weights.row_stride);
        vector products = {0};
        for (int64_t i = 0; i < weights.row_stride / LANES; i++)
            products += p[i] * g[i];
        float mean = vector_sum(products);
        for (int64_t i = 0; i < weights.row_stride / LANES; i++)
            g[i] = p[i] * (g[i] - mean);
    }
}

enum {
    HEAD_WORKSPACES = 5,
    BAND_WORKSPACES = 3
};

VECTOR_CODE static void backward_head(const void *data, int64_t index, float *workspace)
{
    const attention_job *job = data;
    const attending *a = job->a;
    int64_t width = tile_round_up(a->size);
    matrix key_rows = head_of(a, job->packed, PART_COUNT, KEY, index);
    tile_panels keys = tile_pack(key_rows, workspace);
    tile_panels turned_keys = tile_pack(transposed(key_rows), workspace + head_workspace(a));
    tile_panels turned_values =
        tile_pack(transposed(head_of(a, job->packed, PART_COUNT, VALUE, index)),
                  workspace + 2 * head_workspace(a));
    float *key_grads = memset(workspace + 3 * head_workspace(a), 0,
                              2 * (size_t)head_workspace(a) * sizeof *workspace);
    float *value_grads = key_grads + head_workspace(a);
    float *bands = workspace + HEAD_WORKSPACES * head_workspace(a);
    float *spare = bands + 2 * band_workspace(a);
    for (int64_t first = 0; first < a->steps; first += band_size(a)) {
        matrix queries = band_of(a, head_of(a, job->packed, PART_COUNT, QUERY, index), first);
        matrix output_grads = band_of(a, head_of(a, job->output, 1, 0, index), first);
        matrix weights = weigh(a, queries, first, turned_keys, bands);
        tile_multiply(transposed(weights), NULL, tile_pack(output_grads, spare), true, value_grads,
                      width);

        matrix score_grads = weights;
        score_grads.data += band_workspace(a);
        turned_values.columns = weights.row_stride;
        tile_multiply(output_grads, NULL, turned_values, false, score_grads.data,
                      score_grads.row_stride);
        backward_softmax(weights, score_grads.data);
        tile_multiply(transposed(score_grads), NULL, tile_pack(queries, spare), true, key_grads,
                      width);
        tile_multiply(score_grads, NULL, keys, false, spare, width);
        copy_out(spare, band_of(a, head_of(a, job->packed_grad, PART_COUNT, QUERY, index), first),
                 scale_of(a));
    }
    copy_out(key_grads, head_of(a, job->packed_grad, PART_COUNT, KEY, index), scale_of(a));
    copy_out(value_grads, head_of(a, job->packed_grad, PART_COUNT, VALUE, index), 1);
}

static void run_heads(tch_scope *local, const attention_job *job, kernel_piece *piece)
{
    const attending *a = job->a;
    kernel_run_with_workspace(
        local, a->batch * a->heads, a->steps * a->steps * a->size / LANES,
        HEAD_WORKSPACES * head_workspace(a) + BAND_WORKSPACES * band_workspace(a), piece, job);
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    attention_job job = {settings, pass->inputs[0], pass->output_grads[0], pass->input_grads[0]};
    if (job.packed_grad == NULL)
        return true;
    run_heads(local, &job, backward_head);
    return !scope_ok(local) || kernel_is_finite(job.packed_grad, PART_COUNT * part_floats(job.a));
}

/* Step by step, since libtorch's fused attention has no second derivative. */
static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    const attending *a = settings;
    int64_t batch_dim = a->batch_first ? 0 : 1;
    tch_tensor *split = tch_unflatten(local, inputs[0], 2, TCH_INTS(PART_COUNT, a->heads, a->size));
    tch_tensor *const *parts =
        tch_unbind(local, tch_permute(local, split, TCH_INTS(2, batch_dim, 3, 1 - batch_dim, 4)))
            .data;
    attention stepwise = {parts[QUERY], parts[KEY], parts[VALUE], tch_tensor_none(), 0,
                          a->is_causal, TCH_NONE};
    tch_tensor *heads = tch_matmul(local, attention_weights(local, stepwise), parts[VALUE]);
    outputs[0] = attention_join_heads(local, heads, a->batch_first);
}

tch_tensor *kernel_self_attention(tch_scope *local, tch_tensor *packed, int64_t heads,
                                  bool batch_first, bool is_causal)
{
    static const kernel_class kernel = {"SelfAttention", backward, reference};
    tch_ints shape;
    attending a;
    attention_job job = {&a, .packed =
                                 tile_is_fastest() ? kernel_elements(local, packed, &shape) : NULL};
    if (job.packed == NULL || shape.count != 3 || shape.data[2] % (PART_COUNT * heads) != 0)
        return NULL;
    a = (attending){shape.data[!batch_first],
                    shape.data[batch_first],
                    heads,
                    shape.data[2] / (PART_COUNT * heads),
                    batch_first,
                    is_causal};
    if (a.steps < FEWEST_STEPS || a.batch * heads < bridge_thread_count(&local->context))
        return NULL;
    tch_tensor *output =
        kernel_allocate(local, TCH_INTS(shape.data[0], shape.data[1], heads * a.size), &job.output);
    run_heads(local, &job, attend_head);
    if (!scope_ok(local) || !kernel_is_finite(job.output, part_floats(&a)))
        return NULL;
    kernel_record(local, &kernel, &a, sizeof a, TCH_TENSORS(packed), TCH_EMPTY(tch_tensors),
                  &output, 1);
    return scope_ok(local) ? output : NULL;
}
