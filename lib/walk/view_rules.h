/* The simplest operators that return views, as changes to a shape and its strides. */
#ifndef WALK_VIEW_RULES_H
#define WALK_VIEW_RULES_H

#include "backend/operator.h"

struct view;
typedef struct view_rule view_rule;

/* The rule of an operator such as "aten::view". NULL if this overload has none. */
const view_rule *view_rule_for(const char *name, const bridge_op *op);

/* Works out where the results lie, in room for VIEW_MOST_PIECES. Returns their count, or 0 if the
 * case does not suit the rule. */
size_t view_rule_apply(const view_rule *rule, const bridge_arg *placed, const struct view *whole,
                       struct view *views);

bool view_rule_gives_list(const view_rule *rule);

#endif
