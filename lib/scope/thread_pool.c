#include "scope/thread_pool.h"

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
