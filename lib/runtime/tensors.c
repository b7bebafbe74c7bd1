/* What the engine leaves to libtorch, which takes any layout and device, and records gradients. */
#include <torchc/ops.h>
#include <torchc/subscript.h>

#include "bridge/autograd.h"
#include "tensor/tensor.h"

tch_tensor *backend_clone(tch_scope *s, tch_tensor *t)
{
    return tch_clone_with(s, t, TCH_FORMAT_CONTIGUOUS);
}

void backend_copy(tch_scope *s, tch_tensor *to, tch_tensor *from)
{
    tch_copy_(s, to, from);
}

/* One index for each dimension, shaped to broadcast, picks the corners without touching the rest.
 */
tch_tensor *backend_corners(tch_scope *s, tch_tensor *t, int64_t edge)
{
    tch_ints shape = tch_tensor_shape(s, t);
    tch_subscript *index = scope_reserve(s, shape.count, sizeof *index);
    int64_t *index_shape = scope_reserve(s, shape.count, sizeof *index_shape);
    int64_t *positions = scope_reserve(s, 2 * (size_t)edge, sizeof *positions);
    for (size_t dim = 0; dim < shape.count && scope_ok(s); dim++) {
        int64_t count = min_int(shape.data[dim], 2 * edge);
        for (int64_t i = 0; i < count; i++)
            positions[i] = i < edge ? i : i - count;
        for (size_t other = 0; other < shape.count; other++)
            index_shape[other] = other == dim ? count : 1;
        index[dim] =
            TCH_PICK(tch_tensor_from_data(s, positions, (size_t)count * sizeof(int64_t), TCH_INT64,
                                          (tch_ints){index_shape, shape.count}));
    }
    return tch_tensor_index(s, t, (tch_subscripts){index, shape.count});
}

const char *backend_gradient_step(tch_scope *s, tch_tensor *t)
{
    return bridge_grad_fn_name(&s->context, t->impl);
}

bool backend_is_nonzero(tch_scope *s, tch_tensor *t)
{
    return tch_is_nonzero(s, t);
}

tch_tensor *backend_row(tch_scope *s, tch_tensor *t, int64_t index)
{
    if (index >= 0)
        return tch_select(s, t, 0, index);
    tch_ints shape = tch_tensor_shape(s, t);
    return scope_ok(s) ? tch_new_zeros(s, t, (tch_ints){shape.data + 1, shape.count - 1}) : NULL;
}

tch_tensor *backend_stack(tch_scope *s, tch_tensors rows, int64_t length)
{
    return tch_narrow(s, tch_stack(s, rows), 0, 0, length);
}
