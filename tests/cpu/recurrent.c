/* Recurrent layers, against their equations in double precision. */
#include "cpu/recurrent.h"

#include "support.h"

enum {
    MOST_HIDDEN = 200
};

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

/* `x` and `u` are the gates' shares from the input and from the state. */
static void update(cpu_cell cell, int64_t n, const float *x, const double *u, double *h, double *c)
{
    for (int64_t i = 0; i < n; i++) {
        double first = x[i] + u[i];
        if (cell == CPU_LSTM) {
            c[i] = sigmoid(x[n + i] + u[n + i]) * c[i] +
                   sigmoid(first) * tanh(x[2 * n + i] + u[2 * n + i]);
            h[i] = sigmoid(x[3 * n + i] + u[3 * n + i]) * tanh(c[i]);
        } else if (cell == CPU_GRU) {
            double keep = sigmoid(x[n + i] + u[n + i]);
            h[i] = keep * h[i] + (1 - keep) * tanh(x[2 * n + i] + sigmoid(first) * u[2 * n + i]);
        } else {
            h[i] = cell == CPU_RNN_TANH ? tanh(first) : fmax(first, 0);
        }
    }
}

static void check_layer(cpu_recurrent l)
{
    int64_t n = l.hidden;
    int64_t width = (l.cell == CPU_LSTM ? 4 : l.cell == CPU_GRU ? 3 : 1) * n;
    bool is_batch_first = random_between(0, 1);
    l.gate_strides[0] = width * (is_batch_first ? 1 : l.batch);
    l.gate_strides[1] = width * (is_batch_first ? l.length : 1);
    l.out_strides[0] = n * l.batch;
    l.out_strides[1] = n;
    float *weight = random_floats(width * n);
    for (int64_t i = 0; i < width * n; i++)
        weight[i] /= sqrtf((float)n);
    const float *bias = random_between(0, 1) ? random_floats(width) : NULL;
    const float *gates = random_floats(l.length * l.batch * width);
    const float *first[] = {random_floats(l.batch * n), random_floats(l.batch * n)};
    float *last[] = {guarded_floats(l.batch * n), guarded_floats(l.batch * n)};
    float *out = guarded_floats(l.length * l.batch * n);
    int workers = (int)random_between(1, 3);
    cpu_recurrent_prepare(&l, workers);
    void *packed = guarded(l.packed_bytes);
    cpu_recurrent_pack(&l, weight, bias, packed);
    cpu_thread_pool thread_pool = test_thread_pool(workers, l.workspace_bytes);
    cpu_recurrent_run(&thread_pool, &l, packed, gates, first, out, last);

    double tolerance = l.allows_bfloat16 ? 1e-2 : 1e-5;
    bool is_right = true;
    for (int64_t b = 0; b < l.batch; b++) {
        double h[MOST_HIDDEN];
        double c[MOST_HIDDEN];
        double u[4 * MOST_HIDDEN] = {0};
        for (int64_t i = 0; i < n; i++) {
            h[i] = first[0][b * n + i];
            c[i] = first[1][b * n + i];
        }
        for (int64_t stride = 0; stride < l.length; stride++) {
            int64_t t = l.is_reversed ? l.length - 1 - stride : stride;
            for (int64_t k = 0; k < width; k++) {
                u[k] = bias != NULL ? bias[k] : 0;
                for (int64_t i = 0; i < n; i++)
                    u[k] += weight[k * n + i] * h[i];
            }
            update(l.cell, n, gates + t * l.gate_strides[0] + b * l.gate_strides[1], u, h, c);
            for (int64_t i = 0; i < n; i++)
                is_right &= is_close(out[(t * l.batch + b) * n + i], h[i], tolerance);
        }
        for (int64_t i = 0; i < n; i++)
            is_right &= is_close(last[0][b * n + i], h[i], tolerance) &&
                        is_close(last[1][b * n + i], l.cell == CPU_LSTM ? c[i] : NAN, tolerance);
    }
    ck_assert_msg(is_right, "cell %d, batch %" PRId64 ", hidden %" PRId64, l.cell, l.batch, n);
    free_guarded();
}

KERNEL_TEST(each_cell_in_both_directions)
{
    for (int i = 0; i < 80; i++)
        check_layer((cpu_recurrent){
            (cpu_cell)(i % 4), random_between(1, 5), random_between(1, i % 5 ? 3 : 12),
            random_between(1, i % 3 ? 40 : MOST_HIDDEN), .is_reversed = random_between(0, 1)});
}

KERNEL_TEST(weights_in_bfloat16)
{
    for (int64_t batch = 1; batch <= 3; batch++)
        check_layer((cpu_recurrent){CPU_LSTM, 4, batch, MOST_HIDDEN, .allows_bfloat16 = true});
}

/* The inputs of an LSTM that have gradients, or the weights of its outputs in a loss. */
typedef struct {
    const float *steps, *h, *c;
} lstm_arrays;

/* The loss, with the inputs moved `distance` along `direction`. */
static double lstm_loss(const cpu_recurrent *l, const float *weight, lstm_arrays in,
                        lstm_arrays direction, double distance, lstm_arrays slopes)
{
    const int64_t n = l->hidden, width = LSTM_GATE_COUNT * n;
    double loss = 0;
    for (int64_t b = 0; b < l->batch; b++) {
        double h[MOST_HIDDEN], c[MOST_HIDDEN], u[LSTM_GATE_COUNT * MOST_HIDDEN] = {0};
        for (int64_t i = 0; i < n; i++) {
            h[i] = in.h[b * n + i] + distance * direction.h[b * n + i];
            c[i] = in.c[b * n + i] + distance * direction.c[b * n + i];
        }
        for (int64_t step = 0; step < l->length; step++) {
            const int64_t row = (l->is_reversed ? l->length - 1 - step : step) * l->batch + b;
            for (int64_t k = 0; k < width; k++) {
                u[k] = distance * direction.steps[row * width + k];
                for (int64_t i = 0; i < n; i++)
                    u[k] += weight[k * n + i] * h[i];
            }
            update(CPU_LSTM, n, in.steps + row * width, u, h, c);
            for (int64_t i = 0; i < n; i++)
                loss += h[i] * slopes.steps[row * n + i];
        }
        for (int64_t i = 0; i < n; i++)
            loss += h[i] * slopes.h[b * n + i] + c[i] * slopes.c[b * n + i];
    }
    return loss;
}

static float *copy_of(const float *numbers, int64_t count)
{
    return memcpy(guarded_floats(count), numbers, (size_t)count * sizeof *numbers);
}

/* Whether the tape has, for each step, the output of the step before. */
static bool holds_states(const cpu_recurrent *l, const float *first, const float *out)
{
    const int64_t size = l->batch * l->hidden;
    bool is_right = true;
    for (int64_t time = 0; time < l->length; time++) {
        const int64_t before = l->is_reversed ? time + 1 : time - 1;
        const float *expected = before < 0 || before == l->length ? first : out + before * size;
        for (int64_t i = 0; i < size; i++)
            is_right &= l->tape.h_before[time * size + i] == expected[i];
    }
    return is_right;
}

static void check_lstm_backward(cpu_recurrent l)
{
    const int64_t n = l.hidden, width = LSTM_GATE_COUNT * n;
    const int64_t state = l.batch * n, gates = l.length * l.batch * width;
    l.gate_strides[0] = l.batch * (l.gate_strides[1] = width);
    l.out_strides[0] = l.batch * (l.out_strides[1] = n);
    float *weight = random_floats(width * n);
    for (int64_t i = 0; i < width * n; i++)
        weight[i] /= sqrtf((float)n);
    const lstm_arrays in = {random_floats(gates), random_floats(state), random_floats(state)};
    const lstm_arrays along = {random_floats(gates), random_floats(state), random_floats(state)};
    const lstm_arrays slopes = {random_floats(l.length * state), random_floats(state),
                                random_floats(state)};
    l.tape = (cpu_lstm_tape){copy_of(in.steps, gates), guarded_floats(l.length * state),
                             guarded_floats(l.length * state)};
    const int workers = (int)random_between(1, 3);
    cpu_recurrent_prepare(&l, workers);
    void *packed = guarded(l.packed_bytes);
    cpu_recurrent_pack(&l, weight, NULL, packed);
    float *out = guarded_floats(l.length * state);
    cpu_thread_pool thread_pool = test_thread_pool(workers, l.workspace_bytes);
    cpu_recurrent_run(&thread_pool, &l, packed, l.tape.gates, (const float *[]){in.h, in.c}, out,
                      (float *[]){guarded_floats(state), guarded_floats(state)});
    ck_assert(holds_states(&l, in.h, out));

    const cpu_lstm_grads grads = {slopes.steps, copy_of(slopes.h, state), copy_of(slopes.c, state),
                                  guarded_floats(gates)};
    thread_pool = test_thread_pool(workers, cpu_lstm_backward_workspace(&l));
    cpu_lstm_backward(&thread_pool, &l, weight, &grads);
    double slope = 0;
    for (int64_t i = 0; i < gates; i++)
        slope += (double)grads.gates[i] * along.steps[i];
    for (int64_t i = 0; i < state; i++)
        slope += (double)grads.h[i] * along.h[i] + (double)grads.c[i] * along.c[i];
    const double distance = 1e-5;
    const double rise = lstm_loss(&l, weight, in, along, distance, slopes) -
                        lstm_loss(&l, weight, in, along, -distance, slopes);
    ck_assert_msg(is_close(slope, rise / (2 * distance), 2e-5), "%g, not %g", slope,
                  rise / (2 * distance));
    free_guarded();
}

KERNEL_TEST(the_gradients_of_an_lstm_match_differences_of_its_loss)
{
    for (int i = 0; i < 30; i++)
        check_lstm_backward((cpu_recurrent){CPU_LSTM, random_between(1, 5), random_between(1, 12),
                                            random_between(1, i % 5 ? 40 : MOST_HIDDEN),
                                            .is_reversed = i % 2});
}
