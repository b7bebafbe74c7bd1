#include "pointer/dtype.h"

#include "base/dtypes.h"
#include "scope/scope.h"

typedef struct {
    const char *name;
    size_t size;
    dtype_family family;
} dtype_row;

#define ROW(ours, python_name, their_name, size, family) [ours] = {python_name, size, family},
static const dtype_row rows[] = {[TCH_DTYPE_DEFAULT] = {"unknown", 0, DTYPE_UNKNOWN}, DTYPES(ROW)};
#undef ROW

static const dtype_row *row_of(tch_dtype dtype)
{
    return &rows[(size_t)dtype < COUNT_OF(rows) ? dtype : TCH_DTYPE_DEFAULT];
}

dtype_family dtype_family_of(tch_dtype dtype)
{
    return row_of(dtype)->family;
}

size_t dtype_part_size(tch_dtype dtype)
{
    return row_of(dtype)->size / (dtype_family_of(dtype) == DTYPE_COMPLEX ? 2 : 1);
}

bool dtype_check(tch_scope *s, tch_dtype dtype, const char *name)
{
    return scope_require(s, dtype_family_of(dtype) != DTYPE_UNKNOWN, TCH_ERR_ARGUMENT,
                         "argument '%s' must be an element type such as TCH_FLOAT32, not %d", name,
                         dtype);
}

const char *tch_dtype_name(tch_dtype dtype)
{
    return row_of(dtype)->name;
}

size_t tch_dtype_size(tch_dtype dtype)
{
    return row_of(dtype)->size;
}

bool tch_dtype_is_supported(tch_dtype dtype)
{
    return dtype_family_of(dtype) != DTYPE_UNKNOWN && bridge_has_dtype(dtype);
}

tch_dtype tch_dtype_parse(tch_scope *s, const char *name)
{
    if (!scope_enter(s) || !scope_check_pointer(s, name, "name"))
        return TCH_DTYPE_DEFAULT;
    static const char prefix[] = "torch.";
    const char *bare = strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
    for (size_t dtype = 1; dtype < COUNT_OF(rows); dtype++) {
        if (strcmp(bare, rows[dtype].name) == 0)
            return (tch_dtype)dtype;
    }
    scope_fail(s, TCH_ERR_ARGUMENT, "\"%s\" is not a dtype such as \"float32\" or \"int64\"", name);
    return TCH_DTYPE_DEFAULT;
}
