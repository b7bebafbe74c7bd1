/* What the parts of the interpreter share. */
#ifndef INTERPRETER_STEP_H
#define INTERPRETER_STEP_H

#include <torchc/ops.h>

#include "interpreter/interpreter.h"
#include "ops/callee.h"

/* ---- operator.c ---- */

/* Binds the node to an overload such as "aten::add.Tensor". If it cannot, the scope is not told,
 * and `*obstacle` is what that overload will not take, or NULL if there is no such overload. */
bool operator_bind(tch_scope *s, interpreter *bound, const program_node *node, const char *target,
                   bound_step *into, const char **obstacle);

/* `written` is NULL, or has what to pass instead for each parameter that the operator writes. */
void operator_call(node_run *run, const bridge_arg *written);

/* ---- functionalized.c ---- */

step_function run_functionalized;

/* ---- layout.c ---- */

/* The inputs, with a copy of each of the user's that does not lie as its example did. They are in
 * the scope; NULL after failing. */
run_value *lay_out_as_exported(tch_scope *s, const interpreter *bound, const run_value *inputs);

/* ---- More operators that torchc serves itself ---- */

extern const served_operator substitute_operators[]; /* where libtorch lacks them */
extern const served_operator higher_order_operators[];

#endif
