/* The operations of kernel.h. Each returns NULL or false if it leaves the call to libtorch, which
 * then also finds whatever is wrong with the arguments. */
#ifndef NN_KERNELS_KERNELS_H
#define NN_KERNELS_KERNELS_H

#include <torchc/list.h>

/* Pools with no dilation, and with sizes rounded down. The arrays have a height and a width. */
tch_tensor *kernel_max_pool2d(tch_scope *local, tch_tensor *input, const int64_t *window,
                              const int64_t *stride, const int64_t *padding);

/* By the batch's own statistics. `parameters` has the weight, the bias, the running mean and the
 * running variance, any of which may be tch_tensor_none(). */
tch_tensor *kernel_batch_norm(tch_scope *local, tch_tensor *input, tch_tensor *const *parameters,
                              double momentum, double eps);

/* Convolves with a stride of 1, no dilation and one group. */
tch_tensor *kernel_conv2d(tch_scope *local, tch_tensor *input, tch_tensor *weight, tch_tensor *bias,
                          const int64_t *padding);

/* The inputs of one LSTM layer in one direction. */
enum {
    LSTM_X, /* (steps, batch, size) */
    LSTM_H,
    LSTM_C,
    LSTM_WEIGHT_IH,
    LSTM_WEIGHT_HH,
    LSTM_BIAS_IH,
    LSTM_BIAS_HH,
    LSTM_INPUT_COUNT
};

/* Whether kernel_lstm is the faster way for these sizes. */
bool kernel_lstm_suits(tch_scope *local, int64_t steps, int64_t batch, int64_t hidden_size);

/* The shapes must fit each other. It always fills in the output and the last h and c, by libtorch
 * if need be. */
void kernel_lstm(tch_scope *local, tch_tensor *const *inputs, bool is_reversed,
                 tch_tensor **outputs);

/* Attention with no mask or dropout. `packed` has queries, keys and values side by side in its last
 * dimension, and the result is laid out as one of them. */
tch_tensor *kernel_self_attention(tch_scope *local, tch_tensor *packed, int64_t heads,
                                  bool batch_first, bool is_causal);

enum {
    PERCEPTRON_MAX_LAYERS = 3
};

/* Linear layers with a ReLU between each two. The inputs are x, and each weight and bias. */
tch_tensor *kernel_perceptron(tch_scope *local, tch_tensors inputs, bool ends_in_relu);

/* The mean loss of the rows, with no class weights or smoothing. */
tch_tensor *kernel_cross_entropy(tch_scope *local, tch_tensor *input, tch_tensor *target);

#endif
