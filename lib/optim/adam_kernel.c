#include "optim/adam_kernel.h"

#include <math.h>

#include "base/base.h"

static FOR_EACH_CPU void step(int64_t begin, int64_t end, adam_job job)
{
#pragma omp simd
    for (int64_t i = begin; i < end; i++) {
        float grad = job.grad[i];
        float mean = job.mean[i] + job.grad_weight * (grad - job.mean[i]);
        float square = job.beta2 * job.mean_square[i] + job.square_weight * grad * grad;
        job.mean[i] = mean;
        job.mean_square[i] = square;
        job.parameter[i] -= job.step_size * mean / (sqrtf(square) * job.root_scale + job.eps);
    }
}

void adam_kernel(int64_t begin, int64_t end, void *data)
{
    step(begin, end, *(const adam_job *)data);
}
