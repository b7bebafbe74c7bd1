#include "ops/composite.h"

#include <float.h>
#include <math.h>

#include <torchc/ops.h>

#include "ops/kernels/kernels.h"
#include "ops/kernels/table.h"

tch_tensor *attention_additive_mask(tch_scope *local, tch_tensor *mask, tch_tensor *like,
                                    const char *name)
{
    tch_dtype dtype = tch_tensor_dtype(local, mask);
    if (dtype == TCH_BOOL)
        return tch_masked_fill_scalar_(local,
                                       tch_new_zeros(local, like, tch_tensor_shape(local, mask)),
                                       mask, TCH_FLOAT(-INFINITY));
    scope_require(local, dtype_family_of(dtype) == DTYPE_REAL, TCH_ERR_TYPE,
                  "'%s' must be boolean or floating-point, not %s", name, tch_dtype_name(dtype));
    return tch_tensor_to_dtype(local, mask, tch_tensor_dtype(local, like));
}

tch_tensor *attention_causal_mask(tch_scope *local, tch_tensor *like, int64_t queries, int64_t keys)
{
    return tch_triu_with_(
        local, tch_new_full(local, like, TCH_INTS(queries, keys), TCH_FLOAT(-INFINITY)), 1);
}

tch_tensor *attention_weights(tch_scope *local, attention a)
{
    double scale = a.scale.kind != TCH_SCALAR_NONE
                       ? scalar_real(a.scale)
                       : 1 / sqrt((double)tch_tensor_size(local, a.query, -1));
    tch_tensor *scores = tch_matmul(local, tch_mul_scalar(local, a.query, TCH_FLOAT(scale)),
                                    tch_transpose(local, a.key, -2, -1));
    if (a.is_causal)
        a.mask = attention_causal_mask(local, scores, tch_tensor_size(local, scores, -2),
                                       tch_tensor_size(local, scores, -1));
    if (is_given(a.mask))
        scores = tch_add(local, scores, a.mask);
    tch_tensor *weights = tch_softmax(local, scores, -1);
    return a.dropout > 0 ? tch_dropout(local, weights, a.dropout, true) : weights;
}

tch_tensor *attention_output(tch_scope *local, attention a)
{
    tch_tensor *fused =
        scope_ok(local) && op_kernel_is_wanted(local, TCH_TENSORS(a.query, a.key, a.value))
            ? kernel_attention(local, a)
            : NULL;
    return fused != NULL ? tch_contiguous(local, fused)
                         : tch_matmul(local, attention_weights(local, a), a.value);
}

tch_tensor *attention_join_heads(tch_scope *local, tch_tensor *heads, bool batch_first)
{
    tch_ints order = batch_first ? TCH_INTS(0, 2, 1, 3) : TCH_INTS(2, 0, 1, 3);
    return tch_contiguous(local, tch_flatten_with(local, tch_permute(local, heads, order), 2, 3));
}

tch_tensor *rms_norm_in_steps(tch_scope *local, tch_tensor *input, size_t dims, tch_tensor *weight,
                              tch_scalar eps)
{
    tch_dtype dtype = tch_tensor_dtype(local, input);
    int64_t *last = scope_reserve(local, dims, sizeof *last);
    if (last == NULL || !scope_require(local, dtype_family_of(dtype) == DTYPE_REAL, TCH_ERR_TYPE,
                                       "'input' must hold floating-point numbers"))
        return NULL;
    for (size_t i = 0; i < dims; i++)
        last[i] = -1 - (int64_t)i;
    /* Narrow types are widened for the sum, as the operator does. */
    bool is_double = dtype == TCH_FLOAT64;
    tch_tensor *wide = is_double ? input : tch_tensor_to_dtype(local, input, TCH_FLOAT32);
    if (eps.kind == TCH_SCALAR_NONE)
        eps = TCH_FLOAT(is_double ? DBL_EPSILON : FLT_EPSILON);
    tch_tensor *mean_square = tch_mean_dim_with(local, tch_square(local, wide),
                                                (tch_ints){last, dims}, true, TCH_DTYPE_DEFAULT);
    tch_tensor *output =
        tch_mul(local, wide, tch_rsqrt(local, tch_add_scalar(local, mean_square, eps)));
    return tch_type_as(local, is_given(weight) ? tch_mul(local, output, weight) : output, input);
}
