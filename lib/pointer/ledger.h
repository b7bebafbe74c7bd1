/* Process-wide counts that threads change without contending: each writes its own page. */
#ifndef POINTER_LEDGER_H
#define POINTER_LEDGER_H

#include "pointer/handle.h"

/* The first columns count the live handles of each kind. */
enum {
    LEDGER_BYTES = HANDLE_KIND_COUNT,
    LEDGER_COLUMNS
};

void ledger_add(size_t column, int64_t amount);
int64_t ledger_total(size_t column);

#endif
