/* Parts of tensors, for loops and for printing. */
#include "lite/storage.h"

static tch_tensor *view_of(tch_scope *s, bridge_tensor *whole, int64_t offset, tch_ints shape,
                           tch_ints strides)
{
    bridge_view view = {whole->dtype, whole->offset + offset, shape, .strides = strides};
    return tensor_adopt(s, bridge_storage_view(&s->context, whole, &view));
}

static tch_ints without_first(tch_ints ints)
{
    return (tch_ints){ints.data + 1, ints.count - 1};
}

bool backend_is_nonzero(tch_scope *s, tch_tensor *t)
{
    return tch_tensor_item(s, t) != 0 && scope_ok(s);
}

tch_tensor *backend_row(tch_scope *s, tch_tensor *t, int64_t index)
{
    tch_ints shape = without_first(lite_shape(t->impl)), strides = lite_strides(t->impl);
    if (index >= 0)
        return view_of(s, t->impl, index * strides.data[0], shape, without_first(strides));
    void *data = NULL;
    tch_tensor *zeros = tensor_allocate(s, shape, t->impl->dtype, &data);
    if (zeros != NULL && data != NULL)
        memset(data, 0, zeros->impl->storage->bytes);
    return zeros;
}

tch_tensor *backend_stack(tch_scope *s, tch_tensors rows, int64_t length)
{
    const bridge_tensor *first = rows.data[0]->impl;
    int64_t shape[LITE_MAX_RANK + 1] = {length};
    memcpy(shape + 1, first->sizes, first->rank * sizeof *shape);
    tch_tensor *stack =
        tensor_allocate(s, (tch_ints){shape, first->rank + 1}, first->dtype, &(void *){NULL});
    for (int64_t i = 0; i < length && scope_ok(s); i++) {
        SCOPE_LOCAL(local, s);
        backend_copy(local, backend_row(local, stack, i), rows.data[i]);
    }
    return scope_ok(s) ? stack : NULL;
}

/* Each long dimension becomes two, of its two ends and of the items at each. */
tch_tensor *backend_corners(tch_scope *s, tch_tensor *t, int64_t edge)
{
    int64_t shape[2 * LITE_MAX_RANK], strides[2 * LITE_MAX_RANK];
    size_t rank = 0;
    for (size_t d = 0; d < t->impl->rank; d++) {
        int64_t size = lite_shape(t->impl).data[d], stride = lite_strides(t->impl).data[d];
        if (size > 2 * edge) {
            shape[rank] = 2;
            strides[rank++] = (size - edge) * stride;
        }
        shape[rank] = size > 2 * edge ? edge : size;
        strides[rank++] = stride;
    }
    return view_of(s, t->impl, 0, (tch_ints){shape, rank}, (tch_ints){strides, rank});
}
