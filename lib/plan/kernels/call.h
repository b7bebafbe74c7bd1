/* The node that calls one of libtorch's operators. A recording has no other kind. */
#ifndef PLAN_KERNELS_CALL_H
#define PLAN_KERNELS_CALL_H

#include "ops/guard.h"
#include "plan/graph.h"

typedef struct {
    const char *name;
    size_t first, count; /* its tensors, among the node's inputs */
    bridge_arg value;    /* the argument, if it has no tensors */
    tch_value *owner;    /* of a value that is no plain data, or NULL */
} call_argument;

/* The node's outputs are the tensors that the operator returns, absent where they are not new, and
 * then those that it writes to. */
typedef struct {
    const bridge_op *op;      /* NULL if this libtorch lacks it */
    const op_guard *guard;    /* checks the values of its arguments at each run; or NULL */
    const char *name;         /* without "aten::" */
    call_argument *arguments; /* one for each parameter */
    size_t argument_count, result_count;
    bool is_layout_assumed; /* its results were never seen, and are copied if they lie otherwise */
    /* The input that the call rewrites whole, which the graph takes for a new tensor; or
     * SIZE_MAX. */
    size_t renewed;
} call_settings;

extern const node_kernel call_kernel;

/* Visits the tensors in values and in lists among them; an absent one in a list is NULL. */
typedef bool tensor_visitor(void *state, size_t value_index, bridge_tensor *tensor);
bool visit_tensors(const bridge_value *values, size_t count, tensor_visitor *visit, void *state);

#endif
