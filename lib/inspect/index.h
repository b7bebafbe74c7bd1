/* A program's graph as users walk it. A loaded program keeps only what running needs, so shapes
 * come from its JSON, and its literal arguments get numbers here as values of their own. */
#ifndef INSPECT_INDEX_H
#define INSPECT_INDEX_H

#include <torchc/graph.h>

#include "exported/exported.h"

typedef struct graph_index graph_index;

typedef struct {
    tch_graph_kind kind;
    const char *name, *weight; /* or "" */
    int64_t producer;          /* or -1 */
    int64_t *users;
    size_t user_count;

    /* Of a tensor. A number has one formula, and no dtype. */
    tch_dtype dtype;
    tch_ints shape;
    tch_strings formulas;

    const program_argument *constant;
    tch_ints items;
    const graph_index *subgraph;
} indexed_value;

typedef struct {
    tch_ints inputs, outputs;
} indexed_node;

struct graph_index {
    const program_graph *graph;
    tch_ints inputs, outputs;
    indexed_node *nodes;
    indexed_value *values; /* first those of the program's graph, in its order */
    size_t value_count;
};

struct tch_graph {
    handle_header header;
    const graph_index *index;
    const program *program;
    void *owner;  /* the exported program, or the graph around this one */
    arena memory; /* the outermost graph's has all the indices */
};

/* NULL after failing. */
const graph_index *graph_index_build(tch_scope *local, arena *memory, const program *p);

/* A handle that `s` does not own yet, or NULL after failing. */
tch_graph *graph_handle_new(tch_scope *s, const program *p, const void *owner);

#define enter_with_graph(s, g) (scope_enter(s) && scope_check_handle(s, g, HANDLE_GRAPH, "g"))

/* `what` is "node" or "value". */
bool graph_check_number(tch_scope *s, const char *what, int64_t number, size_t count);

/* A copy in the scope, as a result. */
tch_ints graph_copy_ints(tch_scope *s, tch_ints ints);

#endif
