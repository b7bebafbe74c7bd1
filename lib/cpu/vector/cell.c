#include "cpu/cell.h"

#include "cpu/vector/maths.h"

VECTOR_INLINE vector gate_at(const cell_step *s, int gate, int64_t i, int64_t count)
{
    return vector_load(s->from_input + gate * s->hidden + i, count) +
           vector_load(s->from_state + gate * s->hidden + i, count);
}

VECTOR_INLINE vector next_state(const cell_step *s, int64_t i, int64_t count)
{
    vector first = gate_at(s, 0, i, count);
    if (s->cell == CPU_RNN_TANH)
        return vector_tanh(first);
    if (s->cell == CPU_RNN_RELU)
        return vector_max(vector_of(0), first);
    vector second = vector_sigmoid(gate_at(s, 1, i, count));
    if (s->cell == CPU_GRU) {
        int64_t third = 2 * s->hidden + i;
        vector fresh =
            vector_tanh(vector_load(s->from_input + third, count) +
                        vector_sigmoid(first) * vector_load(s->from_state + third, count));
        return fresh + second * (vector_load(s->h + i, count) - fresh);
    }
    vector c = second * vector_load(s->c + i, count) +
               vector_sigmoid(first) * vector_tanh(gate_at(s, 2, i, count));
    vector_store(s->c + i, c, count);
    return vector_sigmoid(gate_at(s, 3, i, count)) * vector_tanh(c);
}

void VARIANT(update_cell)(const cell_step *stride)
{
    const cell_step s = *stride;
    FOR_EACH_VECTOR(i, count, s.hidden, {
        vector h = next_state(&s, i, count);
        vector_store(s.h + i, h, count);
        vector_store(s.out + i, h, count);
    });
}
