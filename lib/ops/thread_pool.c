#include "ops/thread_pool.h"

#include "memory/reuse.h"

enum {
    LEAST_COST_TO_SHARE = 200000
};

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
