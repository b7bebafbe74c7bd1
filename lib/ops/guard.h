/* Checks of the arguments that libtorch would crash or hang on, where it should refuse them. */
#ifndef OPS_GUARD_H
#define OPS_GUARD_H

#include "ops/fit.h"

typedef struct op_guard op_guard;

/* The guard of an operator such as "aten::avg_pool2d". Most have none. It is slow: keep the
 * result. */
const op_guard *op_guard_for(const char *name);

/* Takes the arguments as they are about to go to libtorch. False after failing. */
bool op_guard_allows(tch_scope *s, const op_guard *guard, const bridge_op *op,
                     const bridge_arg *placed);

#endif
