/* The state of a recording, for the files that make one. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "bridge/operator.h"
#include "bridge/trace.h"
#include "record/record.h"

/* The first tensor that was seen on a storage that the code did not make. */
typedef struct {
    void **tag;
    tch_tensor *tensor;
} recorded_weight;

typedef struct {
    bridge_tracer tracer;
    graph *graph;
    plan_guard *guard;
    const plan_source *source;
    plan_values given;
    recorded_state *state;
    tch_state *shadows; /* the copies of the state that the code gets */
    recorded_weight *weights;
    size_t weight_count;
    const bridge_context *modes; /* the modes that the code started with */
    bridge_tensor *random_state; /* of their generator, after the last operator */
    size_t node_count;
    bool has_entered_callback;
    bool must_check_next_call; /* true if its guard has read elements that vary */
    record_verdict verdict;
} recorder;

/* Gives the verdict, unless there is one. Returns false. */
bool recorder_stop(recorder *r, const char *format, ...) PRINTF_LIKE(2, 3);
bool recorder_stop_reading(recorder *r, const char *how);

static inline bool recorder_goes_on(const recorder *r)
{
    return r->verdict.obstacle == NULL && scope_ok(r->graph->scope);
}

/* A tensor as the graph sees it. `tag` holds the current buffer of its storage. */
typedef struct {
    view view;
    bridge_tensor *tensor; /* NULL if absent */
    void **tag;
} traced_tensor;

/* The view's buffer is NULL if the storage is new. False after stopping. */
bool recorder_look(recorder *r, bridge_tensor *tensor, traced_tensor *seen);

/* As recorder_look, for a tensor that no operator has just made: a new storage is a weight. */
bool recorder_find(recorder *r, bridge_tensor *tensor, traced_tensor *seen);

/* Gives a storage a new buffer, which stands for it from now on. */
graph_buffer *recorder_renew(recorder *r, traced_tensor *seen, buffer_home home);

/* Call for each tensor that a node or an output refers to. */
void recorder_use(recorder *r, const traced_tensor *seen);

bool recorder_intercept(bridge_tracer *tracer, bridge_call *call);

/* ---- record_state.c ---- */

bool recorder_is_state(const recorder *r, bridge_tensor *tensor);

/* Puts shadows in place of the state among a call's arguments. False after stopping. */
bool recorder_redirect(recorder *r, bridge_call *call, const bridge_op *op);

#endif
