/* The steps of a plan that libtorch runs. */
#ifndef RECORD_STEP_H
#define RECORD_STEP_H

#include "bridge/value.h"
#include "plan/kernels/call.h"

/* Visits the tensors in values and in lists among them; an absent one in a list is NULL. */
typedef bool tensor_visitor(void *state, size_t value_index, bridge_tensor *tensor);
bool visit_tensors(const bridge_value *values, size_t count, tensor_visitor *visit, void *state);

#endif
