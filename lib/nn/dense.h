/* A linear layer's forward and backward pass in C, where that is faster than libtorch's. */
#ifndef NN_DENSE_H
#define NN_DENSE_H

#include <torchc/types.h>

/* NULL if the tensors are not plain float32 ones that fit each other, or the scope has failed. */
tch_tensor *dense_forward(tch_scope *local, tch_tensor *input, tch_tensor *weight,
                          tch_tensor *bias);

#endif
