/* Pooling. */
#ifndef CPU_POOL_H
#define CPU_POOL_H

#include "cpu/window.h"

typedef enum {
    CPU_POOL_MAX,
    CPU_POOL_MEAN,       /* of what lies in the image */
    CPU_POOL_PADDED_MEAN /* of what lies in the image or in `padding` on either side */
} cpu_pool_kind;

typedef struct {
    cpu_pool_kind kind;
    cpu_window window;
    int64_t channels;
} cpu_pool;

void cpu_pool_run(const cpu_thread_pool *thread_pool, const cpu_pool *pool, const float *in,
                  float *out);

#endif
