/* An overload, and what stands between a caller and libtorch: a guard, then a shortcut in C,
 * then a kernel for training. */
#ifndef OPS_CALLEE_H
#define OPS_CALLEE_H

#include "ops/guard.h"
#include "ops/kernels/table.h"
#include "ops/shortcuts.h"
#include "ops/views.h"
#include "scope/span.h"

typedef struct {
    const bridge_op *op;
    /* Each of these may be NULL. */
    const op_guard *guard;
    const view_rule *view;
    op_shortcut shortcut;
    const op_kernel *kernel;
} op_callee;

/* Looks up how to call an operator such as "aten::add". It is slow: keep the result. */
static inline op_callee op_callee_for(const char *name, const bridge_op *op)
{
    return (op_callee){op, op_guard_for(name), view_rule_for(name, op), op_shortcut_for(name, op),
                       op_kernel_for(name, op)};
}

/* False leaves the call to a kernel or to libtorch. */
static inline bool op_try_shortcut(tch_scope *s, const op_callee *callee, const bridge_arg *placed,
                                   bridge_tensor **tensor, bridge_value *results)
{
    if (callee->view != NULL && view_rule_try(s, callee->view, placed, tensor, results))
        return true;
    if (callee->shortcut.run != NULL)
        *tensor = callee->shortcut.run(s, callee->shortcut.rule, callee->op, placed);
    return *tensor != NULL;
}

bool op_try_shortcut_profiled(tch_scope *s, const op_callee *callee, const bridge_arg *placed,
                              bridge_tensor **tensor, bridge_value *results) COLD;

/* Takes arguments that fit. The one tensor of a shortcut or a kernel comes back in `*tensor`. If
 * that is NULL, the results are in `results`. */
static inline bool op_invoke(tch_scope *s, const op_callee *callee, const bridge_arg *placed,
                             bridge_tensor **tensor, bridge_value *results)
{
    *tensor = NULL;
    if (callee->guard != NULL && !op_guard_allows(s, callee->guard, callee->op, placed))
        return false;
    if (scope_is_profiled(s) ? op_try_shortcut_profiled(s, callee, placed, tensor, results)
                             : op_try_shortcut(s, callee, placed, tensor, results))
        return true;
    if (callee->kernel != NULL && scope_ok(s) &&
        op_kernel_try(s, callee->kernel, callee->op, placed, tensor, results))
        return true;
    return scope_ok(s) && bridge_op_call(&s->context, callee->op, placed, results);
}

#endif
