/* The inputs of one run, and the key that finds their recording. */
#ifndef PLAN_REQUEST_H
#define PLAN_REQUEST_H

#include "plan/source.h"
#include "plan/view.h"
#include "tensor/tensor.h"

enum {
    REQUEST_INLINE_INPUTS = 64, /* more than these need an allocation */
    KEY_WORDS_PER_INPUT = 1 + VIEW_MAX_RANK
};

/* The modes, and each input's dtype, device and shape. */
typedef struct {
    int64_t *words;
    size_t length;
    uint64_t hash; /* never 0 */
    const tch_value *nesting;
} plan_key;

typedef struct {
    bridge_tensor *impl;
    void *data;   /* contiguous; NULL on a GPU */
    bool is_copy; /* of the caller's, which is not contiguous */
} placed_tensor;

typedef struct plan_request {
    plan_values given;
    const tch_state *state; /* a fork's, or NULL for the network's own */
    const char *obstacle;   /* why it cannot be replayed, after "it"; or NULL */
    bool is_on_gpu;
    plan_key key;
    placed_tensor *inputs;

    int64_t inline_words[1 + REQUEST_INLINE_INPUTS * KEY_WORDS_PER_INPUT];
    placed_tensor inline_inputs[REQUEST_INLINE_INPUTS];
} plan_request;

/* Checks the tensors. Any copies that it makes belong to `local`. */
bool request_read(tch_scope *local, plan_values given, const tch_state *state,
                  plan_request *request);

bool key_equals(const plan_key *a, const plan_key *b);

#endif
