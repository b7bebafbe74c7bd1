#include "ops/crew.h"

#include "pointer/reuse.h"

enum {
    LEAST_COST_TO_SHARE = 200000
};

typedef struct {
    int64_t count, workers;
    cpu_work *work;
    const void *job;
} shared_job;

static void run_shares(int64_t begin, int64_t end, void *data)
{
    const shared_job *j = data;
    for (int64_t worker = begin; worker < end; worker++)
        j->work(j->job, j->count * worker / j->workers, j->count * (worker + 1) / j->workers,
                (int)worker);
}

static void share(const cpu_crew *crew, int64_t count, cpu_work *work, const void *job)
{
    tch_scope *s = ((const scope_crew *)crew)->scope;
    shared_job shared = {count, min_int(crew->workers, count), work, job};
    bridge_parallel_for(&s->context, shared.workers, 1, run_shares, &shared);
}

scope_crew crew_of(tch_scope *s, int workers)
{
    return (scope_crew){{(int)max_int(workers, 1), share, NULL}, .scope = s};
}

scope_crew crew_for(tch_scope *s, int64_t cost)
{
    return crew_of(s, cost >= LEAST_COST_TO_SHARE ? bridge_thread_count(&s->context) : 1);
}

bool crew_take_room(scope_crew *crew, size_t bytes)
{
    if (bytes == 0)
        return scope_ok(crew->scope);
    crew->block_bytes = bytes + CACHE_LINE;
    char *block = crew->block = reuse_take(crew->block_bytes);
    if (!scope_check_memory(crew->scope, block))
        return false;
    crew->crew.room = block + -(uintptr_t)block % CACHE_LINE;
    return scope_ok(crew->scope);
}

void crew_give_room(scope_crew *crew)
{
    if (crew->block != NULL)
        reuse_give(crew->block, crew->block_bytes);
}
