/* Scheduling: from an exported program and the shapes of its inputs to a graph, without running the
 * network. What cannot be scheduled is recorded instead, so every failure here but one of memory
 * only means "record it". */
#ifndef PLAN_SCHEDULE_SCHEDULE_H
#define PLAN_SCHEDULE_SCHEDULE_H

#include "plan/replay.h"
#include "walk/walk.h"

typedef enum {
    ROLE_FIXED,
    ROLE_LIVE, /* it can change unseen, so each run has to read it */
    ROLE_STATE
} weight_role;

/* What all schedules of a model share for as long as the model does not change. */
typedef struct model_snapshot {
    handle_header header;

    /* From backend_read_weights(). */
    const interpreter *interpreter;
    plan_basis *basis;
    program_settings settings;
    run_value *inputs;      /* of the graph; only the weights are filled in */
    const tch_state *state; /* the weights that the program writes, in their order */
    weight_role *roles;     /* of each weight */
    bool is_unsupported;    /* some node or weight can never be scheduled */

    struct node_facts *nodes; /* by their index */
    run_value *folded;        /* by value of the top graph: what follows from the weights alone */
    const void **storages;    /* of the weights and the folded values, sorted */
    size_t storage_count;
    tch_scope *owner; /* of all that */
} model_snapshot;

/* A handle for the caller to own, or NULL after failing. */
model_snapshot *snapshot_new(tch_scope *s, const plan_source *source);

/* Describes a tensor, unless it is anything but plain numbers on the CPU. */
bool is_schedulable(tch_scope *s, const tch_tensor *t, view *v, bridge_storage_info *storage);

/* Ends the work in an isolated scope, whose error is dropped unless memory ran out. False if that
 * has failed `s`. */
bool scheduler_end(tch_scope *isolated, tch_scope *s);

/* Fills in the graph's inputs, calls and outputs. Only the shapes and dtypes of `given` matter. */
bool schedule(graph *g, const plan_source *source, model_snapshot *model, plan_values given,
              workspace_pool *workspaces);

#endif
