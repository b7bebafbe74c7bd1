/* A plan's state: the tensors of its own that a network writes, by name.
 *
 * An exported program lists its state. That of any other network is learnt from the recordings, and
 * can grow with each. No list changes once it is here, so a reference to one is safe to read. */
#ifndef PLAN_STATE_H
#define PLAN_STATE_H

#include <pthread.h>

#include "plan/recording.h"
#include "plan/request.h"

/* What a plan and all its forks know of the state. */
typedef struct {
    pthread_mutex_t lock;    /* guards the two pointers */
    tch_state *own;          /* the network's tensors; NULL while the state is not known */
    tch_state *initial;      /* copies, from when each was first known */
    _Atomic bool is_present; /* `own` is not empty */
    /* True once a fork or a reset may depend on the state. Until then a recording takes the state
     * that it does not write for weights, and an error does not stop later runs. */
    _Atomic bool is_managed;
} known_state;

void state_free(known_state *known);

/* A new list of the tensors that the network has now, which is empty if none are known. */
tch_state *state_current(tch_scope *s, known_state *known, const plan_source *source);

/* The network's tensors when they were last learnt, or NULL. The scope shares the list. */
const tch_state *state_learnt(tch_scope *s, known_state *known);

/* Makes `own` the known state, and keeps a copy of each tensor that is new. */
bool state_learn(tch_scope *s, known_state *known, tch_state *own);

/* Where the state of a recording lies: in a fork's tensors, or the network's if `forked` is NULL.
 * False if a tensor is missing, or is not what the graph was made for. */
bool state_place(tch_scope *s, const recording *r, const tch_state *forked, placed_tensor *placed);

#endif
