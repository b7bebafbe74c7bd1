/* Lowering calls on halves, which are bfloat16 and float16.
 *
 * A rule gets a copy of the call in which halves have become float32, and its result stays float32
 * in place of the recorded one. That is rounded only where it has to be a half: in an output, in a
 * buffer that is written in place, for libtorch, or after a cast. */
#ifndef PLAN_LOWER_HALVES_H
#define PLAN_LOWER_HALVES_H

#include "cpu/halves.h"
#include "plan/lower/lower.h"

/* The dtype in which a tensor is computed. */
static inline tch_dtype computed_dtype(tch_dtype dtype)
{
    return is_half(dtype) ? TCH_FLOAT32 : dtype;
}

/* From halves to float32, and from float32 to halves. Each converts a constant at once. */
view widen(graph *g, view v);
view round_to_halves(graph *g, view v, tch_dtype dtype);

/* As add_copy(), where `from` may also be float32 if `to` is a half. */
void add_rounding_copy(graph *g, view from, view to);

/* What a rule can do with halves. */
typedef enum {
    NO_HALVES,
    HALF_WEIGHTS, /* it reads constant matrices and filters, and attention's keys and values */
    MOVES_HALVES  /* that, and it only moves elements, so that all of them may stay halves */
} half_support;

/* Calls a rule's `lower` for a call that may have halves. */
bool lower_with_halves(lowering l, bool (*lower)(lowering *), half_support support);

/* Calls a shape rule, which need not know of halves. */
bool shape_with_halves(const lowering *l, shape_rule *shape, view *results);

#endif
