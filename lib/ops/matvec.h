/* Products of one row and a matrix, which cpu/matvec.h reads faster than libtorch's BLAS does.
 * Results differ from libtorch's by rounding. */
#ifndef OPS_MATVEC_H
#define OPS_MATVEC_H

#include "ops/fit.h"

typedef struct matvec_rule matvec_rule;

/* For a name such as "aten::linear". NULL if this overload has none. */
const matvec_rule *matvec_rule_for(const char *name, const bridge_op *op);

/* NULL after failing, or if the rule leaves these arguments to libtorch. */
bridge_tensor *matvec_rule_try(tch_scope *s, const matvec_rule *rule, const bridge_arg *placed);

#endif
