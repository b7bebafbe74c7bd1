/* What the system says of memory. */
#ifndef MEMORY_PHYSICAL_H
#define MEMORY_PHYSICAL_H

#include <stdint.h>

typedef struct {
    int64_t total, mapped;
} resident_memory;

resident_memory physical_resident(void);

/* The process's resident memory, as it was at most 10 ms ago. */
resident_memory physical_resident_cached(void);

#endif
