/* Rotary position embeddings (RoPE). */
#ifndef CPU_ROTARY_H
#define CPU_ROTARY_H

#include "cpu/matmul.h"
#include "cpu/variant.h"

/* out = in * cosines + turned * sines, where `turned` has (-b, a) for each pair (a, b) of a row.
 * The width is even, and all columns have a stride of 1. */
typedef struct {
    int64_t batch[2], rows, width;
    bool pairs_neighbours; /* otherwise a pair has a number from each half of the row */
    cpu_strides in, cosines, sines, out;
} cpu_rotary;

void cpu_rotary_run(const cpu_thread_pool *thread_pool, const cpu_rotary *rotary, const float *in,
                    const float *cosines, const float *sines, float *out);

/* ---- Between streaming.c and the variants. Piece i is matrix i of the batch. ---- */

typedef struct {
    const cpu_rotary *rotary;
    const float *in, *cosines, *sines;
    float *out;
} rotary_job;

CPU_DECLARE(cpu_work, rotate_rows);

#endif
