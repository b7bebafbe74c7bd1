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
    struct workspace *_Atomic idle[MAX_IDLE_WORKSPACES];
} workspace_pool;

/* Makes sure that a run of the graph will find its memory there. */
bool workspaces_prepare(tch_scope *s, workspace_pool *pool, const graph *g);
void workspaces_free(workspace_pool *pool);

/* The outputs may overlap anything. `seconds` receives the time of each node, unless NULL. False,
 * with no failure and no input changed, if the run has to be done eagerly after all. */
bool replay(tch_scope *local, workspace_pool *pool, const graph *g, const placed_tensor *inputs,
            const placed_tensor *outputs, double *seconds);

/* New tensors for the outputs, which `local` owns. */
bool replay_allocate(tch_scope *local, const graph *g, tch_tensor **tensors,
                     placed_tensor *outputs);

#endif
