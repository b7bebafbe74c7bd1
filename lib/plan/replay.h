/* Running a finished graph. */
#ifndef PLAN_REPLAY_H
#define PLAN_REPLAY_H

#include "plan/graph.h"
#include "plan/request.h"

enum {
    MAX_IDLE_WORKSPACES = 256
};

/* The memory of runs. Each that is going on has taken one out. All zeros is an empty pool. */
typedef struct {
    struct run_workspace *_Atomic idle[MAX_IDLE_WORKSPACES];
} workspace_pool;

/* Makes sure that a run of the graph will find its memory there. */
bool workspaces_prepare(tch_scope *s, workspace_pool *pool, const graph *g);
void workspaces_free(workspace_pool *pool);

typedef struct {
    const placed_tensor *inputs, *state;
    const placed_tensor *outputs; /* these may overlap anything */
} replay_operands;

static inline const placed_tensor *replay_input(const graph *g, const replay_operands *operands,
                                                size_t i)
{
    size_t given = g->input_count - g->state_count;
    return i < given ? &operands->inputs[i] : &operands->state[i - given];
}

/* Readies the inputs that the graph writes. False if it cannot write them where they lie: one is a
 * copy, or shares memory with another. */
bool replay_claim_inputs(tch_scope *local, const graph *g, const replay_operands *operands);

typedef enum {
    REPLAY_DONE,
    REPLAY_GAVE_UP, /* with no input changed. Unless the scope has failed, run eagerly instead */
    REPLAY_REFUSED, /* the same, since a kernel met a bad index or a division by zero */
    REPLAY_TORN     /* the replay failed after writing to an input */
} replay_outcome;

/* `seconds` receives the time of each node, unless NULL. */
replay_outcome replay(tch_scope *local, workspace_pool *pool, const graph *g,
                      const replay_operands *operands, double *seconds);

/* New tensors for the outputs, which `local` owns. */
bool replay_allocate(tch_scope *local, const graph *g, tch_tensor **tensors,
                     placed_tensor *outputs);

#endif
