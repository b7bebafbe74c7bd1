/* A pointer as a tensor and a tensor as a pointer, over the same memory. */
#include "pointer/pointer.h"
#include "scope/text.h"
#include "tensor/tensor.h"

static void end_use(void *data, void *memory)
{
    (void)data;
    ((buffer *)memory)->tensors--;
    buffer_release(memory);
}

tch_tensor *tch_pointer_to_tensor(tch_scope *s, tch_pointer *p, tch_ints shape)
{
    if (!pointer_enter(s, p))
        return NULL;
    pointer_span span = pointer_span_of(p);
    tch_dtype dtype = p->element->dtype;
    int64_t length = (int64_t)span.count;
    if (shape.count == SIZE_MAX)
        shape = (tch_ints){&length, 1};
    size_t needed = 0;
    if (!scope_require(s, span.data != NULL, TCH_ERR_ARGUMENT, "the pointer is null") ||
        !scope_require(s, dtype != TCH_DTYPE_DEFAULT, TCH_ERR_TYPE,
                       "a tensor cannot hold elements of type %s", p->element->name) ||
        !tensor_bytes_for(s, shape, dtype, &needed) ||
        !scope_require(s, needed == span.bytes, TCH_ERR_RANGE,
                       "shape %s does not have the pointer's %zu elements", text_of_ints(s, shape),
                       span.count))
        return NULL;
    SCOPE_LOCAL(local, s);
    buffer_retain(p->memory)->tensors++;
    return scope_share(s, tch_tensor_borrow(local, span.data, span.bytes, dtype, shape,
                                            TCH_ABSENT(tch_ints), end_use, p->memory));
}

static void release_storage(void *data, void *storage)
{
    (void)data;
    bridge_tensor_release(storage);
}

tch_pointer *tch_pointer_from_tensor(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    if (!scope_enter(s) || !tensor_describe(s, t, "t", &info) ||
        !scope_require(s, !info.requires_grad, TCH_ERR_ARGUMENT,
                       "autograd would not see writes through a pointer: use tch_detach first") ||
        !bridge_tensor_share(&s->context, t->impl) ||
        !scope_require(s, info.data != NULL || info.numel == 0, TCH_ERR_ARGUMENT,
                       "the elements do not lie in order in the CPU's memory: use tch_contiguous "
                       "or tch_tensor_read"))
        return NULL;
    /* An empty view keeps the storage, since tch_set_ can point the tensor at other memory. */
    bridge_view empty = {TCH_UINT8, .shape = TCH_INTS(0), .strides = TCH_INTS(1)};
    bridge_tensor *storage = bridge_tensor_pin(&s->context, t->impl)
                                 ? bridge_storage_view(&s->context, t->impl, &empty)
                                 : NULL;
    if (storage == NULL)
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, tch_pointer_wrap(local, tch_element_of_dtype(info.dtype), info.data,
                                           (size_t)info.numel, release_storage, storage));
}

void *tch_tensor_data(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    bridge_storage_info memory;
    if (!scope_enter(s) || !tensor_describe(s, t, "t", &info) ||
        !scope_require(s, info.layout == TCH_LAYOUT_STRIDED, TCH_ERR_TYPE,
                       "only a strided tensor has an address: use tch_to_dense") ||
        !bridge_storage_describe(&s->context, t->impl, &memory) ||
        !scope_require(s, !memory.is_lazy, TCH_ERR_ARGUMENT,
                       "the elements have yet to be conjugated or negated: use tch_clone") ||
        !scope_require(s, memory.first != NULL || info.numel == 0, TCH_ERR_ARGUMENT,
                       "the tensor has no data") ||
        !bridge_tensor_pin(&s->context, t->impl))
        return NULL;
    return memory.first;
}
