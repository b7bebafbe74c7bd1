/* One step of a recurrent layer for one sequence, once its products are done. */
#ifndef CPU_CELL_H
#define CPU_CELL_H

#include "cpu/recurrent.h"

typedef struct {
    cpu_cell cell;
    int64_t hidden;
    const float *from_input, *from_state; /* each gate's share */
    float *h, *c;                         /* both are updated */
    float *out;
    cpu_lstm_tape tape; /* this step's part of it */
} cell_step;

typedef void cell_updater(const cell_step *step);
CPU_DECLARE(cell_updater, update_cell);

/* The same step of an LSTM, backward. */
typedef struct {
    int64_t hidden;
    const float *gates, *c_before; /* from the tape */
    const float *out_grad, *h_grad;
    float *c_grad; /* is updated */
    float *gate_grads;
} cell_backward_step;

typedef void cell_backward(const cell_backward_step *step);
CPU_DECLARE(cell_backward, backward_cell);

#endif
