#include "autograd/computation.h"

#include <torchc/autograd_custom.h>

enum {
    MOST_OUTPUTS = 1 << 16
};

bool output_count_check(tch_scope *s, size_t count)
{
    return scope_require(s, count > 0 && count <= MOST_OUTPUTS, TCH_ERR_RANGE,
                         "'output_count' must be from 1 to %d, not %zu", MOST_OUTPUTS, count);
}

tch_tensors computation_call(tch_scope *local, const closure *c, tch_tensors inputs,
                             size_t output_count)
{
    tch_tensor **outputs =
        scope_ok(local) ? scope_reserve(local, output_count, sizeof(void *)) : NULL;
    if (outputs == NULL)
        return FAILED_LIST(tch_tensors);
    memset(outputs, 0, output_count * sizeof(void *));
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    bool returned = scope_ok(temporary) &&
                    ((tch_compute_callback)c->function)(temporary, inputs, outputs, c->context);
    callback_succeeded(temporary, returned, local->function);
    for (size_t i = 0; i < output_count && scope_ok(temporary); i++) {
        if (scope_require(temporary, handle_is(outputs[i], HANDLE_TENSOR) && is_given(outputs[i]),
                          TCH_ERR_ARGUMENT, "the callback left no tensor in output %zu", i))
            scope_share(local, outputs[i]);
    }
    callback_end(temporary);
    return scope_ok(local) ? (tch_tensors){outputs, output_count} : FAILED_LIST(tch_tensors);
}
