/* Scheduling: from an exported program and the shapes of its inputs to a graph, without running the
 * network. What cannot be scheduled is recorded instead, so every failure here but one of memory
 * only means "record it". */
#ifndef PLAN_SCHEDULE_SCHEDULE_H
#define PLAN_SCHEDULE_SCHEDULE_H

#include "model/exported.h"
#include "plan/guard.h"
#include "plan/source.h"

/* What all schedules of a model share for as long as the model does not change. */
typedef struct {
    handle_header header;
    const exported *exported;
    plan_guard guard;
    exported_instance instance;
    const tch_state *state; /* the model's own tensors for it */
    bool *is_live;          /* for each weight: it can change unseen, so each run has to read it */
    /* True if some node can never be scheduled. */
    bool is_unsupported;

    struct node_facts *nodes; /* by their index */
    run_value *folded;        /* by value of the top graph: what follows from the weights alone */
    const void **storages;    /* of the weights and the folded values, sorted */
    size_t storage_count;
    tch_scope *owner; /* of all that */
} model_snapshot;

/* A handle for the caller to own, or NULL after failing. */
model_snapshot *snapshot_new(tch_scope *s, const plan_source *source);

/* Ends the work in an isolated scope, whose error is dropped unless memory ran out. False if that
 * has failed `s`. */
bool scheduler_end(tch_scope *isolated, tch_scope *s);

/* Fills in the graph's inputs, calls and outputs. Only the shapes and dtypes of `given` matter. */
bool schedule(graph *g, model_snapshot *model, plan_values given);

#endif
