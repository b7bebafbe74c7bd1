#include "ops/guard.h"

typedef struct {
    tch_scope *s;
    const bridge_op *op;
    const bridge_arg *placed;
} guarded_call;

struct op_guard {
    const char *name;
    bool (*allows)(const guarded_call *call);
};

static const bridge_arg *argument(const guarded_call *call, const char *name)
{
    static const bridge_arg none = {BRIDGE_ARG_NONE};
    for (size_t i = 0; i < call->op->param_count; i++) {
        if (strcmp(call->op->params[i].name, name) == 0)
            return &call->placed[i];
    }
    return &none;
}

static bool has_statistics(const guarded_call *call)
{
    return scope_require(call->s,
                         argument(call, "training")->number.integer != 0 ||
                             (argument(call, "running_mean")->kind != BRIDGE_ARG_NONE &&
                              argument(call, "running_var")->kind != BRIDGE_ARG_NONE),
                         TCH_ERR_ARGUMENT,
                         "'running_mean' and 'running_var' are needed unless 'training' is true");
}

static const op_guard guards[] = {
    {"aten::native_batch_norm", has_statistics},
};

const op_guard *op_guard_for(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        if (strcmp(guards[i].name, name) == 0)
            return &guards[i];
    }
    return NULL;
}

bool op_guard_allows(tch_scope *s, const op_guard *guard, const bridge_op *op,
                     const bridge_arg *placed)
{
    return guard->allows(&(guarded_call){s, op, placed});
}
