#include "cpu/batch_norm.h"

#include <stdatomic.h>

typedef struct {
    const cpu_batch_norm *norm;
    float *out;                        /* in a forward pass */
    const cpu_batch_norm_grads *grads; /* in a backward pass */
    atomic_bool *is_finite;
} norm_job;

static void run_channels(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const norm_job *job = data;
    for (int64_t channel = begin; channel < end; channel++) {
        if (!(job->grads != NULL ? CPU_PICK(backward_channel)(job->norm, channel, job->grads)
                                 : CPU_PICK(normalize_channel)(job->norm, channel, job->out)))
            *job->is_finite = false;
    }
}

static bool run(const cpu_thread_pool *thread_pool, const cpu_batch_norm *norm, float *out,
                const cpu_batch_norm_grads *grads)
{
    atomic_bool is_finite = true;
    cpu_run(thread_pool, norm->channels, 4 * norm->batch * norm->area, run_channels,
            &(norm_job){norm, out, grads, &is_finite});
    return is_finite;
}

bool cpu_batch_norm_run(const cpu_thread_pool *thread_pool, const cpu_batch_norm *norm, float *out)
{
    return run(thread_pool, norm, out, NULL);
}

bool cpu_batch_norm_backward(const cpu_thread_pool *thread_pool, const cpu_batch_norm *norm,
                             const cpu_batch_norm_grads *grads)
{
    return run(thread_pool, norm, NULL, grads);
}

static void track(float *running, int64_t channel, double value, double momentum)
{
    if (running != NULL)
        running[channel] = (float)(momentum * value + (1 - momentum) * running[channel]);
}

void cpu_batch_norm_track(const cpu_batch_norm *norm, double momentum, float *mean, float *variance)
{
    const double count = (double)(norm->batch * norm->area);
    for (int64_t channel = 0; channel < norm->channels; channel++) {
        const cpu_channel_statistics own = norm->statistics[channel];
        track(mean, channel, own.mean, momentum);
        track(variance, channel, own.variance * count / (count - 1), momentum);
    }
}
