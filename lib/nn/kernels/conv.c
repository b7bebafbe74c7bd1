/* Convolution of small images with few channels, where libtorch spends as long on changing layouts
 * as on arithmetic.
 *
 * A padded image is read as one long row. Each tap of the kernel then sees that row from another
 * start, so the convolution is a matrix product with no copy for each tap. The columns that
 * straddle two lines of the image are computed and thrown away. */
#include <torchc/ops/nn.h>

#include "nn/kernels/kernel.h"
#include "nn/kernels/kernels.h"
#include "nn/kernels/tile.h"

enum {
    INPUT,
    WEIGHT,
    BIAS
};

enum {
    MOST_WEIGHTS = 5000,     /* with more, libtorch is as fast */
    MOST_WORKSPACE = 100000, /* floats for one image, which should stay in the second-level cache */
    PARTIAL_SUMS = 16        /* of the weight's gradient, each over a share of the batch */
};

typedef struct {
    int64_t batch, in, out;
    int64_t size[2], window[2], padding[2];
} convolution;

typedef struct {
    convolution c;
    int64_t output_size[2];
    int64_t pitch;   /* of a padded line */
    int64_t plane;   /* floats for a padded channel */
    int64_t span;    /* floats for a channel of the output, at that pitch */
    int64_t depth;   /* taps in all channels */
    int64_t *starts; /* of each of them */
    float *input, *weight, *bias, *output;
    float *partial_sums;
    int64_t share_count;
} conv_job;

static conv_job measure(convolution c)
{
    conv_job job = {c, .pitch = c.size[1] + 2 * c.padding[1],
                    .depth = c.in * c.window[0] * c.window[1]};
    for (size_t i = 0; i < 2; i++)
        job.output_size[i] = c.size[i] + 2 * c.padding[i] - c.window[i] + 1;
    job.span = tile_round_up((job.output_size[0] - 1) * job.pitch + job.output_size[1]);
    job.plane = tile_round_up(job.span + (c.window[0] - 1) * job.pitch + c.window[1] - 1);
    return job;
}

static bool list_starts(tch_scope *local, conv_job *job)
{
    int64_t *start = job->starts = scope_reserve(local, (size_t)job->depth, sizeof *start);
    for (int64_t channel = 0; start != NULL && channel < job->c.in; channel++) {
        for (int64_t row = 0; row < job->c.window[0]; row++) {
            for (int64_t column = 0; column < job->c.window[1]; column++)
                *start++ = channel * job->plane + row * job->pitch + column;
        }
    }
    return scope_ok(local);
}

/* Copies lines and adds `shift`. The last vector of a line overlaps the one before it. */
VECTOR_INLINE void copy_lines(const float *from, int64_t from_pitch, float *to, int64_t to_pitch,
                              const int64_t *size, float shift)
{
    const int64_t lines = size[0];
    const int64_t width = size[1];
    for (int64_t line = 0; line < lines; line++, from += from_pitch, to += to_pitch) {
        for (int64_t i = 0; width >= LANES && i < width; i += LANES) {
            int64_t at = min_int(i, width - LANES);
            *(vector *)(to + at) = *(const vector *)(from + at) + shift;
        }
        for (int64_t i = 0; width < LANES && i < width; i++)
            to[i] = from[i] + shift;
    }
}

/* The padding in `padded` is zero already, and stays so. */
VECTOR_CODE static void pad_image(const conv_job *job, int64_t example, float *padded)
{
    const convolution *c = &job->c;
    float *inside = padded + c->padding[0] * job->pitch + c->padding[1];
    for (int64_t channel = 0; channel < c->in; channel++)
        copy_lines(job->input + (example * c->in + channel) * c->size[0] * c->size[1], c->size[1],
                   inside + channel * job->plane, job->pitch, c->size, 0);
}

static float *output_plane(const conv_job *job, int64_t example, int64_t channel)
{
    return job->output +
           (example * job->c.out + channel) * job->output_size[0] * job->output_size[1];
}

static int64_t workspace_for(const conv_job *job)
{
    return job->c.in * job->plane + job->c.out * job->span;
}

static int64_t cost_of_image(const conv_job *job)
{
    return job->c.out * job->depth * job->span / LANES;
}

VECTOR_CODE static void convolve_image(const void *data, int64_t example, float *workspace)
{
    const conv_job *job = data;
    float *sums = workspace + job->c.in * job->plane;
    pad_image(job, example, workspace);
    tile_multiply((matrix){job->weight, job->c.out, job->depth, job->depth, 1}, NULL,
                  (tile_panels){workspace, job->span, 0, TILE_WIDTH, job->starts}, false, sums,
                  job->span);
    for (int64_t channel = 0; channel < job->c.out; channel++)
        copy_lines(sums + channel * job->span, job->pitch, output_plane(job, example, channel),
                   job->output_size[1], job->output_size,
                   job->bias != NULL ? job->bias[channel] : 0);
}

static void convolve(tch_scope *local, conv_job *job)
{
    if (scope_ok(local) && list_starts(local, job))
        kernel_run_with_workspace(local, job->c.batch, cost_of_image(job), workspace_for(job),
                                  convolve_image, job);
}

/* The input's gradient is the output's, convolved with the kernel turned round. */
static void backward_input(tch_scope *local, const conv_job *forward, const kernel_pass *pass)
{
    convolution c = forward->c;
    int64_t taps = c.window[0] * c.window[1];
    conv_job job =
        measure((convolution){c.batch,
                              c.out,
                              c.in,
                              {forward->output_size[0], forward->output_size[1]},
                              {c.window[0], c.window[1]},
                              {c.window[0] - 1 - c.padding[0], c.window[1] - 1 - c.padding[1]}});
    job.input = pass->output_grads[0];
    job.output = pass->input_grads[INPUT];
    job.weight = kernel_scratch(local, c.in * c.out * taps);
    const float *weight = pass->inputs[WEIGHT];
    for (int64_t out = 0; job.weight != NULL && out < c.out; out++) {
        for (int64_t in = 0; in < c.in; in++) {
            for (int64_t tap = taps - 1; tap >= 0; tap--)
                job.weight[(in * c.out + out) * taps + tap] = *weight++;
        }
    }
    convolve(local, &job);
}

/* One partial sum has a row for each tap, then one for the bias, and a column for each channel of
 * the output. `job->output` is that output's gradient. */
VECTOR_CODE static void sum_share(const void *data, int64_t share, float *workspace)
{
    const conv_job *job = data;
    const convolution *c = &job->c;
    int64_t width = tile_round_up(c->out);
    float *sums = job->partial_sums + share * (job->depth + 1) * width;
    float *bias_sums = sums + job->depth * width;
    float *grads = workspace + c->in * job->plane;
    memset(sums, 0, (size_t)((job->depth + 1) * width) * sizeof *sums);
    for (int64_t example = share; example < c->batch; example += job->share_count) {
        pad_image(job, example, workspace);
        for (int64_t channel = 0; channel < c->out; channel++) {
            float *line = grads + channel * job->span;
            copy_lines(output_plane(job, example, channel), job->output_size[1], line, job->pitch,
                       job->output_size, 0);
            vector even = {0};
            vector odd = {0};
            for (int64_t i = 0; i < job->span; i += TILE_WIDTH) {
                even += *(vector *)(line + i);
                odd += *(vector *)(line + i + LANES);
            }
            bias_sums[channel] += vector_sum(even + odd);
        }
        tile_panels by_place = tile_pack((matrix){grads, job->span, c->out, 1, job->span},
                                         workspace + workspace_for(job));
        tile_multiply((matrix){workspace, job->depth, job->span, 0, 1}, job->starts, by_place, true,
                      sums, width);
    }
}

/* False if a sum is not finite: the columns that are thrown away add 0 times each pixel to it. */
static bool backward_parameters(tch_scope *local, conv_job *job, const kernel_pass *pass)
{
    const convolution *c = &job->c;
    int64_t width = tile_round_up(c->out);
    int64_t size = (job->depth + 1) * width;
    job->input = pass->inputs[INPUT];
    job->output = pass->output_grads[0];
    job->share_count = min_int(c->batch, PARTIAL_SUMS);
    job->partial_sums = kernel_scratch(local, job->share_count * size);
    if (job->partial_sums != NULL && list_starts(local, job))
        kernel_run_with_workspace(local, job->share_count,
                                  cost_of_image(job) * c->batch / job->share_count,
                                  workspace_for(job) + job->span * width, sum_share, job);
    float *total = kernel_scratch(local, size);
    if (total == NULL)
        return true;
    sum_rows((matrix){job->partial_sums, job->share_count, size, size, 1}, total);
    for (int64_t out = 0; out < c->out; out++) {
        for (int64_t tap = 0; pass->input_grads[WEIGHT] != NULL && tap < job->depth; tap++)
            pass->input_grads[WEIGHT][out * job->depth + tap] = total[tap * width + out];
        if (pass->input_grads[BIAS] != NULL)
            pass->input_grads[BIAS][out] = total[job->depth * width + out];
    }
    return kernel_is_finite(total, size);
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    conv_job job = measure(*(const convolution *)settings);
    if ((pass->input_grads[WEIGHT] != NULL || pass->input_grads[BIAS] != NULL) &&
        !backward_parameters(local, &job, pass))
        return false;
    if (pass->input_grads[INPUT] != NULL)
        backward_input(local, &job, pass);
    return true;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    outputs[0] =
        tch_conv2d_with(local, inputs[INPUT], inputs[WEIGHT], inputs[BIAS], TCH_INTS(1, 1),
                        (tch_ints){((const convolution *)settings)->padding, 2}, TCH_INTS(1, 1), 1);
}

static bool suits(tch_scope *local, const conv_job *job)
{
    const convolution *c = &job->c;
    return job->output_size[0] > 0 && job->output_size[1] > 0 &&
           c->out * job->depth <= MOST_WEIGHTS && 3 * job->pitch <= 4 * job->output_size[1] &&
           workspace_for(job) <= MOST_WORKSPACE &&
           c->batch >= bridge_thread_count(&local->context) &&
           kernel_is_finite(job->weight, c->out * job->depth);
}

tch_tensor *kernel_conv2d(tch_scope *local, tch_tensor *input, tch_tensor *weight, tch_tensor *bias,
                          const int64_t *padding)
{
    static const kernel_class kernel = {"Conv2D", backward, reference};
    tch_ints x;
    tch_ints w;
    float *images = tile_is_fastest() ? kernel_elements(local, input, &x) : NULL;
    float *weights = images != NULL ? kernel_elements(local, weight, &w) : NULL;
    if (weights == NULL || x.count != 4 || w.count != 4 || x.data[1] != w.data[1] ||
        padding[0] >= w.data[2] || padding[1] >= w.data[3])
        return NULL;
    conv_job job = measure((convolution){x.data[0],
                                         x.data[1],
                                         w.data[0],
                                         {x.data[2], x.data[3]},
                                         {w.data[2], w.data[3]},
                                         {padding[0], padding[1]}});
    job.input = images;
    job.weight = weights;
    if (!suits(local, &job) || !kernel_optional(local, bias, TCH_INTS(job.c.out), &job.bias))
        return NULL;
    tch_tensor *output = kernel_allocate(
        local, TCH_INTS(job.c.batch, job.c.out, job.output_size[0], job.output_size[1]),
        &job.output);
    convolve(local, &job);
    kernel_record(local, &kernel, &job.c, sizeof job.c, TCH_TENSORS(input, weight, bias),
                  TCH_EMPTY(tch_tensors), &output, 1);
    return scope_ok(local) ? output : NULL;
}
