#include "pointer/heap.h"

#include <stdio.h>

#include "pointer/ledger.h"
#include "pointer/reuse.h"

/* Lies just before the data. Aligning by hand is several times as fast as posix_memalign. */
typedef struct {
    void *block;
    size_t bytes;
    uintptr_t seal;
} label;

enum {
    OVERHEAD = sizeof(label) + HEAP_ALIGNMENT - 1
};

static uintptr_t seal_for(const void *data)
{
    return ~(uintptr_t)data;
}

void *heap_allocate(size_t bytes, char *reason, size_t reason_size)
{
    char *block = bytes < PTRDIFF_MAX - OVERHEAD ? reuse_take(bytes + OVERHEAD) : NULL;
    if (block == NULL) {
        snprintf(reason, reason_size,
                 "out of memory: cannot allocate %zu bytes, with %" PRId64 " in use", bytes,
                 ledger_total(LEDGER_BYTES));
        return NULL;
    }
    char *data = block + OVERHEAD - ((uintptr_t)block + OVERHEAD) % HEAP_ALIGNMENT;
    ((label *)data)[-1] = (label){block, bytes, seal_for(data)};
    ledger_add(LEDGER_BYTES, (int64_t)bytes);
    return data;
}

bool heap_free(void *data)
{
    label *found = (label *)data - 1;
    if (found->seal != seal_for(data))
        return false;
    found->seal = 0;
    ledger_add(LEDGER_BYTES, -(int64_t)found->bytes);
    reuse_give(found->block, found->bytes + OVERHEAD);
    return true;
}
