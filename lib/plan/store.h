/* The weight store: packed weights and other constants, which all graphs of a plan share.
 *
 * An entry lasts as long as some graph uses it. Only the holder of the plan's lock may make or free
 * a graph, so the store has no lock of its own. */
#ifndef PLAN_STORE_H
#define PLAN_STORE_H

#include "plan/graph.h"

enum {
    STORE_BUCKETS = 509,
    RECIPE_WORDS = 16
};

/* All zeros is an empty store. */
typedef struct weight_store {
    struct store_entry *buckets[STORE_BUCKETS];
    int64_t generation; /* raise it when a weight has changed, so that no older recipe is found */
    size_t packed_bytes;
    size_t unkeyed_bytes; /* of entries with no recipe, which may be new for each shape */
} weight_store;

/* How to make some bytes from a constant. Equal recipes for one weight make equal bytes. */
typedef struct {
    view weight;
    int64_t words[RECIPE_WORDS];
    size_t bytes;
    bool is_packed_weight;
    void (*make)(graph *g, const graph_node *n, void *out);
} store_recipe;

/* The recipe's bytes, aligned to a cache line, for as long as the graph lasts; NULL after failing.
 * They are made only once for a weight of the network's. For any other constant they are made each
 * time, and shared if they come out the same. */
const void *store_make(graph *g, const graph_node *n, const store_recipe *recipe);

/* For a constant that has just been copied: frees its memory if a mapped file has the same bytes.
 * It can still be read and written. store_make does this itself. */
void store_discard_original(const view *constant);

/* A lasting copy of some floats, at an address that equal ones share. NULL for NULL. */
const float *store_floats(graph *g, const float *floats, int64_t count);

/* Keeps a constant buffer's storage, or points the buffer at an equal one that is kept already. */
void store_share(graph *g, graph_buffer *constant);

/* The bytes of the entries that a graph uses. */
size_t store_packed_bytes_of(const graph *g);
size_t store_unkeyed_bytes_of(const graph *g);

/* Lets go of the graph's entries. */
void store_leave(graph *g);

#endif
