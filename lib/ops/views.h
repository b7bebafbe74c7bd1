/* Views that are made without libtorch's dispatcher, which costs more than they do. */
#ifndef OPS_VIEWS_H
#define OPS_VIEWS_H

#include "ops/fit.h"
#include "tensor/tensor.h"

struct view;
typedef struct view_rule view_rule;

/* The rule of an operator such as "aten::view". NULL if this overload has none. */
const view_rule *view_rule_for(const char *name, const bridge_op *op);

/* Works out where the results lie, in room for VIEW_MOST_PIECES. Returns their count, or 0 if the
 * case is left to libtorch. */
size_t view_rule_apply(const view_rule *rule, const bridge_arg *placed, const struct view *whole,
                       struct view *views);

/* False, perhaps after failing, unless it made the result: one view in `*tensor`, or else a list of
 * them in `*list`. */
bool view_rule_try(tch_scope *s, const view_rule *rule, const bridge_arg *placed,
                   bridge_tensor **tensor, bridge_value *list);

#endif
