/* Matches a row of the operator table to the running libtorch, whose schema may be older or newer.
 */
#ifndef OPS_BIND_H
#define OPS_BIND_H

#include "ops/fit.h"
#include "ops/small.h"

enum {
    OP_UNMATCHED = -1
};

struct op_binding {
    const bridge_op *op;
    const small_kernel *small; /* or NULL */
    /* For each of our parameters, the position in libtorch's schema or OP_UNMATCHED. */
    int16_t places[OP_MAX_PARAMS];
    uint64_t unmatched_in_libtorch; /* a bit for each position that none of ours fills */
};

/* NULL after failing. The binding lives until the process ends. */
const op_binding *op_bind(tch_scope *s, op_entry *entry);

#endif
