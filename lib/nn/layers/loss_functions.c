/* The losses that Python builds from several operators. */
#include <torchc/functional_layers.h>

#include "nn/layers/layer.h"

static tch_tensor *reduce(tch_scope *local, tch_tensor *losses, tch_tag reduction)
{
    if (!scope_ok(local) ||
        variant_check_tag(local, TCH_VARIANT_LOSS_REDUCTION, reduction, "reduction") < 0)
        return NULL;
    if (reduction == TCH_TAG_NONE)
        return losses;
    return reduction == TCH_TAG_MEAN ? tch_mean(local, losses) : tch_sum(local, losses);
}

tch_tensor *tch_gaussian_nll_loss(tch_scope *s, tch_tensor *input, tch_tensor *target,
                                  tch_tensor *var, bool full, double eps, tch_tag reduction)
{
    if (!scope_enter(s) || !tensor_check(s, input, "input") || !tensor_check(s, target, "target") ||
        !tensor_check(s, var, "var") || !nonnegative_check(s, eps, "eps"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_ints shape = tch_tensor_shape(local, input);
    tch_ints var_shape = tch_tensor_shape(local, var);
    if (shape.count > 0 && ints_equal(var_shape, (tch_ints){shape.data, shape.count - 1}))
        var = tch_unsqueeze(local, var, -1);
    shape_checked(local, var, shape.count, shape.count, "var");
    var = tch_expand(local, var, shape);
    if (tch_is_nonzero(local, tch_any(local, tch_lt_scalar(local, var, TCH_INT(0)))))
        scope_fail(local, TCH_ERR_RANGE, "'var' has an element below 0");

    /* The gradient passes through the clamp as if it were not there. */
    var = tch_clone(local, var);
    tch_clamp_min_(local, tch_detach(local, var), TCH_FLOAT(eps));
    tch_tensor *squares = tch_square(local, tch_sub(local, input, target));
    tch_tensor *twice = tch_add(local, tch_log(local, var), tch_div(local, squares, var));
    if (full)
        twice = tch_add_scalar(local, twice, TCH_FLOAT(log(2 * M_PI)));
    return scope_share(s, reduce(local, tch_mul_scalar(local, twice, TCH_FLOAT(0.5)), reduction));
}

tch_tensor *tch_multilabel_soft_margin_loss(tch_scope *s, tch_tensor *input, tch_tensor *target,
                                            tch_tensor *weight, tch_tag reduction)
{
    if (!scope_enter(s) || !tensor_check(s, input, "input") || !tensor_check(s, target, "target") ||
        !scope_check_handle(s, weight, HANDLE_TENSOR, "weight"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_ints shape = tch_tensor_shape(local, input);
    tch_tensor *present = tch_mul(local, target, tch_log_sigmoid(local, input));
    /* A target may broadcast to the input. The other way round, Python miscounts the classes. */
    if (!ints_equal(tch_tensor_shape(local, present), shape))
        shape_require(local, target, shape, "target");
    tch_tensor *absent = tch_mul(local, tch_rsub_scalar(local, target, TCH_INT(1)),
                                 tch_log_sigmoid(local, tch_neg(local, input)));
    tch_tensor *losses = tch_neg(local, tch_add(local, present, absent));
    if (is_given(weight))
        losses = tch_mul(local, losses, weight);
    return scope_share(s, reduce(local, tch_mean_dim(local, losses, TCH_INTS(-1)), reduction));
}

static tch_tensor *measure(tch_scope *local, tch_module *distance, tch_tensor *a, tch_tensor *b)
{
    return distance != NULL ? module_combine(local, distance, TCH_TENSORS(a, b))
                            : tch_pairwise_distance(local, a, b);
}

tch_tensor *tch_triplet_margin_with_distance_loss(tch_scope *s, tch_tensor *anchor,
                                                  tch_tensor *positive, tch_tensor *negative,
                                                  tch_module *distance, double margin, bool swap,
                                                  tch_tag reduction)
{
    if (!scope_enter(s) || !positive_check(s, margin, "margin") ||
        (distance != NULL && !scope_check_handle(s, distance, HANDLE_MODULE, "distance")))
        return NULL;
    SCOPE_LOCAL(local, s);
    size_t dims = shape_checked(local, anchor, 0, SIZE_MAX, "anchor").count;
    shape_checked(local, positive, dims, dims, "positive");
    shape_checked(local, negative, dims, dims, "negative");
    tch_tensor *near = measure(local, distance, anchor, positive);
    tch_tensor *far = measure(local, distance, anchor, negative);
    if (swap)
        far = tch_minimum(local, far, measure(local, distance, positive, negative));
    tch_tensor *excess = tch_sub(local, tch_add_scalar(local, near, TCH_FLOAT(margin)), far);
    return scope_share(s, reduce(local, tch_clamp_min(local, excess, TCH_INT(0)), reduction));
}
