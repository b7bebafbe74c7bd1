/* What the system says of memory. */
#ifndef MEMORY_PHYSICAL_H
#define MEMORY_PHYSICAL_H

#include <stdint.h>

typedef struct {
    int64_t total, mapped;
} resident_memory;

resident_memory physical_resident(void);

/* At most 10 ms old. */
resident_memory physical_resident_cached(void);

#endif
