#include "plan/operators.h"

#include "base/base.h"

size_t param_position(const bridge_op *op, const char *name)
{
    for (size_t i = 0; i < op->param_count; i++) {
        if (strcmp(op->params[i].name, name) == 0)
            return i;
    }
    return SIZE_MAX;
}

bool operator_reads_elements(const char *name, size_t argument)
{
    return !is_among_words(
        argument > 0 ? "view_as reshape_as expand_as type_as to is_same_size result_type "
                       "_has_compatible_shallow_copy_type"
                     : "empty_like zeros_like ones_like full_like rand_like randn_like new_empty "
                       "new_empty_strided new_zeros new_ones new_full size stride numel "
                       "is_contiguous sym_size sym_stride sym_numel sym_is_contiguous dim "
                       "result_type is_floating_point is_complex is_signed is_same_size is_conj "
                       "is_neg _has_compatible_shallow_copy_type _assert_tensor_metadata",
        name, strlen(name));
}
