/* A 1 x 1 convolution is the weight times each example's matrix of channels by pixels. Examples
 * that are small, or strided, are first gathered side by side into one such matrix. */
#include "cpu/copy.h"
#include "ops/kernels/conv.h"

enum {
    LEAST_AREA = 128 /* for an example to fill its panels */
};

/* The batch as `count` matrices of `pixels` columns. */
typedef struct {
    int64_t count, pixels;
    bool is_gathered;
} batch_shape;

static batch_shape shape_of(const kernel_conv *c)
{
    const int64_t area = kernel_conv_area(c), batch = c->sizes.batch;
    return area != c->sizes.in[0] * c->sizes.in[1] || (area < LEAST_AREA && batch > 1)
               ? (batch_shape){1, batch * area, true}
               : (batch_shape){batch, area, false};
}

typedef enum {
    INPUTS,
    OUTPUTS
} side;

static int64_t channels_of(const kernel_conv *c, side which)
{
    return which == INPUTS ? c->sizes.in_channels : c->sizes.out_channels;
}

/* Copies from the feature maps to the gathered matrix, or back. */
static void move(tch_scope *local, const kernel_conv *c, side which, bool gathers,
                 const float *from, float *to)
{
    const int64_t height = kernel_conv_out(c, 0), width = kernel_conv_out(c, 1),
                  area = height * width;
    const int64_t line = which == INPUTS ? c->sizes.in[1] : width;
    const int64_t plane = which == INPUTS ? c->sizes.in[0] * line : area;
    const int64_t *stride = which == INPUTS ? c->stride : (int64_t[]){1, 1};
    const int64_t maps[] = {channels_of(c, which) * plane, plane, stride[0] * line, stride[1]};
    const int64_t matrix[] = {area, c->sizes.batch * area, width, 1};
    cpu_copy copy = {4, sizeof *to,
                     .shape = {c->sizes.batch, channels_of(c, which), height, width}};
    memcpy(copy.from_strides, gathers ? maps : matrix, sizeof maps);
    memcpy(copy.to_strides, gathers ? matrix : maps, sizeof maps);
    cpu_copy_prepare(&copy);
    KERNEL_THREADS(threads, local, 4 * c->sizes.batch * maps[0]);
    if (scope_ok(local))
        cpu_copy_run(&threads.thread_pool, &copy, from, to);
}

static const float *as_matrices(tch_scope *local, const kernel_conv *c, side which,
                                const float *maps)
{
    const batch_shape shape = shape_of(c);
    if (!shape.is_gathered)
        return maps;
    float *matrix = kernel_scratch(local, channels_of(c, which) * shape.pixels);
    move(local, c, which, true, maps, matrix);
    return matrix;
}

/* Fills the feature maps of one side with `left` times each of the matrices. */
static void multiply_each(tch_scope *local, const kernel_conv *c, cpu_matrix left,
                          const float *matrices, side which, float *maps)
{
    const batch_shape shape = shape_of(c);
    float *made = shape.is_gathered ? kernel_scratch(local, left.rows * shape.pixels) : maps;
    for (int64_t i = 0; i < shape.count && scope_ok(local); i++)
        kernel_multiply(local, (cpu_gemm){left,
                                          cpu_matrix_of(matrices + i * left.columns * shape.pixels,
                                                        left.columns, shape.pixels),
                                          .out = made + i * left.rows * shape.pixels});
    if (shape.is_gathered)
        move(local, c, which, false, made, maps);
}

void pointwise_conv_run(tch_scope *local, const kernel_conv *c, const float *in,
                        const float *weight, const float *bias, float *out)
{
    const int64_t channels = c->sizes.out_channels, area = kernel_conv_area(c);
    multiply_each(local, c, cpu_matrix_of(weight, channels, c->sizes.in_channels),
                  as_matrices(local, c, INPUTS, in), OUTPUTS, out);
    for (int64_t i = 0; bias != NULL && scope_ok(local) && i < c->sizes.batch * channels;
         i++, out += area)
        cpu_apply((cpu_function){.kind = CPU_ADD},
                  (cpu_operand[]){{out, 1}, {bias + i % channels, 0}}, out, area);
}

static void sum_weight_grad(tch_scope *local, const kernel_conv *c, const float *ins,
                            const float *out_grads, float *weight_grad)
{
    const batch_shape shape = shape_of(c);
    const int64_t in = c->sizes.in_channels, out = c->sizes.out_channels;
    float *part = shape.count > 1 ? kernel_scratch(local, in * out) : NULL;
    for (int64_t i = 0; i < shape.count && scope_ok(local); i++) {
        kernel_multiply(
            local,
            (cpu_gemm){cpu_matrix_of(out_grads + i * out * shape.pixels, out, shape.pixels),
                       cpu_transposed(cpu_matrix_of(ins + i * in * shape.pixels, in, shape.pixels)),
                       .out = i == 0 ? weight_grad : part});
        if (i > 0)
            cpu_apply((cpu_function){.kind = CPU_ADD}, (cpu_operand[]){{weight_grad, 1}, {part, 1}},
                      weight_grad, in * out);
    }
}

void pointwise_conv_backward(tch_scope *local, const kernel_conv *c, const kernel_pass *pass)
{
    const cpu_planar_conv *sizes = &c->sizes;
    const float *out_grads = as_matrices(local, c, OUTPUTS, pass->output_grads[0]);
    if (pass->input_grads[CONV_WEIGHT] != NULL)
        sum_weight_grad(local, c, as_matrices(local, c, INPUTS, pass->inputs[CONV_INPUT]),
                        out_grads, pass->input_grads[CONV_WEIGHT]);
    float *in_grad = pass->input_grads[CONV_INPUT];
    if (in_grad == NULL)
        return;
    const int64_t in_area = sizes->in[0] * sizes->in[1];
    if (in_area != kernel_conv_area(c))
        memset(in_grad, 0, (size_t)(sizes->batch * sizes->in_channels * in_area) * sizeof *in_grad);
    multiply_each(local, c,
                  cpu_transposed(cpu_matrix_of(pass->inputs[CONV_WEIGHT], sizes->out_channels,
                                               sizes->in_channels)),
                  out_grads, INPUTS, in_grad);
}
