#include "cpu/planar_conv.h"

#include "cpu/rows.h"
#include "cpu/unpacked.h"

enum {
    MOST_EXAMPLE_FLOATS = 100000,
    PARTIAL_SUMS = 16 /* of the weight's gradient, each over a share of the batch */
};

/* Rows of the workspace are whole cache lines, so a tile can read whole vectors of them. */
typedef struct {
    cpu_planar_conv conv;
    int64_t out[2];
    int64_t pitch; /* of a padded line */
    int64_t plane; /* floats for a padded channel */
    int64_t span;  /* floats for a channel of the output, at that pitch */
    int64_t taps;  /* in all channels */
} geometry;

static geometry measure(const cpu_planar_conv *c)
{
    geometry g = {*c,
                  {cpu_planar_conv_out(c, 0), cpu_planar_conv_out(c, 1)},
                  c->in[1] + 2 * c->padding[1],
                  .taps = c->in_channels * c->kernel[0] * c->kernel[1]};
    g.span = workspace_for((g.out[0] - 1) * g.pitch + g.out[1]);
    g.plane = workspace_for(g.span + (c->kernel[0] - 1) * g.pitch + c->kernel[1] - 1);
    return g;
}

static geometry measure_turned(const cpu_planar_conv *c)
{
    const cpu_planar_conv backwards = cpu_planar_conv_backwards(c);
    return measure(&backwards);
}

static int64_t padded_floats(const geometry *g)
{
    return g->conv.in_channels * g->plane;
}

static int64_t example_floats(const geometry *g)
{
    return padded_floats(g) + g->conv.out_channels * g->span;
}

static int64_t example_cost(const geometry *g)
{
    return g->conv.out_channels * g->taps * g->span / 2;
}

bool cpu_planar_conv_is_efficient(const cpu_planar_conv *conv)
{
    const geometry g = measure(conv);
    return 3 * g.pitch <= 4 * g.out[1] && example_floats(&g) <= MOST_EXAMPLE_FLOATS;
}

/* The table of where each tap starts, in floats. */
static int64_t table_floats(const geometry *g)
{
    return workspace_for(g->taps * (int64_t)(sizeof(int64_t) / sizeof(float)));
}

/* A partial sum has a row for each tap, and a column for each channel. */
static int64_t sum_floats(const geometry *g)
{
    return workspace_for(g->taps * g->conv.out_channels);
}

static int64_t share_floats(const geometry *g)
{
    return example_floats(g) + g->span * product_padded(g->conv.out_channels);
}

size_t cpu_planar_conv_workspace(const cpu_planar_conv *conv, int workers)
{
    const geometry g = measure(conv);
    const geometry turned = measure_turned(conv);
    const int64_t shared =
        table_floats(&g) + table_floats(&turned) + (PARTIAL_SUMS + 1) * sum_floats(&g);
    return (size_t)(shared + workers * max_int(share_floats(&g), example_floats(&turned))) *
           sizeof(float);
}

typedef struct {
    geometry g;
    const float *in, *weight, *bias, *out_grad;
    float *out; /* or the partial sums */
    const int64_t *tap_starts;
    float *workspace;
} conv_job;

/* The padding in `padded` is zero already, and stays so. */
static void pad_example(const conv_job *job, int64_t example, float *padded)
{
    const geometry *g = &job->g;
    const cpu_planar_conv *c = &g->conv;
    const int64_t area = c->in[0] * c->in[1];
    const plane_copy copy = {
        c->in_channels, c->in[0], c->in[1], {area, c->in[1]}, {g->plane, g->pitch}};
    float *inside = padded + c->padding[0] * g->pitch + c->padding[1];
    CPU_PICK(copy_planes)(&copy, job->in + example * c->in_channels * area, NULL, inside);
}

static void convolve_examples(const void *data, int64_t begin, int64_t end, int worker)
{
    const conv_job *job = data;
    const geometry *g = &job->g;
    const int64_t channels = g->conv.out_channels;
    const int64_t area = g->out[0] * g->out[1];
    float *padded = job->workspace + worker * example_floats(g);
    float *sums = padded + padded_floats(g);
    memset(padded, 0, (size_t)padded_floats(g) * sizeof *padded);
    cpu_product p = product_of(PRODUCT_FLOATS, channels, g->taps, g->span, g->taps, g->span);
    p.format = PRODUCT_LISTED;
    p.panel_stride = product_panel_width();
    p.right_rows = job->tap_starts;
    const plane_copy copy = {
        channels, g->out[0], g->out[1], {g->span, g->pitch}, {area, g->out[1]}};
    for (int64_t example = begin; example < end; example++) {
        pad_example(job, example, padded);
        product_run_alone(&(product_job){&p, job->weight, padded, .out = sums});
        CPU_PICK(copy_planes)(&copy, sums, job->bias, job->out + example * channels * area);
    }
}

static void convolve(const cpu_thread_pool *thread_pool, conv_job job)
{
    const geometry *g = &job.g;
    int64_t *start = (void *)job.workspace;
    job.tap_starts = start;
    job.workspace += table_floats(g);
    for (int64_t channel = 0; channel < g->conv.in_channels; channel++) {
        for (int64_t row = 0; row < g->conv.kernel[0]; row++) {
            for (int64_t column = 0; column < g->conv.kernel[1]; column++)
                *start++ = channel * g->plane + row * g->pitch + column;
        }
    }
    cpu_run(thread_pool, g->conv.batch, example_cost(g), convolve_examples, &job);
}

void cpu_planar_conv_run(const cpu_thread_pool *thread_pool, const cpu_planar_conv *conv,
                         const float *in, const float *weight, const float *bias, float *out)
{
    convolve(thread_pool, (conv_job){measure(conv), in, weight, bias, .out = out,
                                     .workspace = thread_pool->workspace});
}

void cpu_planar_conv_backward_input(const cpu_thread_pool *thread_pool, const cpu_planar_conv *conv,
                                    const float *weight, const float *out_grad, float *in_grad)
{
    const int64_t taps = conv->kernel[0] * conv->kernel[1];
    float *turned = thread_pool->workspace;
    for (int64_t out = 0; out < conv->out_channels; out++) {
        for (int64_t in = 0; in < conv->in_channels; in++) {
            for (int64_t tap = taps - 1; tap >= 0; tap--)
                turned[(in * conv->out_channels + out) * taps + tap] = *weight++;
        }
    }
    float *rest = turned + workspace_for(conv->out_channels * conv->in_channels * taps);
    convolve(thread_pool,
             (conv_job){measure_turned(conv), out_grad, turned, .out = in_grad, .workspace = rest});
}

/* Adds an example's part of the gradient to a partial sum. */
static void add_example(const conv_job *job, int64_t example, float *workspace, float *sums)
{
    const geometry *g = &job->g;
    const cpu_planar_conv *c = &g->conv;
    const int64_t area = g->out[0] * g->out[1];
    const float *out_grad = job->out_grad + example * c->out_channels * area;
    float *spread = workspace + padded_floats(g);
    float *panels = workspace + example_floats(g);
    pad_example(job, example, workspace);
    const plane_copy copy = {
        c->out_channels, g->out[0], g->out[1], {area, g->out[1]}, {g->span, g->pitch}};
    CPU_PICK(copy_planes)(&copy, out_grad, NULL, spread);

    cpu_product p =
        product_of(PRODUCT_FLOATS, g->taps, g->span, c->out_channels, 0, c->out_channels);
    p.row_starts = (product_grid){{c->kernel[1], c->kernel[0]}, {1, g->pitch, g->plane}};
    p.adds_to_out = true;
    product_pack(PRODUCT_FLOATS, (product_matrix){spread, g->span, c->out_channels, 1, g->span},
                 panels, p.panel_stride);
    product_run_alone(&(product_job){&p, workspace, panels, .out = sums});
}

static void sum_shares(const void *data, int64_t begin, int64_t end, int worker)
{
    const conv_job *job = data;
    const geometry *g = &job->g;
    float *workspace = job->workspace + worker * share_floats(g);
    memset(workspace, 0, (size_t)example_floats(g) * sizeof *workspace);
    for (int64_t share = begin; share < end; share++) {
        float *sums = job->out + share * sum_floats(g);
        memset(sums, 0, (size_t)sum_floats(g) * sizeof *sums);
        for (int64_t example = share; example < g->conv.batch; example += PARTIAL_SUMS)
            add_example(job, example, workspace, sums);
    }
}

bool cpu_planar_conv_backward_weights(const cpu_thread_pool *thread_pool,
                                      const cpu_planar_conv *conv, const float *in,
                                      const float *out_grad, float *weight_grad)
{
    const geometry g = measure(conv);
    const int64_t shares = min_int(conv->batch, PARTIAL_SUMS);
    const int64_t size = sum_floats(&g);
    float *total = thread_pool->workspace;
    const conv_job job = {g, in, .out_grad = out_grad, .out = total + size,
                          .workspace = total + (1 + shares) * size};
    cpu_run(thread_pool, shares, example_cost(&g) * conv->batch / shares, sum_shares, &job);
    cpu_sum_run(thread_pool, &(cpu_sum){1, shares, size, 1}, job.out, total);
    transpose_block(total, conv->out_channels, weight_grad, g.taps, conv->out_channels, g.taps);
    return cpu_all_finite(total, size);
}
