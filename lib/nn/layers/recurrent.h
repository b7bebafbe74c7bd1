/* What recurrent layers and their cells share. */
#ifndef NN_LAYERS_RECURRENT_H
#define NN_LAYERS_RECURRENT_H

#include <torchc/nn_recurrent.h>

#include "nn/layers/layer.h"

/* The kinds of cell, in the order of TCH_VARIANT_RNN_BASE_MODE. */
typedef enum {
    RECURRENT_LSTM,
    RECURRENT_GRU,
    RECURRENT_TANH,
    RECURRENT_RELU
} recurrent_kind;

static inline size_t recurrent_state_count(recurrent_kind kind)
{
    return kind == RECURRENT_LSTM ? 2 : 1;
}

static inline int64_t recurrent_gate_count(recurrent_kind kind)
{
    return kind == RECURRENT_LSTM ? 4 : kind == RECURRENT_GRU ? 3 : 1;
}

/* Turns RECURRENT_TANH into the kind that `nonlinearity` names, and checks the sizes. */
bool recurrent_read(tch_scope *s, recurrent_kind *kind, tch_tag nonlinearity, int64_t input_size,
                    int64_t hidden_size);

/* The parts of the state as given, or zeros if none is. `last_sizes` has the last dimension of
 * each; `shape` has the others, and room for that one. */
void recurrent_first_state(tch_scope *local, recurrent_kind kind, tch_tensor *input,
                           tch_tensor *const *given, int64_t *shape, size_t dims,
                           const int64_t *last_sizes, tch_tensor **state);

#endif
