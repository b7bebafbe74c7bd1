/* Python's arithmetic on numbers, which exported graphs and their guards use for sizes. */
#ifndef GRAPH_ARITHMETIC_H
#define GRAPH_ARITHMETIC_H

#include <torchc/scalar.h>

#include "base/base.h"

enum {
    ARITHMETIC_MAX_OPERANDS = 3
};

typedef struct arithmetic_function arithmetic_function;

/* Finds a function by any of its spellings, such as "//", "_operator.floordiv" or "FloorDiv". NULL
 * if there is none. */
const arithmetic_function *arithmetic_find(const char *name, size_t length);

/* Its spellings, which spaces separate. Python's comes first. */
const char *arithmetic_spellings(const arithmetic_function *function);

size_t arithmetic_operand_count(const arithmetic_function *function);

/* Whether it takes any number of operands, as max does, by being applied to two at a time. */
bool arithmetic_is_associative(const arithmetic_function *function);

/* TCH_NONE stands for no value, as after a division by zero. It spreads to the result unless Python
 * would not have looked at that operand. An integer that outgrows 64 bits becomes a float. */
tch_scalar arithmetic_apply(const arithmetic_function *function, const tch_scalar *operands);

static inline bool arithmetic_is_true(tch_scalar x)
{
    return x.kind == TCH_SCALAR_FLOAT ? x.real != 0 : x.kind != TCH_SCALAR_NONE && x.integer != 0;
}

#endif
