/* Known bytes behind each tensor, in builds with AddressSanitizer. That sees only instrumented
 * code, and valgrind only the ends of whole blocks, so both miss a kernel of libtorch's that
 * overruns. */
#ifndef MEMORY_CANARY_H
#define MEMORY_CANARY_H

#include <stdio.h>

#include "base/base.h"
#include "memory/poison.h"

enum {
#if defined(__SANITIZE_ADDRESS__)
    CANARY_BYTES = 256,
#else
    CANARY_BYTES = 0,
#endif
    CANARY_VALUE = 0xa5
};

static inline void canary_set(void *data, size_t bytes)
{
    for (int i = 0; i < CANARY_BYTES; i++)
        ((unsigned char *)data)[bytes + i] = CANARY_VALUE;
}

static inline void canary_check(void *data, size_t bytes)
{
    const unsigned char *canary = (unsigned char *)data + bytes;
    ASAN_UNPOISON_MEMORY_REGION(canary, CANARY_BYTES);
    for (int i = 0; i < CANARY_BYTES; i++) {
        if (canary[i] != CANARY_VALUE) {
            fprintf(stderr, "SUMMARY: torchc: byte %zu of a tensor of %zu bytes was written\n",
                    bytes + i, bytes);
            abort();
        }
    }
}

#endif
