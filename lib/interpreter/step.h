/* What the parts of the interpreter share. */
#ifndef INTERPRETER_STEP_H
#define INTERPRETER_STEP_H

#include <torchc/ops.h>

#include "interpreter/interpreter.h"
#include "ops/callee.h"

/* ---- operator.c ---- */

/* For the operator_set. */
bool operator_read_boxed(const node_run *run, const bridge_op *op, size_t param,
                         const program_argument *argument, bridge_arg *arg);
tch_tensor *operator_number_as_tensor(const node_run *run, tch_scalar number);
bool operator_read_device(const node_run *run, const char *name, bridge_device *device);
step_function run_operator;

/* `written` is NULL, or has what to pass instead for each parameter that the operator writes. */
void operator_call(node_run *run, const bridge_arg *written);

/* ---- functionalized.c ---- */

step_function run_functionalized;

/* ---- layout.c ---- */

/* The inputs, with a copy of each of the user's that does not lie as its example did. They are in
 * the scope; NULL after failing. */
run_value *lay_out_as_exported(tch_scope *s, const interpreter *bound, const run_value *inputs);

/* ---- substitutes.c ---- */

extern const served_operator substitute_operators[]; /* where libtorch lacks them */

#endif
