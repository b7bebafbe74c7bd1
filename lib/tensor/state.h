/* Named tensors, in order, with a hash index. */
#ifndef TENSOR_STATE_H
#define TENSOR_STATE_H

#include <torchc/state.h>

#include "tensor/tensor.h"

struct tch_state {
    handle_header header;
    size_t count, capacity;
    char **names;
    tch_tensor **tensors;
    size_t *index; /* 2 * capacity slots, each a position plus 1, or 0 */
};

/* NULL if there is no such name. */
tch_tensor *state_find(const tch_state *state, const char *name);

#endif
