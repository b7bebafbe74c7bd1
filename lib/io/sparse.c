#include "io/sparse.h"

#include <torchc/call.h>
#include <torchc/ops.h>
#include <torchc/tensor.h>
#include <torchc/value.h>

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
