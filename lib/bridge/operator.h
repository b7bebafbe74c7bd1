/* Finding libtorch's operators, and the one boxed call that runs them all. */
#ifndef BRIDGE_OPERATOR_H
#define BRIDGE_OPERATOR_H

#include "bridge/value.h"

TCH_BEGIN_DECLS

/* One overload of a name such as "aten::add", or all if `overload` is NULL. TorchScript's builtins
 * are looked at only if the dispatcher has none. The array belongs to the context. This takes a
 * lock: keep what it finds. */
bool bridge_op_find(bridge_context *context, const char *name, const char *overload,
                    const bridge_op *const **overloads, size_t *count);

/* Whether a value can be converted to a parameter's type. */
bool bridge_op_accepts(const bridge_op *op, size_t param, const bridge_value *value);

/* One argument for each parameter, each fit for it: libtorch checks nothing, and would crash.
 * Dtypes and quantization schemes come back as ints that hold our enumerators. The version of a
 * tensor that is written moves, unless the operator keeps that tensor for its own backward pass. */
bool bridge_op_call(bridge_context *context, const bridge_op *op, const bridge_arg *args,
                    bridge_value *results);

bool bridge_load_library(bridge_context *context, const char *path);

TCH_END_DECLS

#endif
