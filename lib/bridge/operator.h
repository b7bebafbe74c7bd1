/* Finding libtorch's operators, and the one boxed call that runs them all. */
#ifndef BRIDGE_OPERATOR_H
#define BRIDGE_OPERATOR_H

#include "bridge/value.h"

TCH_BEGIN_DECLS

/* The types in schemas that C treats specially. */
typedef enum {
    BRIDGE_SLOT_OTHER,
    BRIDGE_SLOT_TENSOR,
    BRIDGE_SLOT_INT,
    BRIDGE_SLOT_FLOAT,
    BRIDGE_SLOT_BOOL,
    BRIDGE_SLOT_SCALAR,
    BRIDGE_SLOT_STRING,
    BRIDGE_SLOT_DEVICE,
    BRIDGE_SLOT_STORAGE,
    BRIDGE_SLOT_DTYPE,
    BRIDGE_SLOT_LAYOUT,
    BRIDGE_SLOT_MEMORY_FORMAT,
    BRIDGE_SLOT_QSCHEME,
    BRIDGE_SLOT_INTS,
    BRIDGE_SLOT_FLOATS,
    BRIDGE_SLOT_SCALARS,
    BRIDGE_SLOT_TENSORS,
    BRIDGE_SLOT_MAYBE_TENSORS
} bridge_slot;

typedef struct {
    const char *name;
    const char *type_name;
    size_t length; /* N of int[N], else 0 */
    bridge_slot slot;
    bool optional, has_default;
    bool is_symbolic, is_written; /* SymInt, and Tensor(a!), also in a list */
    bool is_aliased;              /* Tensor(a): a result may be a view of it */
    bridge_arg fallback;          /* the default as plain data, or else BRIDGE_ARG_DEFAULT */
} bridge_param;

/* One overload, as the running libtorch has it. It lives until the process ends. */
typedef struct {
    const char *overload; /* "" for the unnamed one */
    const char *schema;
    const bridge_param *params;
    size_t param_count, result_count;
    bool script_only; /* a TorchScript builtin, unknown to the dispatcher */
    bool is_factory;  /* takes no tensor, so a device has to be chosen for it */
} bridge_op;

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
