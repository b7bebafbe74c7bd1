/* Max pooling without branches. libtorch's loop mispredicts most of its comparisons. */
#include <torchc/ops/nn.h>

#include "nn/kernels/kernel.h"
#include "nn/kernels/kernels.h"

enum {
    MOST_TAPS = 16,
    FEWEST_PLANES = 4 /* to pay for the table of places */
};

typedef struct {
    int64_t window[2], stride[2], padding[2];
    int64_t planes, input_area, output_area;
} pooling;

typedef struct {
    const pooling *p;
    const int32_t *places; /* in a plane: for each element of a window, those of all windows */
    float *input, *output; /* in a backward pass, their gradients */
    int32_t *winners;
} pool_job;

/* A place in the padding becomes the nearest real one, which is in the same window. */
static void list_places(const pooling *p, const int64_t *input_size, const int64_t *output_size,
                        int32_t *places)
{
    for (int64_t tap = 0; tap < p->window[0] * p->window[1]; tap++) {
        for (int64_t i = 0; i < output_size[0]; i++) {
            int64_t row = i * p->stride[0] - p->padding[0] + tap / p->window[1];
            row = max_int(min_int(row, input_size[0] - 1), 0);
            int64_t column = tap % p->window[1] - p->padding[1];
            for (int64_t j = 0; j < output_size[1]; j++, column += p->stride[1])
                *places++ =
                    (int32_t)(row * input_size[1] + max_int(min_int(column, input_size[1] - 1), 0));
        }
    }
}

/* As in libtorch, the first of equal elements wins, and a NaN beats all. */
FOR_EACH_CPU static void pool_planes(int64_t begin, int64_t end, void *data)
{
    const pool_job *job = data;
    const int64_t area = job->p->output_area;
    const int64_t taps = job->p->window[0] * job->p->window[1];
    for (int64_t plane = begin; plane < end; plane++) {
        const float *input = job->input + plane * job->p->input_area;
        float *best = job->output + plane * area;
        int32_t *winners = job->winners + plane * area;
        const int32_t *places = job->places;
#pragma omp simd
        for (int64_t i = 0; i < area; i++) {
            best[i] = input[places[i]];
            winners[i] = places[i];
        }
        for (int64_t tap = 1; tap < taps; tap++) {
            places += area;
#pragma omp simd
            for (int64_t i = 0; i < area; i++) {
                /* Chosen by masks: a condition would become a branch or a masked store. */
                union {
                    float real;
                    int32_t bits;
                } x = {input[places[i]]}, kept = {best[i]};
                int32_t wins = -((x.real > kept.real) | __builtin_isnan(x.real));
                kept.bits ^= (kept.bits ^ x.bits) & wins;
                best[i] = kept.real;
                winners[i] ^= (winners[i] ^ places[i]) & wins;
            }
        }
    }
}

static void scatter_planes(int64_t begin, int64_t end, void *data)
{
    const pool_job *job = data;
    const pooling *p = job->p;
    for (int64_t plane = begin; plane < end; plane++) {
        float *grad =
            memset(job->input + plane * p->input_area, 0, (size_t)p->input_area * sizeof *grad);
        for (int64_t i = plane * p->output_area; i < (plane + 1) * p->output_area; i++)
            grad[job->winners[i]] += job->output[i];
    }
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    pool_job job = {settings, NULL, pass->input_grads[0], pass->output_grads[0], pass->notes[0]};
    if (job.input != NULL)
        kernel_run(local, job.p->planes, job.p->input_area, scatter_planes, &job);
    return true;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    const pooling *p = settings;
    outputs[0] =
        tch_max_pool2d_with(local, inputs[0], (tch_ints){p->window, 2}, (tch_ints){p->stride, 2},
                            (tch_ints){p->padding, 2}, TCH_INTS(1, 1), false);
}

tch_tensor *kernel_max_pool2d(tch_scope *local, tch_tensor *input, const int64_t *window,
                              const int64_t *stride, const int64_t *padding)
{
    static const kernel_class kernel = {"MaxPool2D", backward, reference};
    tch_ints shape;
    pooling p;
    pool_job job = {&p, .input = kernel_elements(local, input, &shape)};
    int64_t taps = window[0] * window[1];
    if (job.input == NULL || shape.count != 4 || taps > MOST_TAPS)
        return NULL;
    int64_t pooled[4] = {shape.data[0], shape.data[1]};
    for (size_t i = 0; i < 2; i++) {
        int64_t slack = shape.data[2 + i] + 2 * padding[i] - window[i];
        if (slack < 0 || 2 * padding[i] > window[i])
            return NULL;
        pooled[2 + i] = slack / stride[i] + 1;
    }
    p = (pooling){{window[0], window[1]}, {stride[0], stride[1]},        {padding[0], padding[1]},
                  pooled[0] * pooled[1],  shape.data[2] * shape.data[3], pooled[2] * pooled[3]};
    if (p.planes < FEWEST_PLANES || p.input_area > INT32_MAX)
        return NULL;

    void *places = NULL;
    void *winners = NULL;
    tensor_allocate(local, TCH_INTS(taps, p.output_area), TCH_INT32, &places);
    tch_tensor *note = tensor_allocate(local, (tch_ints){pooled, 4}, TCH_INT32, &winners);
    tch_tensor *output = kernel_allocate(local, (tch_ints){pooled, 4}, &job.output);
    if (output == NULL)
        return NULL;
    list_places(&p, shape.data + 2, pooled + 2, places);
    job.places = places;
    job.winners = winners;
    kernel_run(local, p.planes, taps * p.output_area, pool_planes, &job);
    kernel_record(local, &kernel, &p, sizeof p, TCH_TENSORS(input), TCH_TENSORS(note), &output, 1);
    return scope_ok(local) ? output : NULL;
}
