/* The engine's kernels, as what runs the nodes of a program. The operators that they serve are
 * those for which the scheduler has rules. */
#ifndef EAGER_OPERATORS_H
#define EAGER_OPERATORS_H

#include "walk/bind.h"

extern const operator_set kernel_operators;

/* Operators whose result is a number, or has a size, that follows from the elements of a tensor. */
extern const served_operator value_operators[];

/* Runs `x[mask]` or masked_select, where the mask has the first sizes of `x`. False for any other
 * node. */
bool run_masking(node_run *run);

#endif
