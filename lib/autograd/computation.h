/* Computations from tensors to tensors, which autograd runs on a user's behalf. */
#ifndef AUTOGRAD_COMPUTATION_H
#define AUTOGRAD_COMPUTATION_H

#include "ops/engine_call.h"

bool output_count_check(tch_scope *s, size_t count);

/* Checks a list. Its `data` is NULL after failing. */
static inline bridge_tensors unwrap_tensors(tch_scope *s, tch_tensors list, bool may_be_none,
                                            const char *name)
{
    return (bridge_tensors){
        scope_ok(s) ? tensor_unwrap_all(s, list, may_be_none, name, NULL) : NULL, list.count};
}

/* Runs a closure that holds a tch_compute_callback. `local` owns the outputs. */
tch_tensors computation_call(tch_scope *local, const closure *c, tch_tensors inputs,
                             size_t output_count);

typedef struct {
    /* Returns outputs that `local` owns. Inputs and outputs may be tch_tensor_none(). */
    tch_tensors (*run)(tch_scope *local, const void *handle, tch_tensors inputs,
                       size_t output_count);
    const void *handle;
    size_t output_count; /* only passed on to `run` */
} computation;

/* Runs a computation now, and again in each backward pass. `s` owns the outputs. */
tch_tensors computation_checkpoint(tch_scope *s, computation work, tch_tensors inputs);

#endif
