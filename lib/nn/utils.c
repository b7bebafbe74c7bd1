/* Gradient clipping, and parameters as one vector. */
#include <math.h>

#include <torchc/autograd.h>
#include <torchc/call.h>
#include <torchc/nn_utils.h>
#include <torchc/ops.h>
#include <torchc/value.h>

#include "nn/sizes.h"

static bool check_parameters(tch_scope *local, tch_tensors parameters)
{
    return tensor_unwrap_all(local, parameters, false, "parameters", NULL) != NULL;
}

/* Each once. It leaves `local` in the modes for changing them. */
static tch_tensors gradients_of(tch_scope *local, tch_tensors parameters)
{
    local->context.grad = false;
    local->context.autocast = TCH_DTYPE_DEFAULT;
    tch_tensor **grads = check_parameters(local, parameters)
                             ? scope_reserve(local, parameters.count, sizeof(void *))
                             : NULL;
    size_t count = 0;
    for (size_t i = 0; grads != NULL && i < parameters.count; i++) {
        grads[count] = tch_tensor_grad(local, parameters.data[i]);
        count += grads[count] != tch_tensor_none();
    }
    if (grads == NULL || !scope_ok(local))
        return FAILED_LIST(tch_tensors);
    return (tch_tensors){grads, tensor_remove_repeats(local, grads, count)};
}

/* The gradients may lie on several devices. */
static tch_tensor *beside(tch_scope *local, tch_tensor *t, tch_tensor *other)
{
    return tch_tensor_to_device(local, t, tch_tensor_device(local, other));
}

static tch_tensor *total_norm(tch_scope *local, tch_tensors grads, double norm_type)
{
    if (grads.count == 0)
        return tch_zeros(local, TCH_EMPTY(tch_ints));
    tch_values arguments =
        TCH_VALUES(tch_value_from_tensors(local, grads), tch_value_from_float(local, norm_type));
    tch_tensors norms =
        tch_value_to_tensors(local, tch_call(local, "_foreach_norm.Scalar", arguments));
    tch_tensor **gathered = scope_reserve(local, norms.count, sizeof(void *));
    for (size_t i = 0; gathered != NULL && i < norms.count; i++)
        gathered[i] = beside(local, norms.data[i], norms.data[0]);
    return tch_linalg_vector_norm_with(
        local, tch_stack(local, (tch_tensors){gathered, norms.count}), TCH_FLOAT(norm_type),
        TCH_ABSENT(tch_ints), false, TCH_DTYPE_DEFAULT);
}

static tch_tensor *clip_norm(tch_scope *s, tch_tensors parameters, double max_norm,
                             double norm_type, bool error_if_nonfinite)
{
    if (!nonnegative_check(s, max_norm, "max_norm") || !positive_check(s, norm_type, "norm_type"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_tensors grads = gradients_of(local, parameters);
    tch_tensor *norm = total_norm(local, grads, norm_type);
    if (error_if_nonfinite && !isfinite(tch_tensor_item(local, norm)))
        scope_fail(local, TCH_ERR_RANGE, "the norm of the gradients is not finite");
    tch_tensor *inverse = tch_reciprocal(local, tch_add_scalar(local, norm, TCH_FLOAT(1e-6)));
    tch_tensor *factor =
        tch_clamp_max(local, tch_mul_scalar(local, inverse, TCH_FLOAT(max_norm)), TCH_INT(1));
    /* On the CPU it costs nothing to see that there is nothing to do. */
    const char *device = tch_tensor_device(local, factor);
    bool is_short =
        device != NULL && strcmp(device, "cpu") == 0 && tch_tensor_item(local, factor) == 1;
    for (size_t i = 0; !is_short && i < grads.count; i++)
        tch_mul_(local, grads.data[i], beside(local, factor, grads.data[i]));
    return scope_ok(local) ? scope_share(s, norm) : NULL;
}

tch_tensor *tch_clip_grad_norm_(tch_scope *s, tch_tensors parameters, double max_norm)
{
    return scope_enter(s) ? clip_norm(s, parameters, max_norm, 2, false) : NULL;
}

tch_tensor *tch_clip_grad_norm_with_(tch_scope *s, tch_tensors parameters, double max_norm,
                                     double norm_type, bool error_if_nonfinite)
{
    return scope_enter(s) ? clip_norm(s, parameters, max_norm, norm_type, error_if_nonfinite)
                          : NULL;
}

tch_status tch_clip_grad_value_(tch_scope *s, tch_tensors parameters, double clip_value)
{
    if (scope_enter(s) && nonnegative_check(s, clip_value, "clip_value")) {
        SCOPE_LOCAL(local, s);
        tch_tensors grads = gradients_of(local, parameters);
        for (size_t i = 0; i < grads.count; i++)
            tch_clamp_with_(local, grads.data[i], TCH_FLOAT(-clip_value), TCH_FLOAT(clip_value));
    }
    return scope_outcome(s);
}

tch_tensor *tch_parameters_to_vector(tch_scope *s, tch_tensors parameters)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_tensor **pieces = check_parameters(local, parameters)
                              ? scope_reserve(local, parameters.count, sizeof(void *))
                              : NULL;
    for (size_t i = 0; pieces != NULL && i < parameters.count; i++)
        pieces[i] = tch_flatten(local, parameters.data[i]);
    return scope_share(s, tch_cat(local, (tch_tensors){pieces, parameters.count}));
}

static void scatter_vector(tch_scope *s, tch_tensor *vector, tch_tensors parameters)
{
    SCOPE_LOCAL(local, s);
    local->context.grad = false;
    if (!check_parameters(local, parameters))
        return;
    int64_t total = 0;
    for (size_t i = 0; i < parameters.count; i++)
        total += tch_tensor_numel(local, parameters.data[i]);
    shape_require(local, vector, TCH_INTS(total), "vector");
    int64_t start = 0;
    for (size_t i = 0; i < parameters.count; i++) {
        tch_tensor *parameter = parameters.data[i];
        int64_t count = tch_tensor_numel(local, parameter);
        tch_copy_(local, parameter,
                  tch_reshape_as(local, tch_narrow(local, vector, 0, start, count), parameter));
        start += count;
    }
}

tch_status tch_vector_to_parameters(tch_scope *s, tch_tensor *vector, tch_tensors parameters)
{
    if (scope_enter(s))
        scatter_vector(s, vector, parameters);
    return scope_outcome(s);
}
