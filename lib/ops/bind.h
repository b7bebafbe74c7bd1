/* Matches a row of the operator table to the running libtorch, whose schema may be older or newer.
 */
#ifndef OPS_BIND_H
#define OPS_BIND_H

#include "ops/callee.h"
#include "ops/typed.h"

enum {
    OP_UNMATCHED = -1
};

/* One of our parameters. */
typedef struct {
    int place; /* in libtorch's schema, or OP_UNMATCHED */
    /* What any value of the C type, but for an absent one, fits as it is; else BRIDGE_ARG_NONE. */
    bridge_arg_kind direct;
    bool has_preset;
    bridge_arg preset; /* the default, already fitted; a device stands for the scope's */
} op_bound_param;

struct op_binding {
    op_callee callee;
    uint64_t unmatched_in_libtorch; /* a bit for each position that none of ours fills */
    op_bound_param params[];
};

/* NULL after failing. The binding lives until the process ends. */
const op_binding *op_bind(tch_scope *s, op_entry *entry);

#endif
