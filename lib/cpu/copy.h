/* Copies between any two strided arrays of one shape. */
#ifndef CPU_COPY_H
#define CPU_COPY_H

#include "cpu/crew.h"

enum {
    CPU_MAX_RANK = 8
};

/* Elements have 1, 2, 4, 8 or 16 bytes. A step of `from` may be 0. */
typedef struct {
    int rank, element_size;
    int64_t shape[CPU_MAX_RANK], from_steps[CPU_MAX_RANK], to_steps[CPU_MAX_RANK];
} cpu_copy;

/* Sorts and merges dimensions. Call it once, before any run. */
void cpu_copy_prepare(cpu_copy *copy);
void cpu_copy_run(const cpu_crew *crew, const cpu_copy *copy, const void *from, void *to);

#endif
