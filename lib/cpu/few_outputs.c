/* A linear layer with so few outputs that they would leave most of a vector empty. Each output is a
 * dot product along the inputs instead. The packed weights are the bias and then each output's. */
#include "cpu/conv_methods.h"
#include "cpu/matvec.h"
#include "cpu/streaming.h"

enum {
    MOST_OUTPUTS = 8,
    PIECE_ROWS = 16, /* so few that they stay cached between outputs */
    LEAST_DEPTH_PER_OUTPUT = 32
};

static int64_t count_rows(const cpu_conv *c)
{
    return c->window.batch * c->window.out[0] * c->window.out[1];
}

static int64_t weight_stride(const cpu_conv *c)
{
    return product_padded(c->in_channels);
}

static bool prepare(cpu_conv *c, int workers)
{
    (void)workers;
    const int64_t most_outputs = cpu_chosen >= CPU_AVX512 ? MOST_OUTPUTS
                                 : cpu_chosen == CPU_AVX2 ? 4
                                                          : 2;
    if (!conv_is_linear(c) || c->out_channels > most_outputs || count_rows(c) < PIECE_ROWS / 2 ||
        c->in_channels < LEAST_DEPTH_PER_OUTPUT * c->out_channels)
        return false;
    c->method = "dot products";
    c->packed_bytes = (size_t)((1 + c->out_channels) * weight_stride(c)) * sizeof(float);
    return true;
}

static void pack(const cpu_conv *c, const void *floats, const int64_t strides[4], const float *bias,
                 float *packed)
{
    const float *weight = floats;
    memset(packed, 0, c->packed_bytes);
    product_pack_bias(bias, c->out_channels, packed);
    for (int64_t out = 0; out < c->out_channels; out++) {
        for (int64_t in = 0; in < c->in_channels; in++)
            packed[(1 + out) * weight_stride(c) + in] = weight[out * strides[0] + in * strides[1]];
    }
}

static void multiply_piece(const conv_job *job, int64_t first, int64_t rows)
{
    const cpu_conv *c = job->conv;
    const cpu_thread_pool alone = cpu_alone(NULL);
    const cpu_matvec by_inputs = {c->in_channels, rows, 1, c->in_stride};
    float sums[MOST_OUTPUTS][PIECE_ROWS] = {{0}};
    for (int64_t out = 0; out < c->out_channels; out++) {
        cpu_matvec_run(&alone, &by_inputs, job->packed + (1 + out) * weight_stride(c),
                       job->in + first * c->in_stride, NULL, sums[out]);
        for (int64_t i = 0; i < rows; i++)
            sums[out][i] += job->packed[out];
        for (int64_t i = 0; job->residual != NULL && i < rows; i++)
            sums[out][i] += job->residual[(first + i) * c->residual_stride + out];
    }
    CPU_PICK(activate_rows)(&c->activation, sums[0], c->out_channels, rows, PIECE_ROWS);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t out = 0; out < c->out_channels; out++)
            job->out[(first + i) * c->out_stride + out] = sums[out][i];
    }
}

static void multiply_pieces(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const conv_job *job = data;
    for (int64_t first = begin * PIECE_ROWS; first < end * PIECE_ROWS; first += PIECE_ROWS)
        multiply_piece(job, first, min_int(PIECE_ROWS, count_rows(job->conv) - first));
}

static void run(const cpu_thread_pool *thread_pool, const conv_job *job)
{
    const cpu_conv *c = job->conv;
    cpu_run(thread_pool, divide_up(count_rows(c), PIECE_ROWS),
            PIECE_ROWS * c->in_channels * c->out_channels, multiply_pieces, job);
}

const conv_method few_outputs_method = {prepare, pack, run, NULL};
