/* What the parts of the interpreter share. */
#ifndef INTERPRETER_STEP_H
#define INTERPRETER_STEP_H

#include <torchc/ops.h>

#include "interpreter/interpreter.h"
#include "ops/callee.h"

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
} node_run;

/* Gives each of the node's results to run_yield. It reports a failure to the scope. */
typedef void step_function(node_run *run);

struct bound_step {
    step_function *run;
    const arithmetic_function *arithmetic;
    /* For a call of an operator: the node's argument for each parameter, or NULL. */
    const op_callee *callee;
    const program_argument **arguments;
};

/* ---- run.c ---- */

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

/* ---- operator.c ---- */

/* Binds the node to an overload such as "aten::add.Tensor". If it cannot, the scope is not told,
 * and `*obstacle` is what that overload will not take, or NULL if there is no such overload. */
bool operator_bind(tch_scope *s, interpreter *bound, const program_node *node, const char *target,
                   bound_step *into, const char **obstacle);

/* Reads an argument, which is NULL if the node has none, for a parameter of this kind. Any list
 * lies in the node's scope. False if it does not fit. */
bool operator_read(const node_run *run, bridge_slot slot, const program_argument *argument,
                   bridge_arg *arg);

/* As operator_read, for a parameter of the node's own operator, and with that parameter's
 * default. */
bool operator_place(const node_run *run, size_t param, bridge_arg *arg);

/* `written` is NULL, or has what to pass instead for each parameter that the operator writes. */
void operator_call(node_run *run, const bridge_arg *written);

/* ---- functionalized.c ---- */

step_function run_functionalized;

/* ---- aliases.c ---- */

/* Fills in the interpreter's `is_written` and `is_source_written`. */
bool find_writes(tch_scope *s, interpreter *bound);

/* Whether the node's own operator writes to an argument. */
bool step_writes(const bound_step *bound);

/* ---- layout.c ---- */

/* The inputs, with a copy of each of the user's that does not lie as its example did. They are in
 * the scope; NULL after failing. */
run_value *lay_out_as_exported(tch_scope *s, const interpreter *bound, const run_value *inputs);

/* ---- Operators that torchc serves itself. Each table ends with zeros. ---- */

typedef struct {
    const char *targets; /* without their namespace, and separated by spaces */
    /* For an ATen operator, the names of the parameters that it knows. For a higher-order one, a
     * letter for each: G a graph, L a list, v any other, and * any number of those. */
    const char *parameters;
    step_function *run;
    const char *needs; /* an operator without which libtorch's own is too old to mean the same */
} served_operator;

extern const served_operator bookkeeping_operators[]; /* always */
extern const served_operator substitute_operators[];  /* where libtorch lacks them */
extern const served_operator higher_order_operators[];

#endif
