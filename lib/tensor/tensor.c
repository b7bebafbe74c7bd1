/* Tensor handles, and what a tensor says of itself. */
#include "tensor/tensor.h"

static void finalize(void *object)
{
    bridge_tensor_release(((tch_tensor *)object)->impl);
}

static bool equals(const void *a, const void *b)
{
    return ((const tch_tensor *)a)->impl == ((const tch_tensor *)b)->impl;
}

static uint64_t hash(const void *object)
{
    return hash_address(((const tch_tensor *)object)->impl);
}

static const char *describe_handle(tch_scope *s, const void *object)
{
    return object == tch_tensor_none() ? "None" : tch_tensor_str(s, (tch_tensor *)object);
}

static const handle_class tensor_class = {.kind = HANDLE_TENSOR,
                                          .finalize = finalize,
                                          .equals = equals,
                                          .hash = hash,
                                          .describe = describe_handle};

tch_tensor *tch_tensor_none(void)
{
    static tch_tensor none = {.header = HANDLE_STATIC(HANDLE_TENSOR, &tensor_class)};
    return &none;
}

tch_tensor *tensor_wrap(tch_scope *s, bridge_tensor *impl)
{
    if (impl == NULL)
        return tch_tensor_none();
    tch_tensor *t = handle_new_unzeroed(&tensor_class, sizeof *t);
    if (scope_check_memory(s, t))
        t->impl = impl;
    else
        bridge_tensor_release(impl);
    return t;
}

tch_tensors tensor_adopt_all(tch_scope *s, bridge_tensor **impls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tch_tensor *t = tensor_wrap(s, impls[i]);
        memcpy(&impls[i], &t, sizeof(void *));
    }
    return scope_adopt_all(s, impls, count) ? (tch_tensors){(void *)impls, count}
                                            : FAILED_LIST(tch_tensors);
}

bridge_tensor **tensor_unwrap_all(tch_scope *s, tch_tensors list, bool may_be_none,
                                  const char *name, bridge_tensor **room)
{
    if (!scope_check_handles(s, list, HANDLE_TENSOR, name))
        return NULL;
    bridge_tensor **impls = room != NULL ? room : scope_reserve(s, list.count, sizeof(void *));
    for (size_t i = 0; impls != NULL && i < list.count; i++) {
        impls[i] = list.data[i]->impl;
        if (!scope_require(s, may_be_none || impls[i] != NULL, TCH_ERR_ARGUMENT,
                           "argument '%s[%zu]' needs a tensor, not tch_tensor_none()", name, i))
            return NULL;
    }
    return impls;
}

size_t tensor_remove_repeats(tch_scope *s, tch_tensor **tensors, size_t count)
{
    hold_set seen = {0}; /* of impls, which it does not own */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        hold *repeats = hold_set_insert(&seen, tensors[i]->impl);
        if (scope_check_memory(s, repeats) && repeats->count++ == 0)
            tensors[kept++] = tensors[i];
    }
    free(seen.slots);
    return kept;
}

#define enter_and_describe(s, t, info) (scope_enter(s) && tensor_describe(s, t, "t", info))

int64_t tch_tensor_dim(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    return enter_and_describe(s, t, &info) ? (int64_t)info.shape.count : 0;
}

int64_t tch_tensor_numel(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    return enter_and_describe(s, t, &info) ? info.numel : 0;
}

int64_t tch_tensor_size(tch_scope *s, tch_tensor *t, int64_t dim)
{
    bridge_tensor_info info;
    if (!enter_and_describe(s, t, &info))
        return 0;
    int64_t rank = (int64_t)info.shape.count;
    if (!scope_require(s, dim >= -rank && dim < rank, TCH_ERR_RANGE,
                       "there is no dimension %" PRId64 " in a tensor with %" PRId64, dim, rank))
        return 0;
    return info.shape.data[dim < 0 ? dim + rank : dim];
}

static tch_ints copy_ints(tch_scope *s, tch_ints ints)
{
    const int64_t *copy = scope_copy(s, ints.data, ints.count, sizeof *copy);
    return LIST_OR_FAILED(tch_ints, copy, ints.count);
}

tch_ints tch_tensor_shape(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    return enter_and_describe(s, t, &info) ? copy_ints(s, info.shape) : FAILED_LIST(tch_ints);
}

tch_ints tch_tensor_strides(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    if (!enter_and_describe(s, t, &info) ||
        !scope_require(s, info.layout == TCH_LAYOUT_STRIDED, TCH_ERR_TYPE,
                       "only a tensor with the strided layout has strides"))
        return FAILED_LIST(tch_ints);
    return copy_ints(s, info.strides);
}

tch_dtype tch_tensor_dtype(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    return enter_and_describe(s, t, &info) ? info.dtype : TCH_DTYPE_DEFAULT;
}

tch_layout tch_tensor_layout(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    return enter_and_describe(s, t, &info) ? info.layout : TCH_LAYOUT_DEFAULT;
}

const char *tch_tensor_device(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    return enter_and_describe(s, t, &info) ? bridge_device_name(&s->context, info.device) : NULL;
}

tch_tensor *tch_tensor_to_dtype(tch_scope *s, tch_tensor *t, tch_dtype dtype)
{
    if (!scope_enter(s) || !tensor_check(s, t, "t") || !dtype_check(s, dtype, "dtype"))
        return NULL;
    return tensor_adopt(s, bridge_tensor_to(&s->context, t->impl, dtype, NULL));
}
