/* What the parts of the interpreter share. */
#ifndef INTERPRETER_STEP_H
#define INTERPRETER_STEP_H

#include <torchc/ops.h>

#include "interpreter/interpreter.h"
#include "ops/callee.h"

/* One node while it runs. */
typedef struct {
    tch_scope *scope; /* which closes when the node is done */
    const interpreter *interpreter;
    const program_settings *settings;
    const run_value *top_inputs;
    run_value *values; /* of the node's graph; each holds a reference */
    const program_node *node;
    const step *step;
    size_t yielded;
} node_run;

/* Gives each of the node's results to run_yield. It reports a failure to the scope. */
typedef void step_function(node_run *run);

struct step {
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
                   step *into, const char **obstacle);

/* `written` is NULL, or has what to pass instead for each parameter that the operator writes. */
void operator_call(node_run *run, const bridge_arg *written);

/* ---- functionalized.c ---- */

step_function run_functionalized;

/* ---- aliases.c ---- */

/* Sets, for each node of the top graph, whether anything is written later to its first input's
 * storage. The array lies in the scope. Also fills in the interpreter's `writes_input`. */
bool *find_later_writes(tch_scope *s, interpreter *bound);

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
