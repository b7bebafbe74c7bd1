#include "nn/sizes.h"

#include "scope/text.h"

/* Far above any real size, and low enough that products of two cannot overflow. */
#define LARGEST_SIZE INT32_MAX
#define MOST_LAYERS 10000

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

bool layer_count_check(tch_scope *s, int64_t count, int64_t least, const char *name)
{
    return scope_require(s, count >= least && count <= MOST_LAYERS, TCH_ERR_RANGE,
                         "'%s' must be from %" PRId64 " to %d, not %" PRId64, name, least,
                         MOST_LAYERS, count);
}

bool channels_check(tch_scope *s, int64_t in, int64_t out, int64_t groups)
{
    return size_check(s, in, 0, "in") && size_check(s, out, 0, "out") &&
           size_check(s, groups, 1, "groups") &&
           scope_require(s, in % groups == 0 && out % groups == 0, TCH_ERR_ARGUMENT,
                         "'groups' (%" PRId64 ") must divide both 'in' and 'out'", groups);
}

bool factors_expand(tch_scope *s, tch_floats given, size_t dims, const char *name, double *factors)
{
    if (!scope_check_list(s, given, name) ||
        !scope_require(s, given.count == 1 || given.count == dims, TCH_ERR_RANGE,
                       "'%s' needs one number for all dimensions or %zu, not %zu", name, dims,
                       given.count))
        return false;
    for (size_t i = 0; i < dims; i++) {
        factors[i] = given.data[given.count == 1 ? 0 : i];
        if (!positive_check(s, factors[i], name))
            return false;
    }
    return true;
}

bool sizes_of_output(tch_scope *s, tch_ints given, size_t dims, int64_t *sizes)
{
    return scope_ok(s) && scope_check_list(s, given, "output_size") &&
           scope_require(s, given.count >= dims && given.count <= dims + 2, TCH_ERR_RANGE,
                         "'output_size' needs from %zu to %zu integers, not %zu", dims, dims + 2,
                         given.count) &&
           sizes_expand(s, (tch_ints){given.data + given.count - dims, dims}, dims, 0,
                        "output_size", sizes);
}

tch_ints ints_of_vector(tch_scope *local, tch_tensor *t, const char *name)
{
    if (t == tch_tensor_none())
        return TCH_ABSENT(tch_ints);
    size_t count = (size_t)shape_checked(local, t, 1, 1, name).data[0];
    int64_t *items =
        scope_ok(local) &&
                scope_require(local, dtype_family_of(tch_tensor_dtype(local, t)) == DTYPE_INTEGER,
                              TCH_ERR_TYPE, "'%s' must hold integers", name)
            ? scope_reserve(local, count, sizeof *items)
            : NULL;
    return items != NULL &&
                   tch_tensor_read(local, t, TCH_INT64, items, count * sizeof *items) == TCH_OK
               ? (tch_ints){items, count}
               : FAILED_LIST(tch_ints);
}

bool chance_check(tch_scope *s, double p, const char *name)
{
    return scope_require(s, p >= 0 && p <= 1, TCH_ERR_RANGE, "'%s' must be from 0 to 1, not %g",
                         name, p);
}

bool positive_check(tch_scope *s, double x, const char *name)
{
    return scope_require(s, x > 0, TCH_ERR_RANGE, "'%s' must be above 0, not %g", name, x);
}

bool nonnegative_check(tch_scope *s, double x, const char *name)
{
    return scope_require(s, x >= 0, TCH_ERR_RANGE, "'%s' must be at least 0, not %g", name, x);
}

bool optional_real_check(tch_scope *s, tch_scalar number, const char *name)
{
    return number.kind == TCH_SCALAR_NONE ||
           (scope_require(s, number.kind == TCH_SCALAR_INT || number.kind == TCH_SCALAR_FLOAT,
                          TCH_ERR_TYPE, "'%s' must be a real number or TCH_NONE", name) &&
            nonnegative_check(s, scalar_real(number), name));
}

bool weight_dtype_check(tch_scope *s, tch_dtype dtype)
{
    dtype_family family = dtype_family_of(dtype);
    return scope_require(
        s, dtype == TCH_DTYPE_DEFAULT || family == DTYPE_REAL || family == DTYPE_COMPLEX,
        TCH_ERR_TYPE, "'dtype' must be a floating-point or complex type, not %s",
        tch_dtype_name(dtype));
}

tch_ints shape_checked(tch_scope *s, const tch_tensor *t, size_t least, size_t most,
                       const char *name)
{
    bridge_tensor_info info;
    if (!scope_ok(s) || !tensor_describe(s, t, name, &info))
        return FAILED_LIST(tch_ints);
    size_t count = info.shape.count;
    if (count >= least && count <= most)
        return info.shape;
    if (least == most || most == SIZE_MAX)
        scope_fail(s, TCH_ERR_RANGE, "'%s' needs %s%zu dimension%s, not %zu", name,
                   least == most ? "" : "at least ", least, least == 1 ? "" : "s", count);
    else
        scope_fail(s, TCH_ERR_RANGE, "'%s' needs %zu %s %zu dimensions, not %zu", name, least,
                   most == least + 1 ? "or" : "to", most, count);
    return FAILED_LIST(tch_ints);
}

bool shape_require(tch_scope *s, const tch_tensor *t, tch_ints shape, const char *name)
{
    tch_ints has = shape_checked(s, t, 0, SIZE_MAX, name);
    return scope_ok(s) && scope_require(s, ints_equal(has, shape), TCH_ERR_RANGE,
                                        "'%s' must have shape %s, not %s", name,
                                        text_of_ints(s, shape), text_of_ints(s, has));
}
