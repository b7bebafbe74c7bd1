/* PyTorch's tree specs. A graph takes and returns flat lists, and a spec says how their items, the
 * leaves, nest in tuples, lists and dicts. */
#ifndef GRAPH_TREE_SPEC_H
#define GRAPH_TREE_SPEC_H

#include <jansson.h>

#include "scope/arena.h"

enum {
    TREE_MAX_DEPTH = 64
};

typedef enum {
    TREE_LEAF,
    TREE_TUPLE,
    TREE_LIST,
    TREE_DICT /* or any class with named fields, such as a dataclass */
} tree_kind;

typedef struct tree_spec {
    tree_kind kind;
    /* Its key in a dict, or its field in a named tuple. If `name` is NULL, the key is `index`. */
    const char *name;
    int64_t index;
    struct tree_spec *children;
    size_t count;
    size_t first_leaf, leaf_count;
} tree_spec;

/* From JSON in a string. `named_tuples` maps a class to its "field_names", and may be NULL. */
bool tree_spec_read(tch_scope *s, arena *memory, const char *label, const char *text,
                    const json_t *named_tuples, tree_spec *spec);

/* The same for the pair (args, kwargs), as one dict with the parameters in order. `names` lists
 * the positional ones, and may be NULL. */
bool tree_spec_read_parameters(tch_scope *s, arena *memory, const char *label, const char *text,
                               const json_t *named_tuples, const json_t *names, tree_spec *spec);

/* The child with this name, of `length` characters, or else with this index. NULL if it has none.
 */
const tree_spec *tree_spec_child(const tree_spec *spec, const char *name, size_t length,
                                 int64_t index);

/* How Python would reach a leaf of the parameters, such as "x" or "batch['ids'][0]". */
const char *tree_spec_path(tch_scope *s, const tree_spec *parameters, size_t leaf);

#endif
