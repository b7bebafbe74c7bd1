#include "plan/operators.h"

#include <fnmatch.h>

#include "base/base.h"

size_t param_position(const bridge_op *op, const char *name)
{
    for (size_t i = 0; i < op->param_count; i++) {
        if (strcmp(op->params[i].name, name) == 0)
            return i;
    }
    return SIZE_MAX;
}

static bool is_named(const bridge_call *call, const char *pattern)
{
    return fnmatch(pattern, call->name + strlen("aten::"), FNM_EXTMATCH) == 0;
}

bool call_reads_elements(const bridge_call *call, size_t argument)
{
    if (argument > 0)
        return !is_named(call, "@(view_as|reshape_as|expand_as|type_as|to|is_same_size|result_type|"
                               "_has_compatible_shallow_copy_type)");
    return !is_named(call, "@(@(empty|zeros|ones|full|rand|randn)_like|"
                           "new_@(empty|empty_strided|zeros|ones|full)|"
                           "?(sym_)@(size|stride|numel|is_contiguous)|dim|result_type|"
                           "is_@(floating_point|complex|signed|same_size|conj|neg)|"
                           "_has_compatible_shallow_copy_type)");
}
