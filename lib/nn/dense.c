#include "nn/dense.h"
tch_tensor *dense_forward(tch_scope *local, tch_tensor *input, tch_tensor *weight, tch_tensor *bias)
{
    (void)local;
    (void)input;
    (void)weight;
    (void)bias;
    return NULL;
}
