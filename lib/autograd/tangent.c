/* Forward-mode derivatives. */
#include <pthread.h>

#include <torchc/autograd_custom.h>
#include <torchc/ops.h>

#include "autograd/computation.h"

/* libtorch keeps one set of tangents for the whole process, and drops them all together. */
static pthread_mutex_t tangents_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holds_tangents;

tch_tensor *tch_tensor_tangent(tch_scope *s, tch_tensor *t)
{
    bridge_tensor *tangent = NULL;
    return scope_enter(s) && tensor_check(s, t, "t") &&
                   bridge_get_tangent(&s->context, t->impl, &tangent)
               ? tensor_adopt(s, tangent)
               : NULL;
}

static tch_tensors make_duals(tch_scope *local, tch_tensors inputs, tch_tensors tangents)
{
    tch_tensor **duals = scope_copy(local, inputs.data, inputs.count, sizeof(void *));
    for (size_t i = 0; i < inputs.count && scope_ok(local); i++) {
        if (is_given(tangents.data[i]) &&
            scope_require(local, is_given(inputs.data[i]), TCH_ERR_ARGUMENT,
                          "input %zu is absent, and has a tangent", i))
            duals[i] = tensor_adopt(local, bridge_make_dual(&local->context, inputs.data[i]->impl,
                                                            tangents.data[i]->impl));
    }
    return LIST_OR_FAILED(tch_tensors, duals, inputs.count);
}

/* Fills `results` with the outputs and then their tangents. */
static void differentiate(tch_scope *local, const closure *c, tch_tensors duals,
                          size_t output_count, tch_tensor **results)
{
    tch_tensors outputs = computation_call(local, c, duals, output_count);
    for (size_t i = 0; i < outputs.count; i++) {
        tch_tensor *tangent = tch_tensor_tangent(local, outputs.data[i]);
        results[i] = outputs.data[i];
        results[output_count + i] = is_given(tangent) ? tangent : tch_zeros_like(local, results[i]);
    }
}

static void *jvp(tch_scope *s, const closure *c, tch_tensors inputs, tch_tensors tangents,
                 size_t output_count)
{
    SCOPE_LOCAL(local, s);
    /* Inference mode would hide the tangents. */
    local->context.grad = tch_scope_grad(local);
    local->context.inference = false;
    tch_tensor **results = scope_reserve(local, 2 * output_count, sizeof(void *));
    if (results == NULL ||
        !scope_require(local, !holds_tangents, TCH_ERR_UNSUPPORTED,
                       "libtorch cannot take one forward-mode derivative inside another"))
        return NULL;
    pthread_mutex_lock(&tangents_lock);
    holds_tangents = true;
    if (bridge_begin_tangents(&local->context)) {
        /* A function's forward callback hides them. */
        bool saw_tangents = bridge_see_tangents(true);
        differentiate(local, c, make_duals(local, inputs, tangents), output_count, results);
        bridge_see_tangents(saw_tangents);
        bridge_end_tangents(&local->context);
    }
    holds_tangents = false;
    pthread_mutex_unlock(&tangents_lock);
    return scope_ok(local) ? scope_share_all(s, results, 2 * output_count) : NULL;
}

tch_tensors tch_autograd_jvp(tch_scope *s, tch_tensors inputs, tch_tensors tangents,
                             size_t output_count, tch_compute_callback callback, void *context)
{
    if (!scope_enter(s) || !scope_check_handles(s, inputs, HANDLE_TENSOR, "inputs") ||
        !scope_check_handles(s, tangents, HANDLE_TENSOR, "tangents") ||
        !scope_require(s, tangents.count == inputs.count, TCH_ERR_RANGE,
                       "there are %zu tangents for %zu inputs", tangents.count, inputs.count) ||
        !output_count_check(s, output_count) || !scope_check_pointer(s, callback, "callback"))
        return FAILED_LIST(tch_tensors);
    const closure c = {.function = (any_function)callback, .context = context};
    void *results = jvp(s, &c, inputs, tangents, output_count);
    return LIST_OR_FAILED(tch_tensors, results, 2 * output_count);
}
