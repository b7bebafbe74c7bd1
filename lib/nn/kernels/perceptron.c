/* A linear layer, or a run of them and ReLUs, as one step of autograd. That spares a pass over each
 * activation and most of the engine's work. */
#include <torchc/ops/nn.h>

#include "nn/kernels/kernel.h"
#include "nn/kernels/kernels.h"
#include "nn/product.h"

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

/* ReLU and its backward pass keep NaN as libtorch does. */
FOR_EACH_CPU static void rectify(float *x, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        x[i] = x[i] < 0 ? 0 : x[i];
}

FOR_EACH_CPU static void mask(const float *output, const float *grad, float *masked, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        float passed = grad[i];
        masked[i] = output[i] <= 0 ? 0 : passed;
    }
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
            mask(pass->notes[layer], grad, masked, p->rows * out);
            grad = masked;
        }
        matrix g = rows_of(grad, p->rows, out);
        if (pass->input_grads[BIAS_OF(layer)] != NULL)
            sum_rows(g, pass->input_grads[BIAS_OF(layer)]);
        if (pass->input_grads[WEIGHT_OF(layer)] != NULL)
            product(local, transposed(g),
                    rows_of(layer > 0 ? pass->notes[layer - 1] : pass->inputs[0], p->rows, in),
                    NULL, rows_of(pass->input_grads[WEIGHT_OF(layer)], out, in));
        if (!needs_input_grad(pass, layer))
            return true;
        grad = layer > 0 ? kernel_scratch(local, p->rows * in) : pass->input_grads[0];
        if (grad != NULL)
            product(local, g, rows_of(pass->inputs[WEIGHT_OF(layer)], out, in), NULL,
                    rows_of(grad, p->rows, in));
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

/* Fills in the sizes and the elements of the inputs. All of x's dimensions but one count rows. */
static bool measure(tch_scope *local, tch_tensor *const *inputs, perceptron *p, float **elements,
                    tch_ints *x_shape)
{
    tch_ints shape;
    elements[0] = kernel_elements(local, inputs[0], &shape);
    if (elements[0] == NULL || shape.count < 2)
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

tch_tensor *kernel_perceptron(tch_scope *local, tch_tensors inputs, bool ends_in_relu)
{
    static const kernel_class single = {"Linear", backward, reference};
    static const kernel_class chain = {"Perceptron", backward, reference};
    perceptron p = {.layers = inputs.count / 2, .ends_in_relu = ends_in_relu};
    float *elements[KERNEL_MAX_TENSORS];
    tch_ints shape;
    if (!measure(local, inputs.data, &p, elements, &shape))
        return NULL;
    int64_t *sizes = scope_copy(local, shape.data, shape.count, sizeof *sizes);
    if (sizes == NULL)
        return NULL;
    tch_tensor *outputs[PERCEPTRON_MAX_LAYERS] = {NULL};
    tch_tensor *output = NULL;
    matrix x = rows_of(elements[0], p.rows, p.widths[0]);
    for (size_t layer = 0; layer < p.layers; layer++) {
        matrix y = rows_of(NULL, p.rows, p.widths[layer + 1]);
        sizes[shape.count - 1] = y.columns;
        output = outputs[layer] = kernel_allocate(local, (tch_ints){sizes, shape.count}, &y.data);
        if (outputs[layer] == NULL ||
            !product(local, x,
                     transposed(rows_of(elements[WEIGHT_OF(layer)], y.columns, x.columns)),
                     elements[BIAS_OF(layer)], y))
            return NULL;
        if (has_relu(&p, layer))
            rectify(y.data, y.rows * y.columns);
        x = y;
    }
    /* The last output is kept only for a ReLU, or changing it in place would become an error. */
    kernel_record(local, p.layers == 1 && !ends_in_relu ? &single : &chain, &p, sizeof p, inputs,
                  (tch_tensors){outputs, p.layers - !ends_in_relu}, &output, 1);
    return scope_ok(local) ? output : NULL;
}
