/* Kernels that take the rows of a row-major matrix one by one. `out` may be `in`. */
#ifndef CPU_ROWS_H
#define CPU_ROWS_H

#include "cpu/thread_pool.h"

typedef struct {
    int64_t rows, width;
    float epsilon;
    bool centers; /* layer norm, not RMS norm */
} cpu_norm;

/* `scale` and `shift` have one number for each column, or are NULL. */
void cpu_norm_run(const cpu_thread_pool *thread_pool, const cpu_norm *norm, const float *in,
                  const float *scale, const float *shift, float *out);

typedef struct {
    int64_t rows, width;
    bool takes_log;
} cpu_softmax;

void cpu_softmax_run(const cpu_thread_pool *thread_pool, const cpu_softmax *softmax,
                     const float *in, float *out);

/* out[i, k] = scale * the sum over j of in[i, j, k]. Here `out` is apart from `in`. */
typedef struct {
    int64_t outer, summed, inner;
    float scale;
} cpu_sum;

void cpu_sum_run(const cpu_thread_pool *thread_pool, const cpu_sum *sum, const float *in,
                 float *out);

/* The same with the largest of scale * in[i, j, k] in place of the sum, so a scale of -1 gives the
 * smallest element. A NaN wins. */
void cpu_extreme_run(const cpu_thread_pool *thread_pool, const cpu_sum *over, const float *in,
                     float *out);

#endif
