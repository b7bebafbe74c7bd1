/* An LSTM, with a step of autograd for each layer and direction. What does not depend on the step
 * before is one large matrix multiplication over all steps. */
#include <torchc/ops.h>

#include "cpu/recurrent.h"
#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

/* The inputs of one layer in one direction. */
enum {
    X, /* (steps, batch, size) */
    FIRST_H,
    FIRST_C,
    WEIGHT_IH,
    WEIGHT_HH,
    BIAS_IH,
    BIAS_HH,
    INPUT_COUNT
};

enum {
    OUTPUT,
    LAST_H,
    LAST_C,
    OUTPUT_COUNT
};

enum {
    FEWEST_STEPS = 4,
    FEWEST_ROWS = 32, /* steps times examples, to pay for packing */
    LARGEST_STATE = 512,
    EXAMPLES_FOR_TWO_THREADS = 16 /* with fewer, libtorch makes better use of the threads */
};

typedef struct {
    cpu_recurrent layer;
    int64_t input_size;
} lstm_sizes;

static int64_t cost_of(const cpu_recurrent *l)
{
    return l->length * l->batch * l->hidden * l->hidden;
}

/* The gradient of a first state, which starts as that of the last. */
static float *state_grad(tch_scope *local, const cpu_recurrent *l, float *wanted, const float *last)
{
    const int64_t count = l->batch * l->hidden;
    float *grad = wanted != NULL ? wanted : kernel_scratch(local, count);
    return grad != NULL ? memcpy(grad, last, (size_t)count * sizeof *grad) : NULL;
}

static void backward_weights(tch_scope *local, const lstm_sizes *n, const kernel_pass *pass,
                             cpu_matrix gate_grads, const float *h_before)
{
    float *const *grads = pass->input_grads;
    if (grads[WEIGHT_IH] != NULL)
        kernel_multiply(local,
                        (cpu_gemm){cpu_transposed(gate_grads),
                                   cpu_matrix_of(pass->inputs[X], gate_grads.rows, n->input_size),
                                   .out = grads[WEIGHT_IH]});
    if (grads[WEIGHT_HH] != NULL)
        kernel_multiply(local, (cpu_gemm){cpu_transposed(gate_grads),
                                          cpu_matrix_of(h_before, gate_grads.rows, n->layer.hidden),
                                          .out = grads[WEIGHT_HH]});
    if (grads[BIAS_IH] != NULL)
        kernel_sum_rows(local, gate_grads, grads[BIAS_IH]);
    if (grads[BIAS_HH] != NULL && grads[BIAS_IH] != NULL)
        memcpy(grads[BIAS_HH], grads[BIAS_IH], (size_t)gate_grads.columns * sizeof(float));
    else if (grads[BIAS_HH] != NULL)
        kernel_sum_rows(local, gate_grads, grads[BIAS_HH]);
}

/* The notes are the tape. */
static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    const lstm_sizes *n = settings;
    cpu_recurrent l = n->layer;
    l.tape = (cpu_lstm_tape){pass->notes[0], pass->notes[1], pass->notes[2]};
    const int64_t rows = l.length * l.batch;
    const int64_t width = LSTM_GATE_COUNT * l.hidden;
    const cpu_lstm_grads grads = {
        pass->output_grads[OUTPUT],
        state_grad(local, &l, pass->input_grads[FIRST_H], pass->output_grads[LAST_H]),
        state_grad(local, &l, pass->input_grads[FIRST_C], pass->output_grads[LAST_C]),
        kernel_scratch(local, rows * width)};
    KERNEL_THREADS(threads, local, cost_of(&l));
    if (!thread_pool_take_workspace(&threads, cpu_lstm_backward_workspace(&l)))
        return true;
    cpu_lstm_backward(&threads.thread_pool, &l, pass->inputs[WEIGHT_HH], &grads);

    const cpu_matrix gate_grads = cpu_matrix_of(grads.gates, rows, width);
    if (pass->input_grads[X] != NULL)
        kernel_multiply(local,
                        (cpu_gemm){gate_grads,
                                   cpu_matrix_of(pass->inputs[WEIGHT_IH], width, n->input_size),
                                   .out = pass->input_grads[X]});
    backward_weights(local, n, pass, gate_grads, l.tape.h_before);
    return true;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    bool is_reversed = ((const lstm_sizes *)settings)->layer.is_reversed;
    bool has_bias = is_given(inputs[BIAS_IH]);
    tch_tensor *x = is_reversed ? tch_flip(local, inputs[X], TCH_INTS(0)) : inputs[X];
    tch_tensors state = TCH_TENSORS(tch_unsqueeze(local, inputs[FIRST_H], 0),
                                    tch_unsqueeze(local, inputs[FIRST_C], 0));
    tch_tensors results =
        tch_lstm(local, x, state, (tch_tensors){inputs + WEIGHT_IH, has_bias ? 4 : 2}, has_bias, 1,
                 0, true, false, false);
    outputs[OUTPUT] = is_reversed ? tch_flip(local, results.data[0], TCH_INTS(0)) : results.data[0];
    outputs[LAST_H] = tch_squeeze_dim(local, results.data[1], 0);
    outputs[LAST_C] = tch_squeeze_dim(local, results.data[2], 0);
}

/* Runs the steps, from gates that hold the input's share. */
static void run_steps(tch_scope *local, cpu_recurrent l, float *const *given, float *const *made)
{
    KERNEL_THREADS(threads, local, cost_of(&l));
    cpu_recurrent_prepare(&l, threads.thread_pool.workers);
    float *packed = kernel_scratch(local, (int64_t)(l.packed_bytes / sizeof(float)));
    if (!thread_pool_take_workspace(&threads, l.workspace_bytes))
        return;
    cpu_recurrent_pack(&l, given[WEIGHT_HH], given[BIAS_HH], packed);
    cpu_recurrent_run(&threads.thread_pool, &l, packed, l.tape.gates,
                      (const float *const[]){given[FIRST_H], given[FIRST_C]}, made[OUTPUT],
                      made + LAST_H);
}

/* The inputs are plain and contiguous. */
static void run_direction(tch_scope *local, tch_tensor *const *inputs, bool is_reversed,
                          tch_tensor **outputs)
{
    static const kernel_class kernel = {"Lstm", backward, reference, false};
    float *given[INPUT_COUNT];
    for (size_t i = 0; i < INPUT_COUNT; i++)
        given[i] = kernel_elements(local, inputs[i], NULL);
    const int64_t steps = tch_tensor_size(local, inputs[X], 0);
    const int64_t batch = tch_tensor_size(local, inputs[X], 1);
    const int64_t hidden = tch_tensor_size(local, inputs[FIRST_H], 1);
    const int64_t rows = steps * batch;
    const int64_t width = LSTM_GATE_COUNT * hidden;
    const lstm_sizes n = {{CPU_LSTM,
                           steps,
                           batch,
                           hidden,
                           {batch * width, width},
                           {batch * hidden, hidden},
                           .is_reversed = is_reversed},
                          tch_tensor_size(local, inputs[X], 2)};
    cpu_recurrent l = n.layer;
    tch_tensor *notes[] = {kernel_allocate(local, TCH_INTS(rows, width), &l.tape.gates),
                           kernel_allocate(local, TCH_INTS(rows, hidden), &l.tape.h_before),
                           kernel_allocate(local, TCH_INTS(rows, hidden), &l.tape.c_before)};
    float *made[OUTPUT_COUNT];
    outputs[OUTPUT] = kernel_allocate(local, TCH_INTS(steps, batch, hidden), &made[OUTPUT]);
    outputs[LAST_H] = kernel_allocate(local, TCH_INTS(batch, hidden), &made[LAST_H]);
    outputs[LAST_C] = kernel_allocate(local, TCH_INTS(batch, hidden), &made[LAST_C]);
    kernel_multiply(local,
                    (cpu_gemm){cpu_matrix_of(given[X], rows, n.input_size),
                               cpu_transposed(cpu_matrix_of(given[WEIGHT_IH], width, n.input_size)),
                               l.tape.gates, .bias = given[BIAS_IH]});
    run_steps(local, l, given, made);
    kernel_record(
        local,
        &(kernel_call){
            &kernel, &n, sizeof n, {inputs, INPUT_COUNT}, .notes = {notes, COUNT_OF(notes)}},
        outputs, OUTPUT_COUNT);
}

static bool suits(tch_scope *local, const lstm_call *call)
{
    for (size_t i = 0; i < call->weights.count; i++) {
        if (kernel_elements(local, call->weights.data[i], NULL) == NULL)
            return false;
    }
    const int64_t steps = tch_tensor_size(local, call->input, call->batch_first);
    const int64_t batch = tch_tensor_size(local, call->input, !call->batch_first);
    const int64_t hidden = tch_tensor_size(local, call->state[1], -1);
    const bool is_projected = tch_tensor_size(local, call->state[0], -1) != hidden;
    return scope_ok(local) && !is_projected && steps >= FEWEST_STEPS &&
           steps * batch >= FEWEST_ROWS && hidden <= LARGEST_STATE &&
           2 * divide_up(batch, EXAMPLES_FOR_TWO_THREADS) >= bridge_thread_count(&local->context);
}

/* NULL unless the kernel can read the tensor, or a copy of it. */
static tch_tensor *without_gaps(tch_scope *local, tch_tensor *t)
{
    t = tch_contiguous(local, t);
    return kernel_elements(local, t, NULL) != NULL ? t : NULL;
}

/* Layer by layer, with the steps first, as libtorch lays its output out too. */
bool kernel_lstm(tch_scope *local, const lstm_call *call, tch_tensor **results)
{
    if (!suits(local, call))
        return false;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL, "aten::lstm");
    tch_tensor *x = without_gaps(local, call->batch_first ? tch_transpose(local, call->input, 0, 1)
                                                          : call->input);
    tch_tensor *state[] = {without_gaps(local, call->state[0]),
                           without_gaps(local, call->state[1])};
    if (x == NULL || state[0] == NULL || state[1] == NULL)
        return false;
    const size_t directions = 1 + call->is_bidirectional;
    const size_t passes = (size_t)call->layers * directions;
    const size_t weights_each = call->weights.count / passes;
    tch_tensor **last = scope_reserve(local, 2 * passes, sizeof(void *)); /* each h, then each c */
    for (size_t pass = 0; pass < passes && scope_ok(local);) {
        if (pass > 0 && call->dropout > 0)
            x = tch_dropout(local, x, call->dropout, true);
        tch_tensor *sides[2] = {NULL};
        for (size_t side = 0; side < directions; side++, pass++) {
            tch_tensor *inputs[INPUT_COUNT] = {x, [BIAS_IH] = tch_tensor_none(), tch_tensor_none()};
            for (size_t i = 0; i < 2; i++)
                inputs[FIRST_H + i] = tch_select(local, state[i], 0, (int64_t)pass);
            memcpy(inputs + WEIGHT_IH, call->weights.data + pass * weights_each,
                   weights_each * sizeof(void *));
            tch_tensor *outputs[OUTPUT_COUNT] = {NULL};
            if (scope_ok(local))
                run_direction(local, inputs, side == 1, outputs);
            sides[side] = outputs[OUTPUT];
            last[pass] = outputs[LAST_H];
            last[passes + pass] = outputs[LAST_C];
        }
        x = call->is_bidirectional ? tch_cat_with(local, (tch_tensors){sides, 2}, 2) : sides[0];
    }
    if (!scope_ok(local))
        return false;
    results[OUTPUT] = call->batch_first ? tch_transpose(local, x, 0, 1) : x;
    results[LAST_H] = tch_stack(local, (tch_tensors){last, passes});
    results[LAST_C] = tch_stack(local, (tch_tensors){last + passes, passes});
    return scope_ok(local);
}
