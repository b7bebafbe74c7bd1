#ifndef NN_RESAMPLE_H
#define NN_RESAMPLE_H

#include <torchc/list.h>

/* Pools in as many dimensions as `size` has, from one to three. */
tch_tensor *adaptive_avg_pool(tch_scope *local, tch_tensor *input, tch_ints size);

#endif
