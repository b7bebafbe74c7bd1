/* What a compiled model's input tensors must be like.
 *
 * AOTInductor's code trusts its inputs, and reads outside one of the wrong shape. It has checks,
 * but only a process-wide variable turns them on. So they are read from its C++ source, which is in
 * the package. A source that leaves any rule unclear is refused. */
#ifndef MODEL_COMPILED_RULES_H
#define MODEL_COMPILED_RULES_H

#include "base/names.h"
#include "graph/expression.h"
#include "tensor/tensor.h"

enum {
    INPUT_MAX_RANK = 64,
    UNKNOWN_STRIDE = -1
};

/* A size or a stride in terms of the symbols. */
typedef struct {
    expression value;
    const char *text; /* NULL if the source gives none */
} size_formula;

typedef struct {
    int64_t least, most;
    int64_t fixed_stride; /* or UNKNOWN_STRIDE */
    size_formula size, stride;
    bool has_free_size, has_free_stride; /* the code takes whatever the input has */
} input_dimension;

typedef struct {
    tch_dtype dtype;
    bool is_on_cpu; /* even if the model is on a GPU */
    bool is_used;
    size_t rank;
    input_dimension dimensions[INPUT_MAX_RANK];
} compiled_rule;

/* A variable of the compiled code: a formula of earlier ones, or else an input's size or stride. */
typedef struct {
    size_formula formula;
    size_t input, dimension;
    bool is_stride;
} size_symbol;

typedef struct {
    char **names;
    name_index index;
    size_t count;
} name_table;

/* All zeros is empty. */
typedef struct {
    name_table inputs, symbols;
    compiled_rule *rules;     /* one for each input */
    size_symbol *definitions; /* one for each symbol */
    arena memory;
} compiled_rules;

/* Cuts `source` into lines. `label` names the model in messages. */
bool compiled_rules_read(tch_scope *s, char *source, const char *label, compiled_rules *all);

/* PyTorch writes a minimum of 2 for every dynamic size that has no higher one, and its code may
 * read out of bounds for 1. With this key set to "1" in its metadata, a package vouches for 1. */
#define MIN_SIZE_KEY "torchc.min_dynamic_size"

/* Lowers each minimum of 2 to 1. */
void compiled_rules_allow_size_one(compiled_rules *all);

void compiled_rules_free(compiled_rules *all);

#endif
