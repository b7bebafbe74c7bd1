/* Calls that C answers by itself, where libtorch's dispatch would cost several times the work. */
#ifndef OPS_SHORTCUTS_H
#define OPS_SHORTCUTS_H

#include <float.h>
#include <math.h>

#include "bridge/shortcut.h"
#include "ops/fit.h"

/* Beyond this the dispatch counts for little, and libtorch starts to use more threads. */
enum {
    SMALL_MOST_ELEMENTS = 8192
};

typedef struct {
    /* A reference to the result. NULL after failing, or if these arguments are left to libtorch. */
    bridge_tensor *(*run)(tch_scope *s, const void *rule, const bridge_op *op,
                          const bridge_arg *placed);
    const void *rule;
} op_shortcut;

/* The shortcut of an operator such as "aten::add_". It is all zeros if this overload has none. */
op_shortcut op_shortcut_for(const char *name, const bridge_op *op);

/* The kinds. Each takes the name without "aten::", and an overload with one result. */
op_shortcut arithmetic_shortcut_for(const char *name, const bridge_op *op);
op_shortcut comparison_shortcut_for(const char *name, const bridge_op *op);
op_shortcut filling_shortcut_for(const char *name, const bridge_op *op);
op_shortcut joining_shortcut_for(const char *name, const bridge_op *op);
op_shortcut matvec_shortcut_for(const char *name, const bridge_op *op);

/* Each kind of number is rounded once, as libtorch does. False for one that it would refuse. */
static inline bool shortcut_read_real(const bridge_arg *arg, float *real)
{
    if (arg->kind != BRIDGE_ARG_NUMBER)
        return false;
    const tch_scalar *number = &arg->number;
    *real = number->kind == TCH_SCALAR_INT ? (float)number->integer : (float)number->real;
    return number->kind == TCH_SCALAR_INT ||
           (number->kind == TCH_SCALAR_FLOAT &&
            (isinf(number->real) || !(fabs(number->real) > FLT_MAX)));
}

/* A small plain tensor, or a number, which is stored in `*number` and has no dimensions. */
static inline bool shortcut_read_operand(const tch_scope *s, const bridge_arg *arg, float *number,
                                         bridge_floats *operand)
{
    if (arg->kind == BRIDGE_ARG_TENSOR)
        return bridge_plain_floats(&s->context, arg->tensor, operand) &&
               operand->count <= SMALL_MOST_ELEMENTS;
    *operand = (bridge_floats){number, 1, TCH_EMPTY(tch_ints)};
    return shortcut_read_real(arg, number);
}

static inline bridge_tensor *shortcut_new_floats(tch_scope *s, tch_ints shape, float **data)
{
    return bridge_new_plain(&s->context, shape, TCH_FLOAT32, (void **)data);
}

#endif
