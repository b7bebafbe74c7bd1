/* Process-wide counts that threads change without contending: each writes its own page. */
#ifndef MEMORY_LEDGER_H
#define MEMORY_LEDGER_H

#include "memory/handle.h"

/* The first columns count the live handles of each kind. */
enum {
    LEDGER_BYTES = HANDLE_KIND_COUNT,
    LEDGER_COLUMNS
};

/* The thread's columns, once it has any. The default model would cost a call for each use. */
extern _Thread_local _Atomic int64_t *ledger_own __attribute__((tls_model("initial-exec")));

void ledger_add_without_page(size_t column, int64_t amount) COLD;

static inline void ledger_add(size_t column, int64_t amount)
{
    _Atomic int64_t *own = ledger_own;
    if (LIKELY(own != NULL))
        atomic_store_explicit(&own[column],
                              atomic_load_explicit(&own[column], memory_order_relaxed) + amount,
                              memory_order_relaxed);
    else
        ledger_add_without_page(column, amount);
}

int64_t ledger_total(size_t column);

#endif
