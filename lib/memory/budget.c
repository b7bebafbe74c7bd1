#include "memory/budget.h"

#include <pthread.h>
#include <stdio.h>

#include <torchc/memory.h>

#include "memory/bytes.h"
#include "memory/ledger.h"
#include "memory/physical.h"

/* No machine has this much, and sums of such sizes cannot overflow. */
#define LARGEST_REQUEST ((size_t)1 << 56)

static _Atomic int64_t max_bytes, max_physical_bytes;
static const char *bad_variable;

static void read_variable(const char *name, _Atomic int64_t *budget)
{
    const char *text = getenv(name);
    int64_t bytes = 0;
    if (text != NULL && *text != '\0' &&
        bytes_parse(text, tch_memory_total_physical_bytes(), &bytes) != TCH_OK)
        bad_variable = name;
    *budget = bytes;
}

static void read_environment(void)
{
    read_variable("TORCHC_MAX_BYTES", &max_bytes);
    read_variable("TORCHC_MAX_PHYSICAL_BYTES", &max_physical_bytes);
}

const char *budget_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return bad_variable;
}

/* Memory that is allocated but not yet touched is not resident, but soon will be. */
static int64_t physical_in_use(resident_memory resident, int64_t others)
{
    return max_int(resident.total - resident.mapped, others);
}

static COLD bool fits(size_t bytes, char *reason, size_t reason_size)
{
    /* The request is already in the ledger, so that two threads cannot both take the last room. */
    atomic_thread_fence(memory_order_seq_cst);
    int64_t wanted = (int64_t)bytes;
    int64_t used = ledger_total(LEDGER_BYTES) - wanted;
    int64_t limit = max_bytes;
    const char *which = "";
    if (limit == 0 || used + wanted <= limit) {
        limit = max_physical_bytes;
        if (limit == 0 || physical_in_use(physical_resident_cached(), used) + wanted <= limit)
            return true;
        tch_memory_trim();
        used = physical_in_use(physical_resident(), used);
        if (used + wanted <= limit)
            return true;
        which = " physical";
    }
    snprintf(reason, reason_size,
             "cannot allocate %zu bytes: %" PRId64 " are in use, and the%s budget is %" PRId64,
             bytes, used, which, limit);
    return false;
}

bool budget_take(size_t bytes, char *reason, size_t reason_size)
{
    if (bytes > LARGEST_REQUEST) {
        snprintf(reason, reason_size, "out of memory: cannot allocate %zu bytes", bytes);
        return false;
    }
    ledger_add(LEDGER_BYTES, (int64_t)bytes);
    if (LIKELY((max_bytes | max_physical_bytes) == 0) || fits(bytes, reason, reason_size))
        return true;
    budget_give(bytes);
    return false;
}

void tch_memory_set_max_bytes(int64_t bytes)
{
    budget_start();
    max_bytes = max_int(bytes, 0);
}

int64_t tch_memory_max_bytes(void)
{
    budget_start();
    return max_bytes;
}

void tch_memory_set_max_physical_bytes(int64_t bytes)
{
    budget_start();
    max_physical_bytes = max_int(bytes, 0);
}

int64_t tch_memory_max_physical_bytes(void)
{
    budget_start();
    return max_physical_bytes;
}
