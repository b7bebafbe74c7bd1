/* Compiled code takes and returns a flat list of tensors. PyTorch's tree specs say how these nest
 * in tuples, lists and dicts: {"type": "builtins.dict", "context": "[\"a\"]", "children_spec": []}.
 */
#ifndef MODEL_COMPILED_NESTING_H
#define MODEL_COMPILED_NESTING_H

#include <jansson.h>

#include "value/value.h"

/* A spec for the caller to release, or NULL after failing. */
json_t *nesting_read(tch_scope *s, const char *text);

json_t *nesting_children(const json_t *spec);
size_t nesting_leaf_count(const json_t *spec);
bool nesting_is_leaf(const json_t *spec);

/* A dict's key, as JSON. NULL for any other container. */
json_t *nesting_key(const json_t *spec, size_t index);

/* Appends the leaves of a value to an array that has room for them. */
bool nesting_flatten(tch_scope *s, const json_t *spec, tch_value *v, tch_value **leaves,
                     size_t *count);

/* Takes a tensor for each leaf from `*next`. */
tch_value *nesting_build(tch_scope *s, const json_t *spec, tch_tensor *const **next);

#endif
