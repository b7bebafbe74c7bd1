/* What the parts of the scheduler share. It walks the exported graph: a node whose inputs are all
 * known runs as it was bound, and any other adds a call to the graph. */
#ifndef PLAN_SCHEDULE_SCHEDULER_H
#define PLAN_SCHEDULE_SCHEDULER_H

#include "plan/lower/lower.h"
#include "plan/schedule/schedule.h"

typedef struct filler filler;
typedef struct view_operator view_operator;

typedef struct node_facts {
    const char *name; /* without "aten::" and the overload */
    const lowering_rule *rule;
    const view_operator *view;
    const filler *filler;
    uint64_t only_measured; /* a bit for each input of which only the shape and dtype matter */
    bool writes, holds_graph, is_folded;
    bool decides_integers; /* it follows from the shapes, and a later node rounds or compares it */
} node_facts;

/* The stand-in for a tensor that is not known until the run. */
typedef struct {
    tch_tensor handle;
    graph_buffer **storage; /* the buffer that stands for its storage now; its aliases share this */
    view view;              /* all but its buffer is valid */
} symbolic_tensor;

extern const handle_class symbolic_class;

static inline symbolic_tensor *as_symbolic(tch_tensor *t)
{
    return t != NULL && t->header.type == &symbolic_class ? (symbolic_tensor *)t : NULL;
}

typedef struct {
    graph *graph;
    model_snapshot *model;      /* NULL for a graph of one node, whose constants are all foreign */
    workspace_pool *workspaces; /* for computing constants */
    int depth;                  /* of nested graphs */
    bool is_source_written;     /* true if the running top node's source is written */
} scheduler;

/* A call whose arguments have been read. `lowering` sees its inputs, and no outputs. */
typedef struct {
    scheduler *scheduler;
    node_run *run;
    const node_facts *facts;
    symbolic_tensor *source; /* its first argument, or NULL if that is no symbolic tensor */
    call_settings settings;
    graph_node node;
    lowering lowering;
} pending_node;

/* ---- schedule.c ---- */

/* An uninitialised tensor, for code that looks only at the shape and the dtype. */
tch_tensor *placeholder(tch_scope *s, const view *v);

/* Whether an argument is a symbolic tensor, or a list with one in it. */
bool is_symbolic(const node_run *run, const program_argument *argument);

/* ---- snapshot.c ---- */

/* What follows from a node's operator alone. The name lies in the scope. */
node_facts facts_of(tch_scope *s, const program_node *node, const bound_step *bound);

/* The argument that makes a node random or has it train, "" if its operator always is; or NULL if
 * running it once could stand for running it each time. */
const char *obstacle_to_repeating(const program *p, const program_settings *settings,
                                  const program_node *node, const bound_step *bound);

/* Whether a storage, by its identity, is that of a weight or a folded value. */
bool snapshot_owns(const model_snapshot *model, const void *storage);

/* ---- calls.c ---- */

/* Fails the scope, so that the network is recorded. Returns false. */
bool scheduler_decline(tch_scope *s);

/* Whether kernels can take a tensor of this shape and dtype. */
bool can_be_symbolic(const view *v);

/* A tensor that lies in a new buffer, in row-major order. NULL after failing. */
symbolic_tensor *symbolic_new(scheduler *sc, view like, buffer_home home);
symbolic_tensor *symbolic_over(scheduler *sc, view v); /* in the view's own buffer */
symbolic_tensor *symbolic_alias(scheduler *sc, const symbolic_tensor *source, view v);

/* The view of a symbolic tensor or a constant; absent for NULL. */
view scheduler_view(scheduler *sc, tch_tensor *t);

/* Adds the calls that copy a tensor: to a new one, or into another. */
symbolic_tensor *schedule_clone(scheduler *sc, tch_tensor *source);
void schedule_copy(scheduler *sc, symbolic_tensor *target, tch_tensor *source);

/* Schedules a node that has a symbolic input. */
void schedule_operator(scheduler *sc, node_run *run, const node_facts *facts);

/* ---- constants.c ---- */

/* NULL unless an operator makes a tensor that is full of one number. */
const filler *filler_named(const char *name);

/* Whether an operator reads no tensor's elements, and make_tensor() knows it. That gives NULL, with
 * or without a failure, for arguments that it cannot take. */
bool makes_tensor(const node_facts *facts);
tch_tensor *make_tensor(scheduler *sc, const node_run *run, const node_facts *facts);

/* ---- evaluate.c ---- */

/* Whether the engine has a rule for a node's operator, which may still refuse the arguments. */
bool can_evaluate(const node_facts *facts, const bound_step *step);

/* Runs a node whose inputs are real tensors. False after failing. */
bool evaluate_node(node_run *run, const node_facts *facts);

/* Tries the same for a constant. False if it leaves the node to the backend. `outer` may be NULL.
 */
bool schedule_constant(const scheduler *outer, node_run *run, const node_facts *facts);

/* ---- rounding.c ---- */

/* Sets `decides_integers` in the facts of the nodes. */
void find_integer_deciders(tch_scope *s, model_snapshot *model);

/* ---- views.c ---- */

/* NULL unless an operator may return a view of its input and the backend has no rule for that. */
const view_operator *view_operator_named(const char *name);

/* False if the call makes no view, or after declining. */
bool schedule_view(pending_node *p);

#endif
