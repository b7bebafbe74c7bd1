/* Checks an argument against the running libtorch's schema. A boxed call checks nothing: a wrong
 * type or enum number would crash it. Typed functions and tch_call both come through here. */
#ifndef OPS_FIT_H
#define OPS_FIT_H

#include "bridge/operator.h"
#include "walk/fit.h"

enum {
    OP_MAX_RESULTS = 32
};

static inline bool op_is_within_limits(const bridge_op *op)
{
    return op->param_count <= OP_MAX_PARAMS && op->result_count <= OP_MAX_RESULTS;
}

/* As fit_argument, for a boxed value too. */
static inline bool op_fit(const tch_scope *s, const bridge_op *op, size_t param, bridge_arg *arg)
{
    return arg->kind == BRIDGE_ARG_VALUE ? bridge_op_accepts(op, param, arg->value)
                                         : fit_argument(s, op, param, arg);
}

/* Fails with the reason why op_fit refused. */
void op_refuse(tch_scope *s, const bridge_op *op, size_t param, const bridge_arg *arg);

#endif
