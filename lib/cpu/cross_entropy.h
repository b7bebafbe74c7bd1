/* The mean cross entropy of rows of scores, forward and backward. */
#ifndef CPU_CROSS_ENTROPY_H
#define CPU_CROSS_ENTROPY_H

#include "cpu/thread_pool.h"

typedef struct {
    int64_t rows, classes;
    const int64_t *targets; /* the class of each row */
    float *log_chances;     /* the forward pass writes them for the backward pass */
} cpu_cross_entropy;

float cpu_cross_entropy_run(const cpu_thread_pool *thread_pool, const cpu_cross_entropy *loss,
                            const float *scores);
void cpu_cross_entropy_backward(const cpu_cross_entropy *loss, float loss_grad, float *score_grads);

#endif
