/* A plan's recordings. Finding one takes no lock; making one does. A run waits for that lock only
 * if its model can be scheduled, which is quicker than running eagerly. */
#ifndef PLAN_CACHE_H
#define PLAN_CACHE_H

#include <pthread.h>

#include "plan/replay.h"
#include "plan/state.h"

enum {
    REMEMBERED_MISSES = 64
};

typedef struct {
    _Atomic uint64_t hash;
    _Atomic uint64_t state; /* whether it is open, its users now, and its runs ever */
    recording *recording;
    uint64_t counted_runs, last_used; /* under the lock */
} cache_slot;

typedef struct {
    cache_slot *slots;
    size_t slot_count;
    workspace_pool workspaces;
    known_state state;

    pthread_mutex_t lock; /* guards all below, and changes to the slots */
    weight_store store;
    model_snapshot *model; /* of an exported one, or NULL */
    _Atomic bool can_schedule;
    int64_t credit;
    uint64_t miss_count, misses[REMEMBERED_MISSES];
    int64_t recording_count;
    const recording *latest; /* NULL once its slot has been emptied */
} plan_cache;

bool cache_init(tch_scope *s, plan_cache *cache, const plan_source *source);

void cache_clear(plan_cache *cache);
void cache_free(plan_cache *cache);

/* Makes all recordings, from now on, fit for forks. */
void cache_manage_state(plan_cache *cache);

/* A slot whose recording is valid for the request, and stays until cache_leave(). NULL is no
 * failure in itself: the request has an obstacle, or recording does not pay and nobody `insists`.
 */
cache_slot *cache_enter(tch_scope *s, plan_cache *cache, const plan_source *source,
                        const plan_request *request, bool insists);
void cache_leave(cache_slot *slot);

int64_t cache_count(plan_cache *cache, tch_plan_counter counter);

#endif
