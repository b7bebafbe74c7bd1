/* Walking an exported graph, node by node. The backend binds each node to a function. To interpret
 * the graph is to call those, and the scheduler puts a function of its own in their place. */
#ifndef WALK_WALK_H
#define WALK_WALK_H

#include "backend/operator.h"
#include "graph/program.h"
#include "tensor/tensor.h"

/* A tensor, a number, or with neither None. */
typedef struct run_value {
    tch_tensor *tensor;
    tch_scalar number;
} run_value;

typedef struct bound_step bound_step;

/* A program's nodes, bound to the backend's operators. Many threads may use it at once. */
typedef struct {
    const program *program;
    const struct operator_set *operators;
    bound_step *steps;  /* by the index of their nodes */
    bool reads_strides; /* some node does, so an input's layout bears on the result */
    /* Of the top graph. For each value, whether the program may write to its storage; and for each
     * node, whether it may do so to that of the node's first input, from that node on. For
     * a node that holds graphs, any storage that they use counts. */
    bool *is_written, *is_source_written;
    arena memory;
} interpreter;

static inline bool interpreter_writes(const interpreter *bound, const program_argument *top_value)
{
    return top_value->kind == ARGUMENT_TENSOR && bound->is_written[top_value->value];
}

/* One node while it runs. */
typedef struct node_run {
    tch_scope *scope; /* a scope that closes when the node is done */
    const interpreter *interpreter;
    const program_settings *settings;
    const run_value *top_inputs;
    run_value *values; /* of the node's graph; each holds a reference */
    const program_node *node;
    const bound_step *step;
    size_t yielded;
    /* Takes the place of each step's own function, and gets `context`; or NULL. */
    void (*substitute)(struct node_run *run);
    void *context;
    uint64_t *loop_rounds; /* of the whole run so far; run_graph starts the count */
} node_run;

/* Gives each of the node's results to run_yield. It reports a failure to the scope. */
typedef void step_function(node_run *run);

struct bound_step {
    step_function *run;
    const arithmetic_function *arithmetic;
    /* The rest is for a call of an operator, and has the node's argument for each parameter, or
     * NULL. */
    const bridge_op *op;
    const program_argument **arguments;
    const void *callee;                /* the backend's own record of the operator */
    const struct view_rule *view_rule; /* or NULL */
};

/* ---- walk.c ---- */

/* None for NULL, and for an argument that is neither a tensor nor a number. */
run_value run_evaluate(const node_run *run, const program_argument *argument);

void run_yield(node_run *run, run_value result);

static inline void run_yield_tensor(node_run *run, tch_tensor *t)
{
    run_yield(run, (run_value){.tensor = t});
}

/* The node's inputs by name. An absent tensor is tch_tensor_none(), and an absent list TCH_ABSENT.
 */
tch_tensor *run_tensor(const node_run *run, const char *name);
tch_scalar run_number(const node_run *run, const char *name, tch_scalar otherwise);
tch_ints run_ints(const node_run *run, const char *name);

/* Runs a graph of the program in the modes of `s`. The outputs lie in `s`; NULL after failing. */
run_value *run_graph(tch_scope *s, const node_run *outer, const program_graph *graph,
                     const run_value *inputs);

/* ---- aliases.c ---- */

/* Fills in the interpreter's `is_written` and `is_source_written`. */
bool find_writes(tch_scope *s, interpreter *bound);

/* Whether the node's own operator writes to an argument. */
bool step_writes(const bound_step *bound);

/* ---- Operators that torchc serves itself. Each table ends with zeros. ---- */

typedef struct {
    const char *targets; /* without their namespace, and separated by spaces */
    /* For an ATen operator, the names of the parameters that it knows. For a higher-order one, a
     * letter for each: G a graph, L a list, v any other, and * any number of those. */
    const char *parameters;
    step_function *run;
    const char *needs; /* an operator without which libtorch's own is too old to mean the same */
} served_operator;

extern const served_operator bookkeeping_operators[], higher_order_operators[];

#endif
