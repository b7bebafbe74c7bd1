/* The node that has the backend run an operator. Before lowering, a graph has hardly any other
 * kind. */
#ifndef PLAN_KERNELS_CALL_H
#define PLAN_KERNELS_CALL_H

#include "backend/operator.h"
#include "plan/graph.h"

typedef struct {
    const char *name;
    size_t first, count; /* its tensors, among the node's inputs */
    bridge_arg value;    /* the argument, if it has no tensors */
    tch_value *owner;    /* the backend's own form of it, into which `value` may point; or NULL */
} call_argument;

/* The node's outputs are the tensors that the operator returns, absent where they are not new, and
 * then those that it writes to. */
typedef struct {
    const bridge_op *op;      /* NULL if the backend lacks it */
    const void *callee;       /* the backend's record, if each run must check the arguments */
    const char *name;         /* without "aten::" */
    call_argument *arguments; /* one for each parameter */
    size_t argument_count, result_count;
    bool is_layout_assumed; /* its results were never seen, and are copied if they lie otherwise */
    /* The input that the call rewrites whole, which the graph takes for a new tensor; or
     * SIZE_MAX. */
    size_t renewed;
} call_settings;

extern const node_kernel call_kernel;

#endif
