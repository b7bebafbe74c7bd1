/* A linear layer, or a run of them and ReLUs, as one step of autograd. That spares a pass over each
 * activation and most of the engine's work. */
#include <torchc/ops.h>

#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

/* The inputs are x, and then a weight and a bias for each layer. The notes are each layer's output.
 */
#define WEIGHT_OF(layer) (1 + 2 * (layer))
#define BIAS_OF(layer) (2 + 2 * (layer))

enum {
    FEWEST_ROWS = 4 /* with fewer, reading the weight takes all the time, whoever does it */
};

typedef struct {
    size_t layers;
    int64_t rows;
    int64_t widths[PERCEPTRON_MAX_LAYERS + 1];
    bool ends_in_relu;
} perceptron;

static bool has_relu(const perceptron *p, size_t layer)
{
    return layer + 1 < p->layers || p->ends_in_relu;
}

/* A ReLU passes the gradient wherever its output is not 0, a NaN included, as in libtorch. */
static void backward_relu(const float *output, const float *grad, float *passed, int64_t count)
{
    const float zero = 0;
    cpu_apply((cpu_function){CPU_WHERE, 0, 0}, (cpu_operand[]){{output, 1}, {grad, 1}, {&zero, 0}},
              passed, count);
}

static bool needs_input_grad(const kernel_pass *pass, size_t layer)
{
    for (size_t i = 0; i < WEIGHT_OF(layer); i++) {
        if (pass->input_grads[i] != NULL)
            return true;
    }
    return false;
}

static bool backward(tch_scope *local, const void *settings, const kernel_pass *pass)
{
    const perceptron *p = settings;
    float *grad = pass->output_grads[0];
    for (size_t layer = p->layers; layer-- > 0 && grad != NULL && scope_ok(local);) {
        int64_t in = p->widths[layer];
        int64_t out = p->widths[layer + 1];
        if (has_relu(p, layer)) {
            float *masked = layer + 1 < p->layers ? grad : kernel_scratch(local, p->rows * out);
            if (masked == NULL)
                return true;
            backward_relu(pass->notes[layer], grad, masked, p->rows * out);
            grad = masked;
        }
        const cpu_matrix g = cpu_matrix_of(grad, p->rows, out);
        const float *x = layer > 0 ? pass->notes[layer - 1] : pass->inputs[0];
        if (pass->input_grads[BIAS_OF(layer)] != NULL)
            kernel_sum_rows(local, g, pass->input_grads[BIAS_OF(layer)]);
        if (pass->input_grads[WEIGHT_OF(layer)] != NULL)
            kernel_multiply(local, (cpu_gemm){cpu_transposed(g), cpu_matrix_of(x, p->rows, in),
                                              .out = pass->input_grads[WEIGHT_OF(layer)]});
        if (!needs_input_grad(pass, layer))
            return true;
        grad = layer > 0 ? kernel_scratch(local, p->rows * in) : pass->input_grads[0];
        kernel_multiply(local, (cpu_gemm){g, cpu_matrix_of(pass->inputs[WEIGHT_OF(layer)], out, in),
                                          .out = grad});
    }
    return true;
}

static void reference(tch_scope *local, const void *settings, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    const perceptron *p = settings;
    tch_tensor *x = inputs[0];
    for (size_t layer = 0; layer < p->layers; layer++) {
        x = tch_linear_with(local, x, inputs[WEIGHT_OF(layer)], inputs[BIAS_OF(layer)]);
        x = has_relu(p, layer) ? tch_relu(local, x) : x;
    }
    outputs[0] = x;
}

/* Fills in the sizes and the elements of the inputs. All of x's dimensions but one count rows. x
 * may still have gaps, if it has so many dimensions that libtorch would copy it too. */
static bool measure(tch_scope *local, tch_tensor *const *inputs, perceptron *p, float **elements,
                    tch_ints *x_shape)
{
    tch_ints shape;
    const int64_t *strides = NULL;
    elements[0] = kernel_elements(local, inputs[0], &shape);
    if (elements[0] == NULL &&
        (kernel_strided(local, inputs[0], &shape, &strides) == NULL || shape.count < 3))
        return false;
    if (shape.count < 2)
        return false;
    *x_shape = shape;
    p->rows = 1;
    for (size_t i = 0; i + 1 < shape.count; i++)
        p->rows *= shape.data[i];
    p->widths[0] = shape.data[shape.count - 1];
    if (p->rows < FEWEST_ROWS)
        return false;
    for (size_t layer = 0; layer < p->layers; layer++) {
        elements[WEIGHT_OF(layer)] = kernel_elements(local, inputs[WEIGHT_OF(layer)], &shape);
        if (elements[WEIGHT_OF(layer)] == NULL || shape.count != 2 ||
            shape.data[1] != p->widths[layer] ||
            !kernel_optional(local, inputs[BIAS_OF(layer)], (tch_ints){shape.data, 1},
                             &elements[BIAS_OF(layer)]))
            return false;
        p->widths[layer + 1] = shape.data[0];
    }
    return true;
}

/* Of a lone linear layer: the input serves only the weight's gradient, and the other way round. */
static unsigned unused_inputs(tch_scope *local, tch_tensor *const *inputs)
{
    return (kernel_needs_grad(local, inputs[WEIGHT_OF(0)]) ? 0 : 1U) |
           (kernel_needs_grad(local, inputs[0]) ? 0 : 1U << WEIGHT_OF(0)) | 1U << BIAS_OF(0);
}

tch_tensor *kernel_perceptron(tch_scope *local, tch_tensors inputs, bool ends_in_relu)
{
    static const kernel_class single = {"Linear", backward, reference, false};
    static const kernel_class chain = {"Perceptron", backward, reference, false};
    perceptron p = {.layers = inputs.count / 2, .ends_in_relu = ends_in_relu};
    float *elements[KERNEL_MAX_TENSORS];
    tch_ints shape;
    if (!measure(local, inputs.data, &p, elements, &shape))
        return NULL;
    SCOPE_SPAN(local, TCH_CATEGORY_KERNEL,
               p.layers == 1 && !ends_in_relu ? "aten::linear" : "torchc::perceptron");
    tch_tensor *dense_inputs[KERNEL_MAX_TENSORS];
    if (elements[0] == NULL) {
        memcpy(dense_inputs, inputs.data, inputs.count * sizeof(void *));
        dense_inputs[0] = tch_contiguous(local, inputs.data[0]);
        elements[0] = kernel_elements(local, dense_inputs[0], NULL);
        inputs.data = dense_inputs;
    }
    int64_t sizes[KERNEL_MAX_DIMS];
    memcpy(sizes, shape.data, shape.count * sizeof *sizes);
    tch_tensor *outputs[PERCEPTRON_MAX_LAYERS] = {NULL};
    tch_tensor *output = NULL;
    float *x = elements[0];
    for (size_t layer = 0; layer < p.layers; layer++) {
        const cpu_matrix weight =
            cpu_matrix_of(elements[WEIGHT_OF(layer)], p.widths[layer + 1], p.widths[layer]);
        const cpu_matrix in = cpu_matrix_of(x, p.rows, weight.columns);
        sizes[shape.count - 1] = weight.rows;
        output = outputs[layer] = kernel_allocate(local, (tch_ints){sizes, shape.count}, &x);
        kernel_multiply(
            local, (cpu_gemm){in, cpu_transposed(weight), x, elements[BIAS_OF(layer)],
                              .activation.kind = has_relu(&p, layer) ? CPU_RELU : CPU_IDENTITY});
    }
    /* The last output is kept only for a ReLU, or changing it in place would become an error. */
    const bool is_single = p.layers == 1 && !ends_in_relu;
    kernel_record(local,
                  &(kernel_call){is_single ? &single : &chain,
                                 &p,
                                 sizeof p,
                                 inputs,
                                 {outputs, p.layers - !ends_in_relu},
                                 is_single ? unused_inputs(local, inputs.data) : 0},
                  &output, 1);
    return scope_ok(local) ? output : NULL;
}
