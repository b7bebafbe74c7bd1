/* Attention over heads that are already split. */
#ifndef NN_LAYERS_SCALED_ATTENTION_H
#define NN_LAYERS_SCALED_ATTENTION_H

#include "nn/layers/layer.h"

typedef struct {
    tch_tensor *query, *key, *value; /* each (..., steps, size) */
    tch_tensor *mask;                /* added to the scores, or tch_tensor_none() */
    double dropout;
    bool is_causal;   /* only without a mask */
    tch_scalar scale; /* or TCH_NONE */
} attention;

/* On the fastest kernel. */
tch_tensor *attention_apply(tch_scope *local, attention a);

/* What multiplies the values, after dropout. */
tch_tensor *attention_weights(tch_scope *local, attention a);

/* From (batch, heads, steps, size) to a contiguous tensor with the heads side by side. */
tch_tensor *attention_join_heads(tch_scope *local, tch_tensor *heads, bool batch_first);

/* A mask to add to scores like `like`. A boolean one becomes minus infinity where it is true. */
tch_tensor *attention_additive_mask(tch_scope *local, tch_tensor *mask, tch_tensor *like,
                                    const char *name);

/* The same for hiding later steps. */
tch_tensor *attention_causal_mask(tch_scope *local, tch_tensor *like, int64_t queries,
                                  int64_t keys);

#endif
