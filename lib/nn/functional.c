/* Small functions that Python builds from operators. */
#include <torchc/functional.h>

#include <torchc/call.h>
#include <torchc/ops.h>
#include <torchc/value.h>

#include "nn/sizes.h"
#include "ops/kernels/kernels.h"
#include "variant/table.h"

/* Always the values, the inverse and the counts; those not asked for are empty. */
static tch_tensors find_unique(tch_scope *local, tch_tensor *input, bool sorted, bool inverse,
                               bool counts, tch_scalar dim)
{
    if (!tensor_check(local, input, "input") ||
        !scope_require(local, dim.kind == TCH_SCALAR_NONE || dim.kind == TCH_SCALAR_INT,
                       TCH_ERR_TYPE, "argument 'dim' must be an int or TCH_NONE"))
        return FAILED_LIST(tch_tensors);
    if (dim.kind == TCH_SCALAR_INT)
        return tch_unique_dim_with(local, input, dim.integer, sorted, inverse, counts);
    tch_values arguments =
        TCH_VALUES(tch_value_from_tensor(local, input), tch_value_from_bool(local, sorted),
                   tch_value_from_bool(local, inverse), tch_value_from_bool(local, counts));
    return tch_value_to_tensors(local, tch_call(local, "_unique2.default", arguments));
}

tch_tensor *tch_unique(tch_scope *s, tch_tensor *input)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, find_unique(local, input, true, false, false, TCH_NONE).data[0]);
}

tch_tensors tch_unique_with(tch_scope *s, tch_tensor *input, bool sorted, bool return_inverse,
                            bool return_counts, tch_scalar dim)
{
    if (!scope_enter(s))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    tch_tensors all = find_unique(local, input, sorted, return_inverse, return_counts, dim);
    tch_tensor *wanted[] = {all.data[0], all.data[return_inverse ? 1 : 2], all.data[2]};
    size_t count = 1U + return_inverse + return_counts;
    void *shared = scope_share_all(s, wanted, count);
    return LIST_OR_FAILED(tch_tensors, shared, count);
}

tch_tensor *tch_cross_entropy_with(tch_scope *s, tch_tensor *input, tch_tensor *target,
                                   tch_tensor *weight, int64_t ignore_index, tch_tag reduction,
                                   double label_smoothing)
{
    if (!scope_enter(s) || !tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, tch_cross_entropy_loss_with(local, input, target, weight, reduction,
                                                      ignore_index, label_smoothing));
}

tch_tensor *tch_cross_entropy(tch_scope *s, tch_tensor *input, tch_tensor *target)
{
    if (!scope_enter(s) || !tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_tensor *loss = kernel_cross_entropy(local, input, target, -1, false);
    return scope_share(s, loss != NULL ? loss : tch_cross_entropy_loss(local, input, target));
}

tch_tensor *tch_functional_kl_div(tch_scope *s, tch_tensor *input, tch_tensor *target,
                                  tch_tag reduction, bool log_target)
{
    if (!scope_enter(s) || !tensor_check(s, input, "input") ||
        variant_check_tag(s, TCH_VARIANT_KL_DIV_LOSS_REDUCTION, reduction, "reduction") < 0)
        return NULL;
    SCOPE_LOCAL(local, s);
    bool per_example = reduction == TCH_TAG_BATCH_MEAN;
    tch_tensor *loss =
        tch_kl_div_with(local, input, target, per_example ? TCH_TAG_SUM : reduction, log_target);
    if (per_example && tch_tensor_dim(local, input) > 0)
        loss = tch_div_scalar(local, loss, TCH_INT(tch_tensor_size(local, input, 0)));
    return scope_share(s, loss);
}

static tch_tensor *normalize(tch_scope *s, tch_tensor *input, double p, int64_t dim, double eps)
{
    if (!tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_tensor *length = tch_linalg_vector_norm_with(local, input, TCH_FLOAT(p), TCH_INTS(dim),
                                                     true, TCH_DTYPE_DEFAULT);
    return scope_share(s, tch_div(local, input, tch_clamp_min(local, length, TCH_FLOAT(eps))));
}

tch_tensor *tch_normalize(tch_scope *s, tch_tensor *input)
{
    return scope_enter(s) ? normalize(s, input, 2, 1, 1e-12) : NULL;
}

tch_tensor *tch_normalize_with(tch_scope *s, tch_tensor *input, double p, int64_t dim, double eps)
{
    return scope_enter(s) ? normalize(s, input, p, dim, eps) : NULL;
}

tch_tensor *tch_softmin(tch_scope *s, tch_tensor *input, int64_t dim)
{
    if (!scope_enter(s) || !tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, tch_softmax(local, tch_neg(local, input), dim));
}

tch_tensor *tch_softsign(tch_scope *s, tch_tensor *input)
{
    if (!scope_enter(s) || !tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_tensor *divisor = tch_add_scalar(local, tch_abs(local, input), TCH_INT(1));
    return scope_share(s, tch_div(local, input, divisor));
}

tch_tensor *tch_tanhshrink(tch_scope *s, tch_tensor *input)
{
    if (!scope_enter(s) || !tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, tch_sub(local, input, tch_tanh(local, input)));
}

tch_tensor *tch_gumbel_softmax(tch_scope *s, tch_tensor *logits, double tau, bool hard, int64_t dim)
{
    if (!scope_enter(s) || !tensor_check(s, logits, "logits") || !positive_check(s, tau, "tau"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_ints shape = tch_tensor_shape(local, logits);
    tch_tensor *noise =
        tch_log(local, tch_exponential_(local, tch_new_empty(local, logits, shape)));
    tch_tensor *soft = tch_softmax(
        local, tch_div_scalar(local, tch_sub(local, logits, noise), TCH_FLOAT(tau)), dim);
    if (!hard)
        return scope_share(s, soft);
    tch_tensor *one_hot =
        tch_scatter_scalar_(local, tch_new_zeros(local, logits, shape), dim,
                            tch_argmax_with(local, soft, TCH_INT(dim), true), TCH_INT(1));
    return scope_share(s, tch_add(local, tch_sub(local, one_hot, tch_detach(local, soft)), soft));
}
