#include "nn/dense.h"

#include <torchc/ops.h>

#include "bridge/autograd.h"
#include "nn/product.h"
#include "tensor/tensor.h"

enum {
    INPUT,
    WEIGHT,
    BIAS,
    OPERAND_COUNT
};

enum {
    FEWEST_ROWS = 4 /* with fewer, reading the weight takes all the time, whoever does it */
};

static bool is_plain_float(tch_scope *local, tch_tensor *t, bridge_tensor_info *info)
{
    return tensor_describe(local, t, "input", info) && info->dtype == TCH_FLOAT32 &&
           info->data != NULL && info->numel > 0 && info->shape.count > 0;
}

/* All dimensions but the last count as rows. */
static matrix matrix_of(const bridge_tensor_info *info)
{
    int64_t columns = info->shape.data[info->shape.count - 1];
    return (matrix){info->data, info->numel / columns, columns, columns, 1};
}

/* A new tensor shaped as `like`, but for its last dimension. */
static tch_tensor *allocate_like(tch_scope *local, const bridge_tensor_info *like, int64_t columns,
                                 matrix *elements)
{
    int64_t *shape = scope_copy(local, like->shape.data, like->shape.count, sizeof *shape);
    if (shape == NULL)
        return NULL;
    shape[like->shape.count - 1] = columns;
    void *data = NULL;
    tch_tensor *t =
        tensor_allocate(local, (tch_ints){shape, like->shape.count}, TCH_FLOAT32, &data);
    *elements = (matrix){data, matrix_of(like).rows, columns, columns, 1};
    return t;
}

/* For a pass that is itself recorded, and for gradients that are not plain. */
static void derive_by_operators(tch_scope *s, tch_tensor *input, tch_tensor *weight,
                                tch_tensor *grad, const bool *needed, tch_tensor **grads)
{
    tch_tensor *grad_rows = tch_reshape(s, grad, TCH_INTS(-1, tch_tensor_size(s, grad, -1)));
    if (needed[INPUT])
        grads[INPUT] = tch_matmul(s, grad, weight);
    if (needed[WEIGHT])
        grads[WEIGHT] = tch_mm(s, tch_t(s, grad_rows),
                               tch_reshape(s, input, TCH_INTS(-1, tch_tensor_size(s, input, -1))));
    if (needed[BIAS])
        grads[BIAS] = tch_sum_dim(s, grad_rows, TCH_INTS(0));
}

static void derive(tch_scope *s, tch_tensor *input, tch_tensor *weight, tch_tensor *grad,
                   const bool *needed, tch_tensor **grads)
{
    bridge_tensor_info x;
    bridge_tensor_info w;
    bridge_tensor_info g;
    /* set_data can change a saved tensor's shape unnoticed. */
    if (s->context.grad || !is_plain_float(s, tch_contiguous(s, grad), &g) ||
        !is_plain_float(s, input, &x) || !is_plain_float(s, weight, &w) ||
        matrix_of(&x).rows != matrix_of(&g).rows || matrix_of(&w).rows != matrix_of(&g).columns ||
        matrix_of(&w).columns != matrix_of(&x).columns) {
        derive_by_operators(s, input, weight, grad, needed, grads);
        return;
    }
    int64_t in = matrix_of(&w).columns;
    matrix result;
    if (needed[INPUT] && (grads[INPUT] = allocate_like(s, &x, in, &result)) != NULL)
        product(s, matrix_of(&g), matrix_of(&w), NULL, result);
    if (needed[WEIGHT] && (grads[WEIGHT] = allocate_like(s, &w, in, &result)) != NULL)
        product(s, transposed(matrix_of(&g)), matrix_of(&x), NULL, result);
    void *sums = NULL;
    if (needed[BIAS] && (grads[BIAS] = tensor_allocate(s, TCH_INTS(matrix_of(&g).columns),
                                                       TCH_FLOAT32, &sums)) != NULL)
        sum_rows(matrix_of(&g), sums);
}

static tch_tensor *borrow_handle(tch_scope *s, bridge_tensor *impl)
{
    return tensor_adopt(s, bridge_tensor_retain(impl));
}

static bool backward(bridge_tensors inputs, bridge_tensor *output_grad, const bool *needed,
                     bridge_tensor **input_grads)
{
    tch_scope *s = scope_open_in_callback();
    tch_tensor *grads[OPERAND_COUNT] = {NULL};
    if (scope_enter_as(s, "tch_backward")) {
        SCOPE_LOCAL(local, s);
        derive(local, borrow_handle(local, inputs.data[INPUT]),
               borrow_handle(local, inputs.data[WEIGHT]), borrow_handle(local, output_grad), needed,
               grads);
        for (size_t i = 0; i < OPERAND_COUNT && scope_ok(local); i++)
            input_grads[i] = grads[i] != NULL ? bridge_tensor_retain(grads[i]->impl) : NULL;
    }
    return tch_scope_close(s) == TCH_OK;
}

tch_tensor *dense_forward(tch_scope *local, tch_tensor *input, tch_tensor *weight, tch_tensor *bias)
{
    bridge_tensor_info x;
    bridge_tensor_info w;
    bridge_tensor_info b = {0};
    if (local->context.autocast != TCH_DTYPE_DEFAULT || !is_plain_float(local, weight, &w) ||
        !is_plain_float(local, input, &x) || w.shape.count != 2 ||
        matrix_of(&x).rows < FEWEST_ROWS || matrix_of(&x).columns != matrix_of(&w).columns ||
        (bias->impl != NULL &&
         !(is_plain_float(local, bias, &b) && b.shape.count == 1 && b.numel == matrix_of(&w).rows)))
        return NULL;

    static const bridge_derivative derivative = {"LinearBackward0", backward};
    bridge_tensor *operands[OPERAND_COUNT] = {input->impl, weight->impl, bias->impl};
    matrix result;
    tch_tensor *output = allocate_like(local, &x, matrix_of(&w).rows, &result);
    if (output != NULL &&
        product(local, matrix_of(&x), transposed(matrix_of(&w)), b.data, result) &&
        tch_scope_grad(local))
        bridge_record(&local->context, &derivative, (bridge_tensors){operands, OPERAND_COUNT}, BIAS,
                      output->impl);
    return scope_ok(local) ? output : NULL;
}
