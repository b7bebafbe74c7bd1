#include "memory/heap.h"

#include <stdio.h>

#include "memory/budget.h"
#include "memory/canary.h"
#include "memory/ledger.h"
#include "memory/poison.h"
#include "memory/reuse.h"

/* Lies just before the data. Aligning by hand is several times as fast as posix_memalign. */
typedef struct {
    void *block;
    size_t bytes;
    uintptr_t seal;
} label;

enum {
    OVERHEAD = sizeof(label) + HEAP_ALIGNMENT - 1 + CANARY_BYTES
};

static uintptr_t seal_for(const void *data)
{
    return ~(uintptr_t)data;
}

void *heap_allocate(size_t bytes, char *reason, size_t reason_size)
{
    if (!budget_take(bytes, reason, reason_size))
        return NULL;
    char *block = reuse_take(bytes + OVERHEAD);
    if (block == NULL) {
        budget_give(bytes);
        snprintf(reason, reason_size,
                 "out of memory: cannot allocate %zu bytes, with %" PRId64 " in use", bytes,
                 ledger_total(LEDGER_BYTES));
        return NULL;
    }
    char *data = block + OVERHEAD - CANARY_BYTES;
    data -= (uintptr_t)data % HEAP_ALIGNMENT;
    ((label *)data)[-1] = (label){block, bytes, seal_for(data)};
    canary_set(data, bytes);
    ASAN_POISON_MEMORY_REGION(data + bytes, (size_t)(block + OVERHEAD - data));
    return data;
}

bool heap_free(void *data)
{
    label *found = (label *)data - 1;
    if (found->seal != seal_for(data))
        return false;
    found->seal = 0;
    canary_check(data, found->bytes);
    budget_give(found->bytes);
    reuse_give(found->block, found->bytes + OVERHEAD);
    return true;
}

void heap_forget_size(size_t bytes)
{
    reuse_drop(bytes + OVERHEAD);
}
