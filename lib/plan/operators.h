/* What recording has to know of operators, and their schemas do not say. */
#ifndef PLAN_OPERATORS_H
#define PLAN_OPERATORS_H

#include "bridge/operator.h"
#include "bridge/trace.h"

/* The position of a parameter, or SIZE_MAX. */
size_t param_position(const bridge_op *op, const char *name);

/* Whether the result depends on the elements of an argument, not only on its shape and dtype. */
bool call_reads_elements(const bridge_call *call, size_t argument);

#endif
