/* What a plan is made from, and what goes in and out of it. */
#ifndef PLAN_SOURCE_H
#define PLAN_SOURCE_H

#include <torchc/plan.h>

#include "backend/network.h"
#include "tensor/state.h"

typedef struct plan_source {
    void *handle;             /* a model, a module or a closure */
    tch_plan_options options; /* its `method` is the plan's own copy */
    size_t output_count;      /* of a closure */
    bool lists_state;         /* true of an exported program, which can also run on a fork's */
} plan_source;

/* Arguments or a result. */
typedef struct plan_values {
    tch_tensors tensors;
    const tch_value *nesting; /* what surrounds them, or NULL if they are a plain list */
    bool has_objects;
    uint32_t nesting_hash; /* of arguments; 0 for a plain list */
} plan_values;

#endif
