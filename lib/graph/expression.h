/* Expressions over sizes, as Python source such as "(x % 4) == 0" or in SymPy's long form, such as
 * "Add(Symbol('s0', integer=True), Integer(1))". */
#ifndef GRAPH_EXPRESSION_H
#define GRAPH_EXPRESSION_H

#include "graph/arithmetic.h"
#include "scope/arena.h"

enum {
    EXPRESSION_MAX_DEPTH = 200 /* as in Python's own parser */
};

#define NO_VARIABLE SIZE_MAX

/* A function of the terms before it, a variable or a number. */
typedef struct {
    const arithmetic_function *function;
    size_t variable;
    tch_scalar number;
} expression_term;

typedef struct {
    const expression_term *terms; /* in postfix order */
    size_t count;
} expression;

/* Gets `*text` at a name that is no function, and moves it past all that denotes one variable, such
 * as "s0" or "L['x'].size()[0]". Returns the variable's index, or NO_VARIABLE if it is unknown. */
typedef size_t expression_resolver(void *context, const char **text);

/* False if the text is not understood. The scope fails only if memory runs out. */
bool expression_parse(tch_scope *s, arena *memory, const char *text, expression_resolver *resolve,
                      void *context, expression *parsed);

/* TCH_NONE if it divides by zero, or needs a variable that is TCH_NONE. */
tch_scalar expression_evaluate(expression e, const tch_scalar *variables);

/* How many characters of a Python identifier there are at the start of `text`. */
size_t identifier_length(const char *text);

#endif
