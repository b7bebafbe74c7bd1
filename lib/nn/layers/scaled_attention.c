#include "nn/layers/scaled_attention.h"

#include <torchc/nn_attention.h>

#include "bridge/autograd.h"

static bool has_tangent(tch_scope *local, attention a)
{
    const tch_tensor *const all[] = {a.query, a.key, a.value, a.mask};
    for (size_t i = 0; i < COUNT_OF(all) && scope_ok(local); i++) {
        if (bridge_has_tangent(&local->context, all[i]->impl))
            return true;
    }
    return false;
}

/* libtorch's fused attention has no forward-mode derivative. */
tch_tensor *attention_apply(tch_scope *local, attention a)
{
    if (has_operator(local, "scaled_dot_product_attention") && !has_tangent(local, a))
        return tch_scaled_dot_product_attention_with(local, a.query, a.key, a.value, a.mask,
                                                     a.dropout, a.is_causal, a.scale, false);
    return attention_output(local, a);
}

tch_tensor *tch_functional_scaled_dot_product_attention(tch_scope *s, tch_tensor *query,
                                                        tch_tensor *key, tch_tensor *value,
                                                        tch_tensor *attn_mask, double dropout_p,
                                                        bool is_causal, tch_scalar scale)
{
    if (!scope_enter(s) || !scope_check_handle(s, attn_mask, HANDLE_TENSOR, "attn_mask") ||
        !chance_check(s, dropout_p, "dropout_p") || !optional_real_check(s, scale, "scale") ||
        !scope_require(s, !is_causal || !is_given(attn_mask), TCH_ERR_ARGUMENT,
                       "'attn_mask' and 'is_causal' exclude each other"))
        return NULL;
    SCOPE_LOCAL(local, s);
    shape_checked(local, query, 2, SIZE_MAX, "query");
    shape_checked(local, key, 2, SIZE_MAX, "key");
    shape_checked(local, value, 2, SIZE_MAX, "value");
    if (is_given(attn_mask)) {
        if (tch_tensor_dtype(local, attn_mask) == TCH_BOOL)
            attn_mask = tch_logical_not(local, attn_mask);
        attn_mask = attention_additive_mask(local, attn_mask, query, "attn_mask");
    }
    attention a = {query, key, value, attn_mask, dropout_p, is_causal, scale};
    return scope_share(s, attention_apply(local, a));
}

tch_tensor *tch_generate_square_subsequent_mask(tch_scope *s, int64_t size, tch_dtype dtype)
{
    if (!scope_enter(s) || !size_check(s, size, 0, "size") || !weight_dtype_check(s, dtype))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_tensor *like =
        tch_zeros_with(local, TCH_INTS(0), dtype, TCH_LAYOUT_DEFAULT, NULL, TCH_NONE);
    return scope_share(s, attention_causal_mask(local, like, size, size));
}
