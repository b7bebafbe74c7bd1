/* Batch normalisation by the batch's own statistics, forward and backward. It takes one channel at
 * a time, while that is in the cache. */
#ifndef CPU_BATCH_NORM_H
#define CPU_BATCH_NORM_H

#include "cpu/thread_pool.h"
#include "cpu/variant.h"

typedef struct {
    float mean, inverse_deviation, variance;
} cpu_channel_statistics;

/* The feature maps are [batch][channels][area]. `weight` and `bias` may be NULL. */
typedef struct {
    int64_t batch, channels, area;
    double epsilon;
    const float *in, *weight, *bias;
    cpu_channel_statistics *statistics; /* the forward pass writes them for the backward pass */
} cpu_batch_norm;

/* Any but the output's may be NULL. */
typedef struct {
    const float *out;
    float *in, *weight, *bias;
} cpu_batch_norm_grads;

/* Each is false if a sum is not finite, where sums in double precision might have been. */
bool cpu_batch_norm_run(const cpu_thread_pool *thread_pool, const cpu_batch_norm *norm, float *out);
bool cpu_batch_norm_backward(const cpu_thread_pool *thread_pool, const cpu_batch_norm *norm,
                             const cpu_batch_norm_grads *grads);

/* Moves running statistics towards the batch's. Either may be NULL. */
void cpu_batch_norm_track(const cpu_batch_norm *norm, double momentum, float *mean,
                          float *variance);

/* ---- Between batch_norm.c and its variants ---- */

typedef bool channel_normalizer(const cpu_batch_norm *norm, int64_t channel, float *out);
CPU_DECLARE(channel_normalizer, normalize_channel);

typedef bool channel_backward(const cpu_batch_norm *norm, int64_t channel,
                              const cpu_batch_norm_grads *grads);
CPU_DECLARE(channel_backward, backward_channel);

#endif
