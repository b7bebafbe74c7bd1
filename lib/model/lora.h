/* What the low-rank adapters of models and of modules share: their names, options and tensors. */
#ifndef MODEL_LORA_H
#define MODEL_LORA_H

#include <torchc/lora.h>

#include "tensor/tensor.h"

#define LORA_A "lora_A"
#define LORA_B "lora_B"
#define LORA_SCALING "lora_scaling"

/* The tensors of an adapter. */
enum {
    LORA_DOWN,
    LORA_UP,
    LORA_FACTOR,
    LORA_TENSOR_COUNT
};

/* The path of each of those within its layer. */
extern const char *const lora_tensor_names[LORA_TENSOR_COUNT];

/* Which tensor of an adapter a path names, or LORA_TENSOR_COUNT. */
size_t lora_tensor_at(const char *path);

typedef struct {
    tch_lora_options options;
    tch_strings targets;
    bool *is_matched; /* for each target */
    size_t layer_count;
} lora_request;

bool lora_read_request(tch_scope *local, tch_strings targets, const tch_lora_options *options,
                       lora_request *request);

/* Whether the layer at a path is to get an adapter. Ask only about those that can have one. */
bool lora_selects(lora_request *request, const char *path);

/* Fails unless every target has matched. */
bool lora_check_matches(tch_scope *local, const lora_request *request);

/* Makes the tensors of an adapter for a weight of [out, in]. False after failing. */
bool lora_make_tensors(tch_scope *local, const tch_lora_options *options, tch_tensor *weight,
                       tch_tensor *tensors[LORA_TENSOR_COUNT]);

/* A new weight that includes the adapter. It is [in, out] if `is_transposed`, as the old one is. */
tch_tensor *lora_merge(tch_scope *s, tch_tensor *weight, bool is_transposed,
                       tch_tensor *const tensors[LORA_TENSOR_COUNT]);

#endif
