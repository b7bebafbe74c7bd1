/* Counts live bytes against the process-wide budgets. */
#ifndef MEMORY_BUDGET_H
#define MEMORY_BUDGET_H

#include "memory/ledger.h"

/* Reads the environment, once. Returns the name of a variable that is not valid, or NULL. */
const char *budget_start(void);

/* False after writing why into `reason`. */
bool budget_take(size_t bytes, char *reason, size_t reason_size);

static inline void budget_give(size_t bytes)
{
    ledger_add(LEDGER_BYTES, -(int64_t)bytes);
}

#endif
