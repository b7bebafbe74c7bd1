#ifndef NN_LAYERS_MULTIHEAD_H
#define NN_LAYERS_MULTIHEAD_H

#include <torchc/nn_attention.h>

/* Dropout draws in the order of memory. Only if `feeds_dropout` does a batch-first output lie there
 * as Python's does, which costs a copy. */
tch_module *multihead_new(tch_scope *s, int64_t embed_dim, int64_t heads,
                          const tch_nn_multihead_attention_options *options, bool feeds_dropout);

#endif
