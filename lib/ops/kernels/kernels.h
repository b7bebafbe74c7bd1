/* The operations of kernel.h, which layers call directly and operators reach through table.h. Each
 * returns NULL or false if it leaves the call to libtorch, which then also finds whatever is wrong
 * with the arguments. */
#ifndef OPS_KERNELS_KERNELS_H
#define OPS_KERNELS_KERNELS_H

#include "ops/composite.h"

/* Each array has a height and a width. */
typedef struct {
    const int64_t *stride, *padding, *dilation;
} kernel_window;

tch_tensor *kernel_max_pool2d(tch_scope *local, tch_tensor *input, const int64_t *size,
                              kernel_window window, bool ceil_mode);

tch_tensor *kernel_conv2d(tch_scope *local, tch_tensor *input, tch_tensor *weight, tch_tensor *bias,
                          kernel_window window, int64_t groups);

/* By the batch's own statistics. `parameters` has the weight, the bias, the running mean and the
 * running variance, any of which may be tch_tensor_none(). */
tch_tensor *kernel_batch_norm(tch_scope *local, tch_tensor *input, tch_tensor *const *parameters,
                              double momentum, double eps);

/* The arguments of aten::lstm, whose shapes must fit each other. */
typedef struct {
    tch_tensor *input, *const *state;
    tch_tensors weights;
    int64_t layers;
    double dropout; /* 0 unless in training */
    bool is_bidirectional, batch_first;
} lstm_call;

/* Fills in the output and the last h and c. */
bool kernel_lstm(tch_scope *local, const lstm_call *call, tch_tensor **results);

/* On (batch, heads, steps, size). The result's dimensions lie in the order of the query's, as those
 * of libtorch's fused attention do. */
tch_tensor *kernel_attention(tch_scope *local, attention a);

/* Attention with no mask or dropout. `packed` has queries, keys and values side by side in its last
 * dimension, and the result is laid out as one of them. */
tch_tensor *kernel_self_attention(tch_scope *local, tch_tensor *packed, int64_t heads,
                                  bool batch_first, bool is_causal);

enum {
    PERCEPTRON_MAX_LAYERS = 3
};

/* Linear layers with a ReLU between each two. The inputs are x, and each weight and bias. */
tch_tensor *kernel_perceptron(tch_scope *local, tch_tensors inputs, bool ends_in_relu);

/* The mean loss of the rows, with no class weights or smoothing. If `saves_copy` is true, the input
 * may later be changed in place, as libtorch allows. */
tch_tensor *kernel_cross_entropy(tch_scope *local, tch_tensor *input, tch_tensor *target,
                                 int64_t ignored_class, bool saves_copy);

#endif
