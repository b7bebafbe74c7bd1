/* Between nested values and the flat lists of leaves that exported and compiled code works on. */
#ifndef MODEL_NESTING_H
#define MODEL_NESTING_H

#include "graph/tree_spec.h"
#include "value/value.h"

/* Takes an argument for each parameter. Returns their leaves, in the scope, or NULL after failing.
 */
tch_value **tree_flatten(tch_scope *s, const tree_spec *parameters, tch_values arguments);

/* `leaves` has those of the whole tree, of which `spec` may be a part. */
tch_value *tree_unflatten(tch_scope *s, const tree_spec *spec, tch_value *const *leaves);

#endif
