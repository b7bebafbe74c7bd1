#include "torchfile/sparse.h"

#include <torchc/call.h>
#include <torchc/ops.h>
#include <torchc/tensor.h>
#include <torchc/value.h>

#include "backend/files.h"
#include "scope/scope.h"

static tch_tensor *call_on(tch_scope *s, const char *operator_name, tch_tensor *t)
{
    return tch_value_to_tensor(s,
                               tch_call(s, operator_name, TCH_VALUES(tch_value_from_tensor(s, t))));
}

tch_tensor *sparse_coo_indices(tch_scope *s, tch_tensor *t)
{
    return call_on(s, "aten::_indices", t);
}

tch_tensor *sparse_coo_values(tch_scope *s, tch_tensor *t)
{
    return call_on(s, "aten::_values", t);
}

tch_tensor *sparse_coo_checked(tch_scope *s, tch_tensor *indices, tch_tensor *values,
                               tch_ints shape, bool is_coalesced)
{
    tch_call(s, "aten::_validate_sparse_coo_tensor_args",
             TCH_VALUES(tch_value_from_tensor(s, indices), tch_value_from_tensor(s, values),
                        tch_value_from_ints(s, shape)));
    tch_tensor *made =
        tch_sparse_coo_tensor_size_with(s, indices, values, shape, tch_tensor_dtype(s, values),
                                        TCH_LAYOUT_SPARSE_COO, NULL, TCH_NONE, TCH_NONE);
    return is_coalesced ? tch_coalesce(s, made) : made;
}

/* Unchecked indices would let any later operator write outside its memory. They are copied first,
 * since the file may have laid another tensor over them. */
tch_tensor *backend_sparse_tensor(tch_scope *s, const char *label, const sparse_parts *stored)
{
    bool is_coo = stored->layout == TCH_LAYOUT_SPARSE_COO;
    tch_tensor *parts[COUNT_OF(stored->parts)] = {0};
    for (size_t i = 0; i < (is_coo ? 2 : 3); i++)
        parts[i] = tch_clone_with(s, stored->parts[i], TCH_FORMAT_CONTIGUOUS);
    if (is_coo)
        return sparse_coo_checked(s, parts[0], parts[1], stored->shape, stored->is_coalesced);
    /* libtorch's check follows these before it has seen them all. */
    if (tch_tensor_numel(s, parts[0]) > 0)
        (void)scope_require(
            s,
            tch_tensor_item_int(s, tch_max(s, parts[0])) <= tch_tensor_size(s, parts[1], -1) &&
                tch_tensor_item_int(s, tch_min(s, parts[0])) >= 0,
            TCH_ERR_FORMAT, "%s is damaged: a sparse tensor has indices that are out of range",
            label);
    tch_call(s, "aten::_validate_sparse_compressed_tensor_args",
             TCH_VALUES(tch_value_from_tensor(s, parts[0]), tch_value_from_tensor(s, parts[1]),
                        tch_value_from_tensor(s, parts[2]), tch_value_from_ints(s, stored->shape),
                        tch_value_from_int(s, stored->layout)));
    return tch_sparse_compressed_tensor_size_with(s, parts[0], parts[1], parts[2], stored->shape,
                                                  stored->dtype, stored->layout, NULL, TCH_NONE);
}
