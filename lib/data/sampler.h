/* The order of an epoch. */
#ifndef DATA_SAMPLER_H
#define DATA_SAMPLER_H

#include <torchc/sampler.h>

#include "tensor/tensor.h"

/* Refuses more indices than memory could hold. */
bool sampler_check_count(tch_scope *s, int64_t count, const char *what);

/* Whether the sampler fits a dataset of that size. */
bool sampler_check_size(tch_scope *s, const tch_sampler *sampler, int64_t size);

/* The examples in an epoch. */
int64_t sampler_length(const tch_sampler *sampler, int64_t size);

/* Whether example i of every epoch is that with index i, so that no order need be stored. */
bool sampler_is_sequential(const tch_sampler *sampler);

/* A plain vector of int64, made in a scope from scope_make_host(). */
tch_tensor *sampler_order(tch_scope *local, const tch_sampler *sampler, int64_t size,
                          int64_t epoch);

/* The elements of an order. NULL after failing, and perhaps if there are none. */
int64_t *order_indices(tch_scope *s, const tch_tensor *order);

/* From the scope's generator, as Python draws the seed of another. */
uint64_t draw_seed(tch_scope *local);

#endif
