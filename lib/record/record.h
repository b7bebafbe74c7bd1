/* Turns one run of some code into a graph of libtorch's operators.
 *
 * Whatever does not depend on the inputs is worked out then, and becomes a constant. Recording has
 * no effect outside: it has a random generator of its own, and the code gets copies of its inputs
 * and its state. */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "plan/graph.h"
#include "record/guard.h"
#include "record/source.h"

/* Why some code has to run eagerly. */
typedef struct {
    const char *obstacle; /* follows "it", and lies in the graph; NULL if it need not */
    bool has_written;     /* to an input or to state */
    bool is_refused;      /* true if it breaks the rules for a callback */
} record_verdict;

/* The tensors of its own that some code may write. All but `values` hold the network's. */
typedef struct {
    const tch_state *known;  /* gives names to what is found */
    const tch_state *values; /* a fork's tensors, to start from; or NULL */
    tch_state *varying;      /* those that must not be taken for weights */
    tch_state *used;    /* receives those of `varying` that are inputs of the graph, in order */
    bool may_grow;      /* a write to any other tensor adds it to `varying` */
    bool defers_errors; /* an error after a write is left for an eager run to meet */
    /* True if one has been added. The code may have read it before, so it must be recorded anew. */
    bool has_grown;
} recorded_state;

/* Fills in the graph's inputs, nodes and outputs, and tells the guard what they rest on. The
 * code runs in the modes of `caller`, but for inference and the generator. */
record_verdict record(graph *g, plan_guard *guard, const plan_source *source, plan_values given,
                      recorded_state *state, const tch_scope *caller);

#endif
