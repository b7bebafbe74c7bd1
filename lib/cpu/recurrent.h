/* One direction of one recurrent layer. The product with its input has been done already. */
#ifndef CPU_RECURRENT_H
#define CPU_RECURRENT_H

#include "cpu/product.h"

typedef enum {
    CPU_LSTM,
    CPU_GRU,
    CPU_RNN_TANH,
    CPU_RNN_RELU
} cpu_cell;

/* An LSTM's gates, in PyTorch's order. */
enum {
    LSTM_INPUT_GATE,
    LSTM_FORGET_GATE,
    LSTM_CANDIDATE,
    LSTM_OUTPUT_GATE,
    LSTM_GATE_COUNT
};

/* What an LSTM's backward pass needs of each step, as [time][batch][...] without gaps: the gates
 * after their activations, which may replace those that were given, and the state before. */
typedef struct {
    float *gates, *h_before, *c_before;
} cpu_lstm_tape;

/* `gates` is the input times weight_ih, plus bias_ih. Each pair of strides is for time and batch.
 */
typedef struct {
    cpu_cell cell;
    int64_t length, batch, hidden;
    int64_t gate_strides[2], out_strides[2];
    bool is_reversed, allows_bfloat16;
    cpu_lstm_tape tape; /* a run fills it, unless it is all NULL */

    /* cpu_recurrent_prepare() fills in the rest. */
    size_t packed_bytes, workspace_bytes;
    product_format format;
} cpu_recurrent;

void cpu_recurrent_prepare(cpu_recurrent *layer, int workers);

/* From weight_hh, which is row-major, and bias_hh or NULL, as cpu_conv_pack() does. */
void cpu_recurrent_pack(const cpu_recurrent *layer, const float *weight, const float *bias,
                        void *packed);

/* `first` and `last` are h, and for an LSTM also c. Each is [batch][hidden], without gaps. */
void cpu_recurrent_run(const cpu_thread_pool *thread_pool, const cpu_recurrent *layer,
                       const void *packed, const float *gates, const float *const first[2],
                       float *out, float *const last[2]);

/* The gradients of an LSTM layer, without gaps. `h` and `c` come as those of the last state, and
 * leave as those of the first. `gates` receives those of the gates before their activations. */
typedef struct {
    const float *out;
    float *h, *c, *gates;
} cpu_lstm_grads;

size_t cpu_lstm_backward_workspace(const cpu_recurrent *layer);

/* `weight` is weight_hh. The layer has its tape, and need not be prepared. */
void cpu_lstm_backward(const cpu_thread_pool *thread_pool, const cpu_recurrent *layer,
                       const float *weight, const cpu_lstm_grads *grads);

#endif
