/* The optimizer handle, for the algorithms that make one. */
#ifndef OPTIM_OPTIMIZER_H
#define OPTIM_OPTIMIZER_H

#include <torchc/optim.h>

#include "tensor/tensor.h"

enum {
    OPTIMIZER_MAX_BUFFERS = 3
};

/* A parameter, and what the algorithm remembers of it. */
typedef struct {
    tch_tensor *parameter;
    int64_t steps;                              /* taken before this one */
    tch_tensor *buffers[OPTIMIZER_MAX_BUFFERS]; /* NULL until the algorithm needs one */
} optimizer_slot;

/* Updates one parameter, in a local scope that records nothing. */
typedef void optimizer_update(tch_scope *local, const tch_optimizer *o, optimizer_slot *slot,
                              tch_tensor *grad);

struct tch_optimizer {
    handle_header header;
    optimizer_update *update;
    double lr;
    union {
        tch_sgd_options sgd;
        tch_adam_options adam;
    } options;
    size_t count;
    optimizer_slot slots[];
};

/* An optimizer that `s` owns, with a copy of the checked options. */
tch_optimizer *optimizer_new(tch_scope *s, optimizer_update *update, tch_tensors parameters,
                             double lr, const void *options, size_t size);

/* From 0 up to, but not including, `limit`. Refuses NaN. */
bool optimizer_check_option(tch_scope *s, double value, double limit, const char *name);

/* The gradient to descend: turned round if maximizing, and with the L2 penalty's added. */
tch_tensor *optimizer_descent(tch_scope *local, tch_tensor *parameter, tch_tensor *grad,
                              bool maximize, double weight_decay);

#endif
