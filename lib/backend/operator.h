/* The backend's operators: their signatures and arguments as plain data, and calls that the engine
 * has no kernel for. */
#ifndef BACKEND_OPERATOR_H
#define BACKEND_OPERATOR_H

#include <torchc/value.h>

#include "backend/tensor.h"

TCH_BEGIN_DECLS

enum {
    OP_MAX_PARAMS = 64,
    VIEW_MOST_PIECES = 64 /* a split into more pieces is left to the operator itself */
};

typedef enum {
    BRIDGE_ARG_NONE,
    BRIDGE_ARG_NUMBER,        /* number */
    BRIDGE_ARG_STRING,        /* list of char */
    BRIDGE_ARG_DEVICE,        /* device */
    BRIDGE_ARG_TENSOR,        /* tensor */
    BRIDGE_ARG_STORAGE,       /* tensor, which stands for its storage */
    BRIDGE_ARG_DTYPE,         /* choice */
    BRIDGE_ARG_LAYOUT,        /* choice */
    BRIDGE_ARG_MEMORY_FORMAT, /* choice */
    BRIDGE_ARG_INTS,          /* list of int64_t */
    BRIDGE_ARG_REPEATED_INT,  /* repeated */
    BRIDGE_ARG_FLOATS,        /* list of double */
    BRIDGE_ARG_SCALARS,       /* list of tch_scalar */
    BRIDGE_ARG_TENSORS,       /* list of bridge_tensor * */
    BRIDGE_ARG_MAYBE_TENSORS, /* the same, as Tensor?[]: NULL is None */
    BRIDGE_ARG_VALUE,         /* value */
    BRIDGE_ARG_DEFAULT        /* the default in an operator's schema */
} bridge_arg_kind;

/* An argument, as borrowed C data. */
typedef struct {
    bridge_arg_kind kind;
    union {
        tch_scalar number;
        int64_t choice; /* one of our enumerators */
        bridge_device device;
        bridge_tensor *tensor;
        const bridge_value *value;
        struct {
            const void *data;
            size_t count;
        } list;
        struct {
            int64_t integer;
            size_t count;
        } repeated;
    };
} bridge_arg;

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

struct graph_node;
struct run_frame;

/* Whether it can run a call that the engine has no kernel for. */
bool backend_runs_steps(void);

/* Runs a node of call_kernel. False gives up the run, with an error or without. */
bool backend_run_step(const struct run_frame *frame, const struct graph_node *n);

/* Whether attention gives zeros, not NaNs, for a query whose keys are all masked. */
bool backend_zeroes_blind_rows(tch_scope *s);

TCH_END_DECLS

#endif
