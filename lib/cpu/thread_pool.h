/* What a kernel may use while it runs: some threads, and workspace that the caller has set aside.
 *
 * Kernels work on float32, never allocate, lock or fail, and touch nothing outside their operands.
 * Strides count elements. The same call on the same CPU gives the same bits. */
#ifndef CPU_THREAD_POOL_H
#define CPU_THREAD_POOL_H

#include "base/base.h"

/* Does pieces `begin` to `end`. No two that run at once have the same `worker`. */
typedef void cpu_work(const void *job, int64_t begin, int64_t end, int worker);

/* Never copy one: `share` may look at what it lies in. */
typedef struct cpu_thread_pool {
    int workers;
    /* Shares 0..count among the workers, and waits for them. It costs about 2 microseconds. */
    void (*share)(const struct cpu_thread_pool *thread_pool, int64_t count, cpu_work *work,
                  const void *job);
    void
        *workspace; /* as many bytes as the kernel asked for, aligned to a cache line, not zeroed */
} cpu_thread_pool;

/* Runs `count` pieces that each take about `cost` simple operations. */
static inline void cpu_run(const cpu_thread_pool *thread_pool, int64_t count, int64_t cost,
                           cpu_work *work, const void *job)
{
    const int64_t worth_sharing = 200000;
    if (thread_pool->workers > 1 && count > 1 && cost >= divide_up(worth_sharing, count))
        thread_pool->share(thread_pool, count, work, job);
    else
        work(job, 0, count, 0);
}

#endif
