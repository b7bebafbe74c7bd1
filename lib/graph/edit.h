/* Changing the top graph in a program's JSON: adding nodes and weights.
 *
 * Nothing here fails visibly. Once the scope has failed each function does nothing, but still
 * releases the JSON that it was given. Names that are returned lie in the scope. */
#ifndef GRAPH_EDIT_H
#define GRAPH_EDIT_H

#include "graph/schema.h"

typedef struct {
    tch_scope *scope;
    json_t *graph, *inputs, *specs; /* of the program; there is a spec for each input */
    json_t *old_nodes;              /* the graph starts with none, and gets them back one by one */
    const json_t *origin;           /* the node in whose module new nodes are said to run */
    const char *name_prefix;        /* of new values */
    size_t name_count;
} graph_editor;

/* edit_end must follow. */
graph_editor edit_begin(tch_scope *s, json_t *graph_module);
void edit_end(graph_editor *e);

/* Fails the scope unless a call of jansson returned 0. */
void edit_check(graph_editor *e, int status);

/* Returns a new name, which `meta` describes. */
const char *edit_add_value(graph_editor *e, json_t *meta);

/* The record of a tensor's dtype, sizes, strides and device, or NULL. */
json_t *edit_meta(const graph_editor *e, const char *name);

tch_dtype edit_dtype_of(const graph_editor *e, const char *name);

/* New records: that of `like` with another dtype; and that of a row-major tensor on its device. */
json_t *edit_retyped(const graph_editor *e, const char *like, tch_dtype dtype);
json_t *edit_reshaped(const graph_editor *e, const char *like, tch_dtype dtype, tch_ints shape);

/* New arguments for a node. Python binds them by position, so none may be skipped. */
json_t *edit_tensor(const char *parameter, const char *name);
json_t *edit_int(const char *parameter, int64_t integer);
json_t *edit_ints(const char *parameter, tch_ints ints);
json_t *edit_dtype(const char *parameter, tch_dtype dtype);
json_t *edit_argument(const char *parameter, json_t *content);

/* The other way, for a node of the file: an argument, the name of one that is a tensor, and the
 * name of a result. Each is NULL if there is none such. */
json_t *edit_find_argument(const json_t *node, const char *parameter);
const char *edit_find_tensor(const json_t *node, const char *parameter);
const char *edit_result_name(const json_t *node, size_t index);

/* Whether a node calls one of these operators, which spaces separate, or with NULL any of the
 * namespace. */
bool edit_calls(const json_t *node, const char *space, const char *operators);

/* Whether a node has this many results, and those and its tensor arguments have whole records. */
bool edit_is_described(const graph_editor *e, const json_t *node, size_t result_count);

void edit_keep_node(graph_editor *e, json_t *node);

/* Appends a call of an ATen operator such as "mul.Tensor", and returns the name of its result,
 * which `meta` describes. The arguments follow. */
#define EDIT_ADD_NODE(e, target, meta, ...)                   \
    edit_add_node(e, target, meta, (json_t *[]){__VA_ARGS__}, \
                  sizeof((json_t *[]){__VA_ARGS__}) / sizeof(json_t *))
const char *edit_add_node(graph_editor *e, const char *target, json_t *meta, json_t **arguments,
                          size_t count);

/* Converts a tensor, unless it has that dtype already. Returns the name of the result. */
const char *edit_convert(graph_editor *e, const char *name, tch_dtype dtype);

const char *edit_reshape(graph_editor *e, const char *name, tch_ints shape);

/* Appends a node that gives a tensor a second name, which already has a record. */
void edit_add_alias(graph_editor *e, const char *name, const char *alias);

/* Adds a parameter or a buffer after the other weights, and returns its position among the inputs.
 */
size_t edit_add_weight(graph_editor *e, const char *path, const char *name, bool is_parameter);

/* The name of an input, or NULL if it is no tensor. */
const char *edit_input_name(const graph_editor *e, size_t position);

/* Gives a weight a new name, which `meta` describes, and returns it. Nodes keep the old name. */
const char *edit_rename_weight(graph_editor *e, size_t position, json_t *meta);

#endif
