/* Checking an argument that is plain data against a parameter of an operator. */
#ifndef WALK_FIT_H
#define WALK_FIT_H

#include "backend/operator.h"
#include "scope/scope.h"

/* Turns an argument into just what a parameter takes. If it cannot, the argument is unchanged and
 * the scope is not told, so that another overload can be tried. */
bool fit_argument(const tch_scope *s, const bridge_op *op, size_t param, bridge_arg *arg);

/* An older schema says `dim=[]` where a newer one says `dim=None`. */
static inline void none_means_default(const bridge_param *param, bridge_arg *arg)
{
    if (arg->kind == BRIDGE_ARG_NONE && !param->optional)
        arg->kind = BRIDGE_ARG_DEFAULT;
}

#endif
