/* bfloat16 and float16, the two dtypes that are stored in 16 bits and computed in float32. */
#ifndef CPU_HALVES_H
#define CPU_HALVES_H

#include <torchc/dtype.h>

#include "cpu/thread_pool.h"
#include "cpu/weights.h"

static inline bool is_half(tch_dtype dtype)
{
    return dtype == TCH_BFLOAT16 || dtype == TCH_FLOAT16;
}

/* `dtype` is float32 or a half. */
static inline cpu_weight_type float_type_of(tch_dtype dtype)
{
    return dtype == TCH_BFLOAT16 ? CPU_BFLOAT16 : dtype == TCH_FLOAT16 ? CPU_FLOAT16 : CPU_FLOAT32;
}

/* Rounds floats to the nearest half, and ties to the even one. */
typedef struct {
    cpu_weight_type type;
    int64_t count;
} cpu_round;

void cpu_round_run(const cpu_thread_pool *thread_pool, const cpu_round *round, const float *from,
                   uint16_t *to);

/* ---- Between halves.c and its variants ---- */

typedef void half_rounder(cpu_weight_type type, const float *from, uint16_t *to, int64_t count);
CPU_DECLARE(half_rounder, round_to_halves);

#endif
