/* What plans have to know of operators, and their schemas do not say. */
#ifndef PLAN_OPERATORS_H
#define PLAN_OPERATORS_H

#include "backend/operator.h"

/* The position of a parameter, or SIZE_MAX. */
size_t param_position(const bridge_op *op, const char *name);

/* Whether the result depends on the elements of an argument, not only on its shape and dtype. */
bool operator_reads_elements(const char *name, size_t argument);

#endif
