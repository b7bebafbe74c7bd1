#include "cpu/cell.h"

#include "cpu/vector/maths.h"

VECTOR_INLINE vector gate_at(const cell_step *s, int gate, int64_t i, int64_t count)
{
    return vector_load(s->from_input + gate * s->hidden + i, count) +
           vector_load(s->from_state + gate * s->hidden + i, count);
}

VECTOR_INLINE vector next_lstm_state(const cell_step *s, int64_t i, int64_t count)
{
    vector gates[LSTM_GATE_COUNT];
    EACH(gate, LSTM_GATE_COUNT) {
        const vector x = gate_at(s, gate, i, count);
        gates[gate] = gate == LSTM_CANDIDATE ? vector_tanh(x) : vector_sigmoid(x);
    }
    const vector before = vector_load(s->c + i, count);
    if (s->tape.gates != NULL) {
        EACH(gate, LSTM_GATE_COUNT)
            vector_store(s->tape.gates + gate * s->hidden + i, gates[gate], count);
        vector_store(s->tape.h_before + i, vector_load(s->h + i, count), count);
        vector_store(s->tape.c_before + i, before, count);
    }
    const vector c =
        gates[LSTM_FORGET_GATE] * before + gates[LSTM_INPUT_GATE] * gates[LSTM_CANDIDATE];
    vector_store(s->c + i, c, count);
    return gates[LSTM_OUTPUT_GATE] * vector_tanh(c);
}

VECTOR_INLINE vector next_state(const cell_step *s, int64_t i, int64_t count)
{
    if (s->cell == CPU_LSTM)
        return next_lstm_state(s, i, count);
    vector first = gate_at(s, 0, i, count);
    if (s->cell == CPU_RNN_TANH)
        return vector_tanh(first);
    if (s->cell == CPU_RNN_RELU)
        return vector_max(vector_of(0), first);
    vector second = vector_sigmoid(gate_at(s, 1, i, count));
    int64_t third = 2 * s->hidden + i;
    vector fresh = vector_tanh(vector_load(s->from_input + third, count) +
                               vector_sigmoid(first) * vector_load(s->from_state + third, count));
    return fresh + second * (vector_load(s->h + i, count) - fresh);
}

void VARIANT(update_cell)(const cell_step *step)
{
    const cell_step s = *step;
    FOR_EACH_VECTOR(i, count, s.hidden, {
        vector h = next_state(&s, i, count);
        vector_store(s.h + i, h, count);
        vector_store(s.out + i, h, count);
    });
}

VECTOR_INLINE void backward_some(const cell_backward_step *s, int64_t i, int64_t count)
{
    const int64_t n = s->hidden;
    const vector in = vector_load(s->gates + LSTM_INPUT_GATE * n + i, count);
    const vector forget = vector_load(s->gates + LSTM_FORGET_GATE * n + i, count);
    const vector candidate = vector_load(s->gates + LSTM_CANDIDATE * n + i, count);
    const vector out = vector_load(s->gates + LSTM_OUTPUT_GATE * n + i, count);
    const vector before = vector_load(s->c_before + i, count);
    const vector squashed = vector_tanh(forget * before + in * candidate);
    const vector dh = vector_load(s->h_grad + i, count) + vector_load(s->out_grad + i, count);
    const vector dc = vector_load(s->c_grad + i, count) + dh * out * (1 - squashed * squashed);
    float *grads = s->gate_grads + i;
    vector_store(grads + LSTM_INPUT_GATE * n, dc * candidate * in * (1 - in), count);
    vector_store(grads + LSTM_FORGET_GATE * n, dc * before * forget * (1 - forget), count);
    vector_store(grads + LSTM_CANDIDATE * n, dc * in * (1 - candidate * candidate), count);
    vector_store(grads + LSTM_OUTPUT_GATE * n, dh * squashed * out * (1 - out), count);
    vector_store(s->c_grad + i, dc * forget, count);
}

void VARIANT(backward_cell)(const cell_backward_step *step)
{
    const cell_backward_step s = *step;
    FOR_EACH_VECTOR(i, count, s.hidden, backward_some(&s, i, count));
}
