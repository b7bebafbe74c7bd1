#include "ops/thread_pool.h"

#include "memory/reuse.h"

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

static void share(const cpu_thread_pool *thread_pool, int64_t count, cpu_work *work,
                  const void *job)
{
    tch_scope *s = ((const scope_thread_pool *)thread_pool)->scope;
    shared_job shared = {count, min_int(thread_pool->workers, count), work, job};
    bridge_parallel_for(&s->context, shared.workers, 1, run_shares, &shared);
}

scope_thread_pool thread_pool_of(tch_scope *s, int workers)
{
    return (scope_thread_pool){{(int)max_int(workers, 1), share, NULL}, .scope = s};
}

scope_thread_pool thread_pool_for(tch_scope *s, int64_t cost)
{
    return thread_pool_of(s, cost >= LEAST_COST_TO_SHARE ? bridge_thread_count(&s->context) : 1);
}

bool thread_pool_take_workspace(scope_thread_pool *thread_pool, size_t bytes)
{
    if (bytes == 0)
        return scope_ok(thread_pool->scope);
    thread_pool->block_bytes = bytes + CACHE_LINE;
    char *block = thread_pool->block = reuse_take(thread_pool->block_bytes);
    if (!scope_check_memory(thread_pool->scope, block))
        return false;
    thread_pool->thread_pool.workspace = block + -(uintptr_t)block % CACHE_LINE;
    return scope_ok(thread_pool->scope);
}

void thread_pool_give_workspace(scope_thread_pool *thread_pool)
{
    if (thread_pool->block != NULL)
        reuse_give(thread_pool->block, thread_pool->block_bytes);
}
