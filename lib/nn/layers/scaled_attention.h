/* Attention over heads that are already split. */
#ifndef NN_LAYERS_SCALED_ATTENTION_H
#define NN_LAYERS_SCALED_ATTENTION_H

#include "nn/layers/layer.h"
#include "ops/composite.h"

/* On the fastest kernel. */
tch_tensor *attention_apply(tch_scope *local, attention a);

#endif
