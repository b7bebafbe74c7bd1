/* Views that are made without libtorch's dispatcher, which costs more than they do. */
#ifndef OPS_VIEWS_H
#define OPS_VIEWS_H

#include "ops/fit.h"
#include "tensor/tensor.h"
#include "walk/view_rules.h"

/* False, perhaps after failing, unless it made the result: one view in `*tensor`, or else a list of
 * them in `*list`. */
bool view_rule_try(tch_scope *s, const view_rule *rule, const bridge_arg *placed,
                   bridge_tensor **tensor, bridge_value *list);

#endif
