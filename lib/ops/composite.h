/* Newer operators in steps that every supported libtorch has. */
#ifndef OPS_COMPOSITE_H
#define OPS_COMPOSITE_H

#include "tensor/tensor.h"

typedef struct {
    tch_tensor *query, *key, *value; /* each (..., steps, size) */
    tch_tensor *mask;                /* added to the scores, or tch_tensor_none() */
    double dropout;
    bool is_causal;   /* only without a mask */
    tch_scalar scale; /* or TCH_NONE */
} attention;

/* What multiplies the values, after dropout. */
tch_tensor *attention_weights(tch_scope *local, attention a);

/* The values, mixed by those weights. It is contiguous. Training runs on torchc's own kernel where
 * that applies. */
tch_tensor *attention_output(tch_scope *local, attention a);

/* From (batch, heads, steps, size) to a contiguous tensor with the heads side by side. */
tch_tensor *attention_join_heads(tch_scope *local, tch_tensor *heads, bool batch_first);

/* A mask to add to scores like `like`. A boolean one becomes minus infinity where it is true. */
tch_tensor *attention_additive_mask(tch_scope *local, tch_tensor *mask, tch_tensor *like,
                                    const char *name);

/* An additive mask that hides later steps. */
tch_tensor *attention_causal_mask(tch_scope *local, tch_tensor *like, int64_t queries,
                                  int64_t keys);

/* Over the last `dims` dimensions. The weight may be tch_tensor_none(), and `eps` TCH_NONE. */
tch_tensor *rms_norm_in_steps(tch_scope *local, tch_tensor *input, size_t dims, tch_tensor *weight,
                              tch_scalar eps);

#endif
