/* The backend's networks: running one eagerly, and what it takes to make a graph of one. The
 * structs are those of lib/plan. A backend with only exported programs need not record, and one
 * with no GPU need not replay there. */
#ifndef BACKEND_NETWORK_H
#define BACKEND_NETWORK_H

#include <torchc/handle.h>
#include <torchc/list.h>

struct model_snapshot;
struct plan_request;
struct plan_source;
struct plan_values;
struct recording;
struct run_value;
struct weight_store;

/* ---- Any network ---- */

/* A new list: the state, if the source lists that, and otherwise its buffers and parameters. */
tch_state *backend_named_tensors(tch_scope *s, const struct plan_source *source);

/* Runs a request with no gradients. The results last as long as `local`, and nothing else can reach
 * or change them. `*is_torn` is set if an error follows a write to `watched`, which may be NULL. */
struct plan_values backend_run_eagerly(tch_scope *local, const struct plan_source *source,
                                       const struct plan_request *request, const tch_state *watched,
                                       bool *is_torn);

/* A handle for all that a graph rests on, apart from the shapes of its inputs. */
typedef struct plan_basis plan_basis;

/* False once a weight or anything else in it has changed. This takes no lock and allocates nothing.
 */
bool backend_basis_holds(const plan_basis *basis);

/* Compares what surrounds the tensors among two sets of arguments. */
bool backend_nesting_is_same(const tch_value *a, const tch_value *b);

/* Gives the scope a random generator of its own, so that what runs in it leaves no trace. */
bool backend_isolate_randomness(tch_scope *local);

/* ---- Exported programs ---- */

/* Fills in the first part of a snapshot, in the snapshot's own scope. */
bool backend_read_weights(struct model_snapshot *model, const struct plan_source *source);

/* Checks the arguments of `forward`, and puts each among the `inputs` of the graph. */
bool backend_read_arguments(tch_scope *s, const struct plan_source *source,
                            const struct model_snapshot *model, const struct plan_values *given,
                            struct run_value *inputs);

/* What surrounds the tensors in the result of `forward`, given the outputs of the graph. */
const tch_value *backend_result_nesting(tch_scope *s, const struct model_snapshot *model,
                                        const struct run_value *outputs);

/* ---- Recording, for what cannot be scheduled ---- */

/* Runs the network once, and returns a finished graph or the obstacle to one; NULL after failing.
 * Unless `is_managed`, the graph takes the `known` state that it does not write for weights. */
struct recording *backend_record(tch_scope *s, const struct plan_source *source,
                                 const struct plan_request *request, struct weight_store *store,
                                 const tch_state *known, bool is_managed);

/* Whether this thread is inside backend_record. */
bool backend_is_recording(void);

/* Call before any callback of a user's. False if a recording is going on and cannot include it. */
bool backend_allows_callback(void);

/* ---- Recordings that a GPU replays ---- */

/* Why it cannot serve this scope, after "it"; or NULL. */
const char *backend_gpu_obstacle(const tch_scope *s, const struct recording *r);

/* Writes to `targets`, which have been checked, or to new tensors if that list is absent. The
 * result is absent, and nothing has run, if no graph can be captured on the request's state. */
tch_tensors backend_gpu_replay(tch_scope *local, const struct recording *r,
                               const struct plan_source *source, const struct plan_request *request,
                               tch_tensors targets);

#endif
