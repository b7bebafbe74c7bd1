/* Stands in for the C library's allocation and file functions, to make those fail that torchc
 * calls, or that jansson, libzip and zlib call for it. Tensors get their memory through torchc. */
#ifndef FAULTS_INJECT_H
#define FAULTS_INJECT_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    FAULT_NONE,
    FAULT_MEMORY,
    FAULT_FILE,
    FAULT_INTERRUPTION /* a read or write is cut short, or ends with EINTR */
} fault_kind;

/* From now on, nobody gets more than this at once: an extreme size must not take the machine. */
void inject_start(size_t largest_allocation);

/* Lets `spared` calls through. Then one fails, or all of them. */
void inject_plan(fault_kind kind, size_t spared, bool for_good);

/* A plan starts paused: calls neither fail nor count. */
void inject_resume(void);
void inject_pause(void);

/* Returns whether any call was made to fail. */
bool inject_finish(void);

/* By anybody at all. */
typedef struct {
    size_t allocations, locks;
} inject_usage;

inject_usage inject_usage_so_far(void);

#endif
