/* Binding a program: finding what runs each of its nodes. */
#ifndef WALK_BIND_H
#define WALK_BIND_H

#include "walk/walk.h"

typedef struct {
    const bridge_op *op;
    const void *callee;
} operator_overload;

/* An operator that cannot run, and the argument that is to blame or NULL. */
typedef struct {
    const char *target, *argument;
} missing_operator;

/* What runs the nodes that compute on tensors: libtorch, or the engine's kernels. */
typedef struct operator_set {
    /* False, with no failure, if it cannot. `missing` starts as the node's own target. */
    bool (*bind)(tch_scope *s, interpreter *bound, const program_node *node, bound_step *into,
                 missing_operator *missing);
    /* Changes a program that is bound, and whose writes are known. May be NULL. */
    void (*finish)(interpreter *bound);
    /* What to do about a missing operator, or NULL. Equal advice has one address. */
    const char *(*advice)(const char *target);

    /* The rest is for bind_operator. `name` is such as "aten::add", for all overloads in turn, or
     * "aten::add.Tensor". There is no `op` after the last. */
    operator_overload (*find)(tch_scope *s, const char *name, size_t index);
    step_function *run;
    bool (*read_device)(const node_run *run, const char *name, bridge_device *device);
    /* Reads and checks an argument for a parameter with no slot of its own. May be NULL. */
    bool (*read_boxed)(const node_run *run, const bridge_op *op, size_t param,
                       const program_argument *argument, bridge_arg *arg);
    /* May be NULL if `run` does not ask run_read_argument for a tensor. */
    tch_tensor *(*number_as_tensor)(const node_run *run, tch_scalar number);
} operator_set;

/* ---- bind.c. interpreter_free must follow each of the first two, even after failing. ---- */

/* Returns the operators that cannot run, each once, in the scope. */
tch_strings bind_nodes(tch_scope *s, const program *p, const operator_set *operators,
                       interpreter *bound);

/* Fails with a list of all that cannot run, and what to do. `label` names the file. */
bool interpreter_bind(tch_scope *s, const char *label, const program *p,
                      const operator_set *operators, interpreter *bound);

void interpreter_free(interpreter *bound);

/* NULL unless the table has the name, which may be NULL. */
const served_operator *served_find(const served_operator *table, const char *name);

/* False if `served` is NULL, or does not know all of the node's arguments. */
bool bind_served(const served_operator *served, const program_node *node, bound_step *into);

/* ---- arguments.c ---- */

/* Binds the node to an overload such as "aten::add.Tensor". If it cannot, the scope is not told,
 * and `*obstacle` is what that overload will not take, or NULL if there is no such overload. */
bool bind_operator(tch_scope *s, interpreter *bound, const program_node *node, const char *target,
                   bound_step *into, const char **obstacle);

/* Reads one argument of a node. `position` is that of a parameter of the node's operator, whose
 * default stands in for an absent one; or, if the node was bound to none, that of an input. Any
 * list lies in the node's scope. False if it does not fit. */
bool run_read_argument(const node_run *run, size_t position, bridge_arg *arg);

/* As run_evaluate. While binding there are no values yet, and it gives one of the right kind. */
run_value run_value_or_sample(const node_run *run, const program_argument *argument);

#endif
