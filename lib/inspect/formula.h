/* Sizes that vary, as people write them. */
#ifndef INSPECT_FORMULA_H
#define INSPECT_FORMULA_H

#include "scope/scope.h"

/* From SymPy's long form, such as "Add(Symbol('s0', integer=True), Integer(-1))", to Python's
 * "s0 - 1". A text that is not understood comes back as it is. NULL after failing. */
const char *formula_from_sympy(tch_scope *local, const char *text);

#endif
