/* The public counts. */
#include <torchc/memory.h>

#include <malloc.h>

#include "pointer/ledger.h"
#include "pointer/reuse.h"

int64_t tch_memory_total_count(void)
{
    int64_t count = 0;
    for (size_t kind = 0; kind < HANDLE_KIND_COUNT; kind++)
        count += kind != HANDLE_SCOPE ? ledger_total(kind) : 0;
    return count;
}

int64_t tch_memory_total_bytes(void)
{
    return ledger_total(LEDGER_BYTES);
}

int64_t tch_memory_trim(void)
{
    int64_t freed = reuse_flush();
    malloc_trim(0);
    return freed;
}
