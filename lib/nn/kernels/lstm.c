/* One LSTM layer in one direction.
 *
 * What does not depend on the step before is one large product over all steps. The recurrent weight
 * is packed once, and a few examples at a time then run through all steps with it in the cache. */
#include <torchc/ops.h>

#include "nn/kernels/kernel.h"
#include "nn/kernels/kernels.h"
#include "nn/kernels/tile.h"

enum {
    OUTPUT,
    LAST_H,
    LAST_C,
    OUTPUT_COUNT
};

/* The gates, in PyTorch's order. */
enum {
    INPUT_GATE,
    FORGET_GATE,
    CANDIDATE,
    OUTPUT_GATE,
    GATE_COUNT
};

enum {
    BAND = 16, /* examples that run together */
    FEWEST_STEPS = 4,
    FEWEST_ROWS = 32, /* steps times examples, to pay for packing */
    LARGEST_STATE = 512
};

typedef struct {
    int64_t steps, batch, input_size, size;
    bool is_reversed;
} lstm_sizes;

typedef struct {
    lstm_sizes n;
    tile_panels weight;
    /* For each step and example: the gates, and the state that the step began with. */
    float *gates, *h_before, *c_before;
    float *gate_grads;
    /* In a backward pass these are the gradients, and `h` and `c` go from the last to the first. */
    float *output, *h, *c;
} lstm_job;

static int64_t row_at(const lstm_sizes *n, int64_t step, int64_t example)
{
    return (n->is_reversed ? n->steps - 1 - step : step) * n->batch + example;
}

/* `from_state` is what the state adds to the gates. */
VECTOR_INLINE void advance(const lstm_job *job, int64_t row, int64_t example,
                           const float *from_state)
{
    const int64_t size = job->n.size;
    float *gates = job->gates + row * GATE_COUNT * size;
    float *h = job->h + example * size;
    float *c = job->c + example * size;
    memcpy(job->h_before + row * size, h, (size_t)size * sizeof *h);
    memcpy(job->c_before + row * size, c, (size_t)size * sizeof *c);
    for (int64_t gate = 0; gate < GATE_COUNT; gate++) {
        for (int64_t i = gate * size, left = size; left > 0; i += LANES, left -= LANES) {
            vector x = vector_load(gates + i, left) + vector_load(from_state + i, left);
            if (gate == CANDIDATE)
                vector_store(gates + i, vector_tanh(x), left);
            else
                vector_store(gates + i, vector_sigmoid(x), left);
        }
    }
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES) {
        vector cell = vector_load(gates + FORGET_GATE * size + i, left) * vector_load(c + i, left) +
                      vector_load(gates + INPUT_GATE * size + i, left) *
                          vector_load(gates + CANDIDATE * size + i, left);
        vector_store(c + i, cell, left);
        vector_store(h + i, vector_load(gates + OUTPUT_GATE * size + i, left) * vector_tanh(cell),
                     left);
    }
    memcpy(job->output + row * size, h, (size_t)size * sizeof *h);
}

VECTOR_CODE static void run_band(const void *data, int64_t band, float *workspace)
{
    const lstm_job *job = data;
    int64_t first = band * BAND;
    int64_t count = min_int(BAND, job->n.batch - first);
    for (int64_t step = 0; step < job->n.steps; step++) {
        tile_multiply(rows_of(job->h + first * job->n.size, count, job->n.size), NULL, job->weight,
                      false, workspace, job->weight.columns);
        for (int64_t i = 0; i < count; i++)
            advance(job, row_at(&job->n, step, first + i), first + i,
                    workspace + i * job->weight.columns);
    }
}

VECTOR_INLINE void retreat(const lstm_job *job, int64_t row, int64_t example)
{
    const int64_t size = job->n.size;
    const float *gates = job->gates + row * GATE_COUNT * size;
    float *grads = job->gate_grads + row * GATE_COUNT * size;
    float *c_grad = job->c + example * size;
    for (int64_t i = 0, left = size; left > 0; i += LANES, left -= LANES) {
        vector in = vector_load(gates + INPUT_GATE * size + i, left);
        vector forget = vector_load(gates + FORGET_GATE * size + i, left);
        vector candidate = vector_load(gates + CANDIDATE * size + i, left);
        vector out = vector_load(gates + OUTPUT_GATE * size + i, left);
        vector before = vector_load(job->c_before + row * size + i, left);
        vector squashed = vector_tanh(forget * before + in * candidate);
        vector dh = vector_load(job->h + example * size + i, left) +
                    vector_load(job->output + row * size + i, left);
        vector dc = vector_load(c_grad + i, left) + dh * out * (1.0F - squashed * squashed);
        vector_store(grads + INPUT_GATE * size + i, dc * candidate * in * (1.0F - in), left);
        vector_store(grads + FORGET_GATE * size + i, dc * before * forget * (1.0F - forget), left);
        vector_store(grads + CANDIDATE * size + i, dc * in * (1.0F - candidate * candidate), left);
        vector_store(grads + OUTPUT_GATE * size + i, dh * squashed * out * (1.0F - out), left);
        vector_store(c_grad + i, dc * forget, left);
    }
}

VECTOR_CODE static void backward_band(const void *data, int64_t band, float *workspace)
{
    const lstm_job *job = data;
    int64_t size = job->n.size;
    int64_t first = band * BAND;
    int64_t count = min_int(BAND, job->n.batch - first);
    for (int64_t step = job->n.steps - 1; step >= 0; step--) {
        int64_t row = row_at(&job->n, step, first);
        for (int64_t i = 0; i < count; i++)
            retreat(job, row + i, first + i);
        tile_multiply(rows_of(job->gate_grads + row * GATE_COUNT * size, count, GATE_COUNT * size),
                      NULL, job->weight, false, workspace, job->weight.columns);
        for (int64_t i = 0; i < count; i++)
            memcpy(job->h + (first + i) * size, workspace + i * job->weight.columns,
                   (size_t)size * sizeof *workspace);
    }
}

/* Runs all bands from the state in `h` and `c`, with `weight` as the right operand of each step. */
static void run_bands(tch_scope *local, lstm_job *job, matrix weight, const float *h,
                      const float *c, kernel_piece *piece)
{
    const lstm_sizes *n = &job->n;
    float *packed = kernel_scratch(local, weight.rows * tile_round_up(weight.columns));
    if (packed == NULL)
        return;
    job->weight = tile_pack(weight, packed);
    memcpy(job->h, h, (size_t)(n->batch * n->size) * sizeof *h);
    memcpy(job->c, c, (size_t)(n->batch * n->size) * sizeof *c);
    kernel_run_with_workspace(local, divide_up(n->batch, BAND), n->steps * n->size * n->size,
                              BAND * job->weight.columns, piece, job);
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    const lstm_sizes *n = settings;
    float *const *grads = pass->input_grads;
    int64_t rows = n->steps * n->batch;
    int64_t width = GATE_COUNT * n->size;
    lstm_job job = {*n, .gates = pass->notes[0], pass->notes[1], pass->notes[2],
                    .output = pass->output_grads[OUTPUT]};
    job.gate_grads = kernel_scratch(local, rows * width);
    job.h = grads[LSTM_H] != NULL ? grads[LSTM_H] : kernel_scratch(local, n->batch * n->size);
    job.c = grads[LSTM_C] != NULL ? grads[LSTM_C] : kernel_scratch(local, n->batch * n->size);
    run_bands(local, &job, rows_of(pass->inputs[LSTM_WEIGHT_HH], width, n->size),
              pass->output_grads[LAST_H], pass->output_grads[LAST_C], backward_band);
    if (!scope_ok(local))
        return true;

    matrix gate_grads = rows_of(job.gate_grads, rows, width);
    if (grads[LSTM_X] != NULL)
        product(local, gate_grads, rows_of(pass->inputs[LSTM_WEIGHT_IH], width, n->input_size),
                NULL, rows_of(grads[LSTM_X], rows, n->input_size));
    if (grads[LSTM_WEIGHT_IH] != NULL)
        product(local, transposed(gate_grads), rows_of(pass->inputs[LSTM_X], rows, n->input_size),
                NULL, rows_of(grads[LSTM_WEIGHT_IH], width, n->input_size));
    if (grads[LSTM_WEIGHT_HH] != NULL)
        product(local, transposed(gate_grads), rows_of(job.h_before, rows, n->size), NULL,
                rows_of(grads[LSTM_WEIGHT_HH], width, n->size));
    if (grads[LSTM_BIAS_IH] != NULL)
        sum_rows(gate_grads, grads[LSTM_BIAS_IH]);
    if (grads[LSTM_BIAS_HH] != NULL && grads[LSTM_BIAS_IH] != NULL)
        memcpy(grads[LSTM_BIAS_HH], grads[LSTM_BIAS_IH], (size_t)width * sizeof(float));
    else if (grads[LSTM_BIAS_HH] != NULL)
        sum_rows(gate_grads, grads[LSTM_BIAS_HH]);
    return true;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    bool is_reversed = ((const lstm_sizes *)settings)->is_reversed;
    bool has_bias = inputs[LSTM_BIAS_IH] != tch_tensor_none();
    tch_tensor *x = is_reversed ? tch_flip(local, inputs[LSTM_X], TCH_INTS(0)) : inputs[LSTM_X];
    tch_tensors state = TCH_TENSORS(tch_unsqueeze(local, inputs[LSTM_H], 0),
                                    tch_unsqueeze(local, inputs[LSTM_C], 0));
    tch_tensors results =
        tch_lstm(local, x, state, (tch_tensors){inputs + LSTM_WEIGHT_IH, has_bias ? 4 : 2},
                 has_bias, 1, 0, true, false, false);
    outputs[OUTPUT] = is_reversed ? tch_flip(local, results.data[0], TCH_INTS(0)) : results.data[0];
    outputs[LAST_H] = tch_squeeze_dim(local, results.data[1], 0);
    outputs[LAST_C] = tch_squeeze_dim(local, results.data[2], 0);
}

bool kernel_lstm_suits(tch_scope *local, int64_t steps, int64_t batch, int64_t hidden_size)
{
    return scope_ok(local) && tile_is_fastest() && steps >= FEWEST_STEPS &&
           steps * batch >= FEWEST_ROWS && hidden_size <= LARGEST_STATE &&
           2 * divide_up(batch, BAND) >= bridge_thread_count(&local->context);
}

void kernel_lstm(tch_scope *local, tch_tensor *const *inputs, bool is_reversed,
                 tch_tensor **outputs)
{
    static const kernel_class kernel = {"Lstm", backward, reference};
    lstm_job job = {.n = {tch_tensor_size(local, inputs[LSTM_X], 0),
                          tch_tensor_size(local, inputs[LSTM_X], 1),
                          tch_tensor_size(local, inputs[LSTM_X], 2),
                          tch_tensor_size(local, inputs[LSTM_H], 1), is_reversed}};
    const lstm_sizes *n = &job.n;
    float *given[LSTM_INPUT_COUNT];
    for (size_t i = 0; i < LSTM_INPUT_COUNT; i++) {
        given[i] = kernel_elements(local, inputs[i], NULL);
        if (given[i] == NULL && (i < LSTM_BIAS_IH || inputs[i] != tch_tensor_none())) {
            reference(local, n, inputs, outputs);
            return;
        }
    }
    int64_t rows = n->steps * n->batch;
    int64_t width = GATE_COUNT * n->size;
    tch_tensor *notes[] = {kernel_allocate(local, TCH_INTS(rows, width), &job.gates),
                           kernel_allocate(local, TCH_INTS(rows, n->size), &job.h_before),
                           kernel_allocate(local, TCH_INTS(rows, n->size), &job.c_before)};
    outputs[OUTPUT] = kernel_allocate(local, TCH_INTS(n->steps, n->batch, n->size), &job.output);
    outputs[LAST_H] = kernel_allocate(local, TCH_INTS(n->batch, n->size), &job.h);
    outputs[LAST_C] = kernel_allocate(local, TCH_INTS(n->batch, n->size), &job.c);
    bool has_bias = given[LSTM_BIAS_IH] != NULL && given[LSTM_BIAS_HH] != NULL;
    float *bias = has_bias ? kernel_scratch(local, width) : NULL;
    for (int64_t i = 0; bias != NULL && i < width; i++)
        bias[i] = given[LSTM_BIAS_IH][i] + given[LSTM_BIAS_HH][i];
    if (!scope_ok(local))
        return;
    product(local, rows_of(given[LSTM_X], rows, n->input_size),
            transposed(rows_of(given[LSTM_WEIGHT_IH], width, n->input_size)), bias,
            rows_of(job.gates, rows, width));
    run_bands(local, &job, transposed(rows_of(given[LSTM_WEIGHT_HH], width, n->size)),
              given[LSTM_H], given[LSTM_C], run_band);
    kernel_record(local, &kernel, n, sizeof *n, (tch_tensors){inputs, LSTM_INPUT_COUNT},
                  (tch_tensors){notes, COUNT_OF(notes)}, outputs, OUTPUT_COUNT);
}
