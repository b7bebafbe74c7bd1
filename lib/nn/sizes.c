#include "nn/sizes.h"

/* Far above any real size, and low enough that products of two cannot overflow. */
#define LARGEST_SIZE INT32_MAX

bool sizes_check(tch_scope *s, const int64_t *sizes, size_t dims, int64_t least, const char *name)
{
    for (size_t i = 0; i < dims; i++) {
        if (!scope_require(s, sizes[i] >= least && sizes[i] <= LARGEST_SIZE, TCH_ERR_RANGE,
                           "'%s' must be from %" PRId64 " to %d, not %" PRId64, name, least,
                           LARGEST_SIZE, sizes[i]))
            return false;
    }
    return true;
}

bool sizes_expand(tch_scope *s, tch_ints given, size_t dims, int64_t least, const char *name,
                  int64_t *sizes)
{
    if (!scope_check_list(s, given, name) ||
        !scope_require(s, given.count == 1 || given.count == dims, TCH_ERR_RANGE,
                       "'%s' needs one integer for all dimensions or %zu, not %zu", name, dims,
                       given.count))
        return false;
    for (size_t i = 0; i < dims; i++)
        sizes[i] = given.data[given.count == 1 ? 0 : i];
    return sizes_check(s, sizes, dims, least, name);
}
