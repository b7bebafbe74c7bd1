/* A scope's threads, as the kernels of lib/cpu take them. */
#ifndef SCOPE_THREAD_POOL_H
#define SCOPE_THREAD_POOL_H

#include "cpu/thread_pool.h"
#include "scope/scope.h"

typedef struct {
    cpu_thread_pool thread_pool;
    tch_scope *scope; /* fails if the threads cannot run */
    void *block;
    size_t block_bytes;
} scope_thread_pool;

scope_thread_pool thread_pool_of(tch_scope *s, int workers);

#endif
