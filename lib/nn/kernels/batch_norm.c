/* Batch normalisation, one channel at a time while it is in the cache. libtorch sums the elements
 * one by one. */
#include <math.h>

#include <torchc/ops/nn.h>

#include "bridge/tensor.h"
#include "nn/kernels/kernel.h"
#include "nn/kernels/kernels.h"

enum {
    INPUT,
    WEIGHT,
    BIAS,
    RUNNING_MEAN,
    RUNNING_VAR,
    TENSOR_COUNT
};

enum {
    LEAST_AREA = 16,
    LONGEST_RUN = 1024 /* of elements summed as floats; the sums of runs are doubles */
};

typedef struct {
    int64_t batch, channels, area;
    double momentum, eps;
} normalizing;

typedef struct {
    float mean, inverse_deviation, variance;
} statistics;

typedef struct {
    const normalizing *n;
    float *tensors[TENSOR_COUNT];
    statistics *statistics;
    float *output; /* in a backward pass, its gradient */
    float *const *grads;
    atomic_bool gave_up; /* a sum is not finite, and libtorch's doubles might not overflow */
} norm_job;

/* Sums `first` and `second` over a channel. They are expressions of `i`, an element's place. */
#define SUM_OVER_CHANNEL(n, channel, sums, first, second)                                    \
    for (int64_t example = 0; example < (n)->batch; example++) {                             \
        int64_t start = (example * (n)->channels + (channel)) * (n)->area;                   \
        for (int64_t stop = start + (n)->area; start < stop; start += LONGEST_RUN) {         \
            int64_t run_end = min_int(start + LONGEST_RUN, stop);                            \
            float first_sum = 0;                                                             \
            float second_sum = 0;                                                            \
            _Pragma("omp simd reduction(+ : first_sum, second_sum)") for (int64_t i = start; \
                                                                          i < run_end; i++)  \
            {                                                                                \
                first_sum += (first);                                                        \
                second_sum += (second);                                                      \
            }                                                                                \
            (sums)[0] += first_sum;                                                          \
            (sums)[1] += second_sum;                                                         \
        }                                                                                    \
    }

static void update(float *running, int64_t channel, double value, double momentum)
{
    if (running != NULL)
        running[channel] = (float)(momentum * value + (1 - momentum) * running[channel]);
}

static void update_running_statistics(const norm_job *job)
{
    const normalizing *n = job->n;
    double count = (double)(n->batch * n->area);
    for (int64_t channel = 0; channel < n->channels; channel++) {
        statistics own = job->statistics[channel];
        update(job->tensors[RUNNING_MEAN], channel, own.mean, n->momentum);
        update(job->tensors[RUNNING_VAR], channel, own.variance * count / (count - 1), n->momentum);
    }
}

FOR_EACH_CPU static void normalize_channels(int64_t begin, int64_t end, void *data)
{
    norm_job *job = data;
    const normalizing *n = job->n;
    const float *x = job->tensors[INPUT];
    float *y = job->output;
    double count = (double)(n->batch * n->area);
    for (int64_t channel = begin; channel < end; channel++) {
        double rough[2] = {0};
        double exact[2] = {0};
        SUM_OVER_CHANNEL(n, channel, rough, x[i], 0)
        float near = (float)(rough[0] / count);
        SUM_OVER_CHANNEL(n, channel, exact, x[i] - near, (x[i] - near) * (x[i] - near))
        double error = exact[0] / count;
        double variance = exact[1] / count - error * error;
        variance = variance < 0 ? 0 : variance;
        float mean = (float)(near + error);
        float inverse = (float)(1 / sqrt(variance + n->eps));
        job->statistics[channel] = (statistics){mean, inverse, (float)variance};

        float scale =
            job->tensors[WEIGHT] != NULL ? inverse * job->tensors[WEIGHT][channel] : inverse;
        if (!isfinite(variance * scale))
            job->gave_up = true;
        float shift = job->tensors[BIAS] != NULL ? job->tensors[BIAS][channel] : 0;
        for (int64_t example = 0; example < n->batch; example++) {
            int64_t start = (example * n->channels + channel) * n->area;
            int64_t stop = start + n->area;
#pragma omp simd
            for (int64_t i = start; i < stop; i++)
                y[i] = (x[i] - mean) * scale + shift;
        }
    }
}

FOR_EACH_CPU static void backward_channels(int64_t begin, int64_t end, void *data)
{
    norm_job *job = data;
    const normalizing *n = job->n;
    const float *x = job->tensors[INPUT];
    const float *dy = job->output;
    float *dx = job->grads[INPUT];
    double count = (double)(n->batch * n->area);
    for (int64_t channel = begin; channel < end; channel++) {
        float mean = job->statistics[channel].mean;
        float inverse = job->statistics[channel].inverse_deviation;
        double sums[2] = {0};
        SUM_OVER_CHANNEL(n, channel, sums, dy[i], dy[i] * (x[i] - mean))
        if (!isfinite(sums[0] + sums[1]))
            job->gave_up = true;
        if (job->grads[BIAS] != NULL)
            job->grads[BIAS][channel] = (float)sums[0];
        if (job->grads[WEIGHT] != NULL)
            job->grads[WEIGHT][channel] = (float)(sums[1] * inverse);

        float scale =
            job->tensors[WEIGHT] != NULL ? inverse * job->tensors[WEIGHT][channel] : inverse;
        float through_mean = (float)(sums[0] / count);
        float through_variance = (float)(sums[1] / count * inverse * inverse);
        for (int64_t example = 0; dx != NULL && example < n->batch; example++) {
            int64_t start = (example * n->channels + channel) * n->area;
            int64_t stop = start + n->area;
#pragma omp simd
            for (int64_t i = start; i < stop; i++)
                dx[i] = (dy[i] - through_mean - (x[i] - mean) * through_variance) * scale;
        }
    }
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    norm_job job = {settings,
                    {pass->inputs[INPUT], pass->inputs[WEIGHT]},
                    pass->notes[0],
                    pass->output_grads[0],
                    .grads = pass->input_grads};
    kernel_run(local, job.n->channels, job.n->batch * job.n->area, backward_channels, &job);
    return !job.gave_up;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    outputs[0] =
        tch_batch_norm(local, inputs[INPUT], inputs[WEIGHT], inputs[BIAS], tch_tensor_none(),
                       tch_tensor_none(), true, 0, ((const normalizing *)settings)->eps, false);
}

tch_tensor *kernel_batch_norm(tch_scope *local, tch_tensor *input, tch_tensor *const *parameters,
                              double momentum, double eps)
{
    static const kernel_class kernel = {"BatchNorm", backward, reference};
    tch_ints shape;
    normalizing n;
    norm_job job = {&n, .tensors = {kernel_elements(local, input, &shape)}};
    if (job.tensors[INPUT] == NULL || shape.count < 3 || eps <= 0)
        return NULL;
    n = (normalizing){shape.data[0], shape.data[1], 1, momentum, eps};
    for (size_t i = 2; i < shape.count; i++)
        n.area *= shape.data[i];
    if (n.area < LEAST_AREA)
        return NULL;
    for (size_t i = WEIGHT; i < TENSOR_COUNT; i++) {
        if (!kernel_optional(local, parameters[i - WEIGHT], TCH_INTS(n.channels), &job.tensors[i]))
            return NULL;
    }
    float *triples = NULL;
    tch_tensor *note = kernel_allocate(local, TCH_INTS(n.channels, 3), &triples);
    tch_tensor *output = kernel_allocate(local, shape, &job.output);
    job.statistics = (statistics *)triples;
    kernel_run(local, n.channels, n.batch * n.area, normalize_channels, &job);
    if (!scope_ok(local) || job.gave_up)
        return NULL;
    update_running_statistics(&job);
    for (size_t i = RUNNING_MEAN; i < TENSOR_COUNT; i++) {
        if (job.tensors[i] != NULL)
            bridge_tensor_note_write(parameters[i - WEIGHT]->impl);
    }
    kernel_record(local, &kernel, &n, sizeof n, TCH_TENSORS(input, parameters[0], parameters[1]),
                  TCH_TENSORS(note), &output, 1);
    return scope_ok(local) ? output : NULL;
}
