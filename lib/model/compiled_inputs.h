/* What a compiled model's input tensors must be like.
 *
 * AOTInductor's code trusts its inputs, and reads outside one of the wrong shape. It has checks,
 * but only a process-wide variable turns them on. So they are read from its source, which is in
 * the package, and made here. */
#ifndef MODEL_COMPILED_INPUTS_H
#define MODEL_COMPILED_INPUTS_H

#include "tensor/tensor.h"

enum {
    INPUT_MAX_RANK = 16,
    INPUT_NAME_BYTES = 32,
    UNKNOWN_STRIDE = -1
};

typedef struct {
    int64_t least, most, stride;
    uint64_t symbol; /* equal for sizes that must be equal; 0 if there is none */
} input_dimension;

typedef struct {
    char name[INPUT_NAME_BYTES]; /* in the source */
    tch_dtype dtype;             /* TCH_DTYPE_DEFAULT if nothing is known of this input */
    size_t rank;
    input_dimension dimensions[INPUT_MAX_RANK];
} input_rule;

typedef struct {
    input_rule *rules; /* malloc'd */
    size_t count;      /* 0 if the package does not say */
} input_rules;

bool input_rules_read(tch_scope *s, const char *source, size_t bytes, input_rules *read);

/* Such as "float32[1..64, 4]". */
const char *input_rule_text(tch_scope *s, const input_rule *rule);

/* Checks the inputs, and replaces each whose strides are wrong with a copy in the scope. */
bool input_rules_apply(tch_scope *s, const input_rules *all, tch_tensor **inputs, size_t count);

#endif
