/* Turns one run of some code into a graph of libtorch's operators.
 *
 * Whatever does not depend on the inputs is worked out then, and becomes a constant. Recording has
 * no effect outside: it has a random generator of its own, and stops before any write to an input
 * or a weight. */
#ifndef PLAN_RECORD_H
#define PLAN_RECORD_H

#include "plan/guard.h"
#include "plan/source.h"

/* Why some code has to run eagerly. */
typedef struct {
    const char *obstacle; /* follows "it", and lies in the graph; NULL if it need not */
    bool is_refused;      /* true if it breaks the rules for a callback */
} record_verdict;

/* Fills in the graph's inputs, nodes and outputs, and tells the guard what they rest on. The
 * code runs in the modes of `caller`, but for inference and the generator. */
record_verdict record(graph *g, plan_guard *guard, const plan_source *source, plan_values given,
                      const tch_scope *caller);

#endif
