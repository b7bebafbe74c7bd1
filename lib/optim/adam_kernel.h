/* One Adam step over float32 arrays. libtorch 1.13 has no fused one for the CPU. */
#ifndef OPTIM_ADAM_KERNEL_H
#define OPTIM_ADAM_KERNEL_H

#include <stdint.h>

typedef struct {
    float *parameter;
    const float *grad;
    float *mean, *mean_square;
    float grad_weight, beta2, square_weight, eps, step_size, root_scale;
} adam_job;

/* `data` is an adam_job. */
void adam_kernel(int64_t begin, int64_t end, void *data);

#endif
