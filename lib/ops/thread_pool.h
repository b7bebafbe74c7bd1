/* A scope's threads, and borrowed workspace, for one call of a kernel in lib/cpu. */
#ifndef OPS_THREAD_POOL_H
#define OPS_THREAD_POOL_H

#include "scope/thread_pool.h"

/* A thread pool for about `cost` simple operations. Little work gets one worker, with no call into
 * libtorch. */
scope_thread_pool thread_pool_for(tch_scope *s, int64_t cost);

/* False after failing. Give the workspace back either way. */
bool thread_pool_take_workspace(scope_thread_pool *thread_pool, size_t bytes);
void thread_pool_give_workspace(scope_thread_pool *thread_pool);

#endif
