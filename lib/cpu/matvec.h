/* One row times a matrix that is read where it lies, as in each step of decoding a text.
 *
 * This waits for memory, not for arithmetic. A core fetches half as much again from several distant
 * places at once as from one, so the kernels read the matrix as several streams. */
#ifndef CPU_MATVEC_H
#define CPU_MATVEC_H

#include "cpu/thread_pool.h"
#include "cpu/variant.h"

/* out = row matrix + bias. Neither size is 0, and one of the matrix's strides is 1. */
typedef struct {
    int64_t depth, columns, depth_stride, column_stride;
} cpu_matvec;

size_t cpu_matvec_workspace(const cpu_matvec *matvec, int workers);
/* `bias` may be NULL. `out` overlaps nothing. */
void cpu_matvec_run(const cpu_thread_pool *thread_pool, const cpu_matvec *matvec, const float *row,
                    const float *matrix, const float *bias, float *out);

/* ---- Between matvec.c and its variants ---- */

enum {
    MATVEC_STREAMS = 4
};

typedef struct {
    cpu_matvec sizes;
    const float *row, *matrix, *bias;
    float *out;
    int64_t parts;   /* of the depth, for add_scaled_rows */
    float *partials; /* the sums of each part but the first */
} matvec_job;

/* The kernel for a depth_stride of 1. Piece i is column i of each stream. */
CPU_DECLARE(cpu_work, dot_columns);
/* The kernel for a column_stride of 1. Piece i is part i. */
CPU_DECLARE(cpu_work, add_scaled_rows);

#endif
