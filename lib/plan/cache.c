/* A schedule is cheap, and is made for each new shape at once. Recording costs several runs, so a
 * new shape is recorded only when it comes a second time. Each run also adds a credit, of which a
 * recording takes RUNS_PER_RECORDING: shapes or weights that never settle cost next to nothing. */
#include "plan/cache.h"

#include "plan/kernels/call.h"
#include "scope/span.h"

enum {
    RUNS_PER_RECORDING = 64,
    FULL_CREDIT = 16 * RUNS_PER_RECORDING,
    CLAIM_TO_A_SLOT = 1024,
    SLOTS_PER_GPU_GRAPH = 8,
    MOST_UNKEYED_BYTES = 64 << 20 /* for all shapes but the latest */
};

/* The parts of a slot's state. */
#define OPEN UINT64_C(1)
#define ONE_USER UINT64_C(2)
#define ONE_RUN (UINT64_C(1) << 24)
#define USERS (ONE_RUN - ONE_USER)

bool cache_init(tch_scope *s, plan_cache *cache, const plan_source *source)
{
    size_t slot_count = (size_t)source->options.max_shapes;
    cache->lock = cache->state.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    cache->slots = calloc(slot_count, sizeof *cache->slots);
    if (!scope_check_memory(s, cache->slots))
        return false;
    cache->slot_count = slot_count;
    cache->credit = FULL_CREDIT;
    cache->state.is_managed = source->lists_state;
    return !source->lists_state || state_learn(s, &cache->state, backend_named_tensors(s, source));
}

/* False if a run is using it. */
static bool try_to_empty(plan_cache *cache, cache_slot *slot)
{
    uint64_t idle = slot->state & ~USERS;
    if (slot->recording != NULL &&
        !atomic_compare_exchange_strong(&slot->state, &idle, idle & ~OPEN))
        return false;
    if (cache->latest == slot->recording)
        cache->latest = NULL;
    recording_free(slot->recording);
    slot->recording = NULL;
    return true;
}

/* No later run finds the recording, even if one is using it now. */
static void drop(plan_cache *cache, cache_slot *slot)
{
    slot->hash = 0;
    try_to_empty(cache, slot);
}

void cache_clear(plan_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    for (cache_slot *slot = cache->slots; slot != cache->slots + cache->slot_count; slot++)
        drop(cache, slot);
    workspaces_free(&cache->workspaces);
    handle_assign(&cache->model, NULL);
    cache->store.generation++;
    cache->credit = FULL_CREDIT;
    pthread_mutex_unlock(&cache->lock);
}

void cache_free(plan_cache *cache)
{
    cache_clear(cache);
    state_free(&cache->state);
    free(cache->slots);
}

static cache_slot *find(plan_cache *cache, const plan_key *key)
{
    for (cache_slot *slot = cache->slots; slot != cache->slots + cache->slot_count; slot++) {
        if (atomic_load_explicit(&slot->hash, memory_order_relaxed) != key->hash)
            continue;
        if ((atomic_fetch_add(&slot->state, ONE_USER) & OPEN) != 0 &&
            key_equals(&slot->recording->key, key) && backend_basis_holds(slot->recording->basis))
            return slot;
        atomic_fetch_sub(&slot->state, ONE_USER);
    }
    return NULL;
}

void cache_leave(cache_slot *slot)
{
    atomic_fetch_add(&slot->state, ONE_RUN - ONE_USER);
}

/* A graph on a GPU keeps the memory of a run, so fewer of those are kept. */
static size_t slots_for(const plan_cache *cache, const plan_request *request)
{
    return request->is_on_gpu ? (size_t)divide_up((int64_t)cache->slot_count, SLOTS_PER_GPU_GRAPH)
                              : cache->slot_count;
}

/* Returns how many of the latest misses, this one too, were of this hash. */
static uint64_t note_miss(plan_cache *cache, uint64_t hash)
{
    uint64_t count = 1;
    for (size_t i = 0; i < REMEMBERED_MISSES; i++)
        count += cache->misses[i] == hash;
    cache->misses[cache->miss_count++ % REMEMBERED_MISSES] = hash;
    cache->credit++;
    for (cache_slot *slot = cache->slots; slot != cache->slots + cache->slot_count; slot++) {
        uint64_t runs = slot->state / ONE_RUN;
        if (runs != slot->counted_runs)
            slot->last_used = cache->miss_count;
        cache->credit += runs > slot->counted_runs ? (int64_t)(runs - slot->counted_runs) : 0;
        slot->counted_runs = runs;
    }
    cache->credit = min_int(cache->credit, FULL_CREDIT);
    return count;
}

static bool is_worth_recording(plan_cache *cache, const plan_request *request)
{
    uint64_t misses = note_miss(cache, request->key.hash);
    bool is_empty = true;
    bool is_due = false;
    for (size_t i = 0; i < slots_for(cache, request); i++) {
        const cache_slot *slot = &cache->slots[i];
        is_empty &= slot->recording == NULL;
        /* The more often a shape comes, the sooner it takes the place of one that does not. */
        is_due |= slot->recording == NULL
                      ? misses > 1
                      : slot->hash == request->key.hash ||
                            (misses > 1 &&
                             misses * (cache->miss_count - slot->last_used) >= CLAIM_TO_A_SLOT);
    }
    return (is_due || is_empty) && cache->credit >= RUNS_PER_RECORDING;
}

/* The idle slot that was used longest ago, or an empty one if `takes_empty`; else NULL. */
static cache_slot *least_used(plan_cache *cache, size_t slot_count, bool takes_empty)
{
    cache_slot *best = NULL;
    for (cache_slot *slot = cache->slots + slot_count; slot-- != cache->slots;) {
        if (slot->recording == NULL)
            slot->last_used = 0;
        if ((slot->recording == NULL ? takes_empty : (slot->state & USERS) == 0) &&
            (best == NULL || slot->last_used <= best->last_used))
            best = slot;
    }
    return best;
}

/* Drops what rests on a weight that has changed. What was packed from that is then not found, even
 * if a run is still using it. */
static void drop_stale(plan_cache *cache)
{
    if (cache->model != NULL && !backend_basis_holds(cache->model->basis)) {
        handle_assign(&cache->model, NULL);
        cache->store.generation++;
    }
    for (cache_slot *slot = cache->slots; slot != cache->slots + cache->slot_count; slot++) {
        const recording *r = slot->recording;
        if (r != NULL &&
            (r->model != NULL ? r->model != cache->model : !backend_basis_holds(r->basis))) {
            drop(cache, slot);
            cache->store.generation++;
        }
    }
}

/* Drops the recordings that take any of the known state for weights, which a fork's is not. */
static void drop_unforkable(plan_cache *cache)
{
    const tch_state *known = cache->state.own;
    for (cache_slot *slot = cache->slots; slot != cache->slots + cache->slot_count; slot++) {
        const tch_state *varying = slot->recording != NULL ? slot->recording->varying : NULL;
        bool is_forkable = true;
        for (size_t i = 0; varying != NULL && i < known->count; i++)
            is_forkable &= state_find(varying, known->names[i]) != NULL;
        if (!is_forkable)
            drop(cache, slot);
    }
}

void cache_manage_state(plan_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    drop_unforkable(cache);
    cache->state.is_managed = true;
    pthread_mutex_unlock(&cache->lock);
}

/* Each shape may have constants of its own, such as masks, and those of old shapes give way. */
static void limit_constants(plan_cache *cache, const graph *latest)
{
    size_t limit = MOST_UNKEYED_BYTES + store_unkeyed_bytes_of(latest);
    while (cache->store.unkeyed_bytes > limit) {
        cache_slot *oldest = least_used(cache, cache->slot_count, false);
        if (oldest == NULL || !try_to_empty(cache, oldest))
            return;
    }
}

static void spend_credit(plan_cache *cache)
{
    cache->credit = max_int(cache->credit - RUNS_PER_RECORDING, 0);
}

/* A new snapshot leads to packing every weight, so it takes credit as a recording does. */
static recording *try_to_schedule(tch_scope *s, plan_cache *cache, const plan_source *source,
                                  const plan_request *request, bool insists)
{
    if (!source->lists_state || request->is_on_gpu || s->context.autocast != TCH_DTYPE_DEFAULT)
        return NULL;
    SCOPE_SPAN(s, TCH_CATEGORY_PLAN, "schedule");
    if (cache->model == NULL && (insists || cache->credit >= RUNS_PER_RECORDING)) {
        cache->model = snapshot_new(s, source);
        if (cache->model != NULL && !cache->model->is_unsupported)
            spend_credit(cache);
    }
    recording *r = cache->model != NULL && !cache->model->is_unsupported
                       ? recording_schedule(s, source, request, &cache->store, cache->model,
                                            &cache->workspaces)
                       : NULL;
    cache->can_schedule = r != NULL;
    return r;
}

static recording *record(tch_scope *s, plan_cache *cache, const plan_source *source,
                         const plan_request *request)
{
    SCOPE_LOCAL(local, s);
    SCOPE_SPAN(local, TCH_CATEGORY_PLAN, "record");
    known_state *state = &cache->state;
    spend_credit(cache);
    tch_state *current = state_current(local, state, source);
    recording *r =
        backend_record(local, source, request, &cache->store, current, state->is_managed);
    if (r == NULL || r->obstacle != NULL || source->lists_state)
        return r;
    tch_state_merge(local, current, "", r->varying);
    if (!state_learn(local, state, current)) {
        recording_free(r);
        return NULL;
    }
    if (state->is_managed)
        drop_unforkable(cache);
    return r;
}

static cache_slot *add(tch_scope *s, plan_cache *cache, const plan_source *source,
                       const plan_request *request, bool insists)
{
    bool is_due = is_worth_recording(cache, request) || insists;
    if (!is_due && !source->lists_state)
        return NULL;
    drop_stale(cache);
    recording *r = try_to_schedule(s, cache, source, request, insists);
    if (r == NULL && is_due && scope_ok(s))
        r = record(s, cache, source, request);
    bool is_ready = r != NULL && (r->obstacle != NULL || r->is_on_gpu ||
                                  workspaces_prepare(s, &cache->workspaces, &r->graph));
    if (is_ready)
        limit_constants(cache, &r->graph);
    cache_slot *slot = is_ready ? least_used(cache, slots_for(cache, request), true) : NULL;
    if (slot == NULL || !try_to_empty(cache, slot)) {
        recording_free(r);
        return NULL;
    }
    cache->recording_count++;
    cache->latest = slot->recording = r;
    slot->last_used = cache->miss_count;
    slot->hash = request->key.hash;
    atomic_fetch_add(&slot->state, OPEN + ONE_USER);
    return slot;
}

cache_slot *cache_enter(tch_scope *s, plan_cache *cache, const plan_source *source,
                        const plan_request *request, bool insists)
{
    if (request->obstacle != NULL)
        return NULL;
    cache_slot *slot = find(cache, &request->key);
    if (LIKELY(slot != NULL) ||
        (insists || cache->can_schedule ? pthread_mutex_lock(&cache->lock)
                                        : pthread_mutex_trylock(&cache->lock)) != 0)
        return slot;
    slot = find(cache, &request->key);
    if (slot == NULL)
        slot = add(s, cache, source, request, insists);
    pthread_mutex_unlock(&cache->lock);
    return slot;
}

/* An eager run counts as one fallback, so that 0 always means that libtorch has no part in it. */
static int64_t count_steps(const plan_cache *cache, bool only_fallbacks)
{
    const recording *r = cache->latest;
    if (r == NULL || r->obstacle != NULL || (only_fallbacks && r->is_for_one_run))
        return only_fallbacks;
    int64_t count = 0;
    for (const graph_node *n = r->graph.first; n != NULL; n = n->next)
        count += !only_fallbacks || n->kernel == &call_kernel;
    return count;
}

int64_t cache_count(plan_cache *cache, tch_plan_counter counter)
{
    pthread_mutex_lock(&cache->lock);
    int64_t shapes = 0;
    for (size_t i = 0; i < cache->slot_count; i++)
        shapes += cache->slots[i].recording != NULL;
    int64_t count = counter == TCH_PLAN_STEPS        ? count_steps(cache, false)
                    : counter == TCH_PLAN_FALLBACKS  ? count_steps(cache, true)
                    : counter == TCH_PLAN_SHAPES     ? shapes
                    : counter == TCH_PLAN_RECORDINGS ? cache->recording_count
                                                     : (int64_t)cache->store.packed_bytes;
    pthread_mutex_unlock(&cache->lock);
    return count;
}
