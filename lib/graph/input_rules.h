/* What an exported program demands of its inputs: dtypes, sizes, ranges, fixed values and guards.
 * The graph itself checks none of these, and would give wrong results without them. */
#ifndef GRAPH_INPUT_RULES_H
#define GRAPH_INPUT_RULES_H

#include "graph/expression.h"
#include "graph/tree_spec.h"

/* What is known of one input: of the one that was exported, or of one that a caller passes. */
typedef struct {
    tch_dtype dtype; /* TCH_DTYPE_DEFAULT unless it is a tensor */
    tch_ints shape,
        strides; /* an exported size that may vary is negative; its strides are the example's */
    int64_t offset;
    tch_scalar number; /* TCH_NONE unless it is a number */
    const char *text;  /* NULL unless it is a string */
    bool is_fixed;     /* the export made a constant of it */
} input_facts;

/* A number that can be read off the inputs, or a symbol. */
typedef struct {
    enum {
        QUANTITY_SIZE,
        QUANTITY_STRIDE,
        QUANTITY_OFFSET,
        QUANTITY_NUMBER, /* the input itself */
        QUANTITY_SYMBOL
    } kind;
    size_t input, dim;
    /* A symbol is solved from the quantity `source`, which is `factor * symbol + shift`. */
    size_t source;
    int64_t factor, shift;
} input_quantity;

/* A quantity has to equal an expression of symbols. */
typedef struct {
    size_t quantity;
    expression value;
} input_equation;

typedef struct {
    const char *text;
    expression value;
    int64_t least, most; /* a guard has only to be true */
} input_condition;

typedef struct {
    input_facts *inputs;        /* for each leaf of the parameters */
    input_quantity *quantities; /* the variables of all the expressions */
    input_equation *equations;
    input_condition *ranges, *guards;
    size_t quantity_count, equation_count, range_count, guard_count;
} input_rules;

/* Fails with a message that names the argument and the rule. A tensor that was exported as
 * `exported_dtype` must be `dtype` instead. */
bool input_rules_check(tch_scope *s, const input_rules *rules, const tree_spec *parameters,
                       const input_facts *given, tch_dtype exported_dtype, tch_dtype dtype);

/* What one input must be, such as "int64[0.., 0..512]" or "3". */
const char *input_rules_describe(tch_scope *s, const input_rules *rules, size_t input);

#endif
