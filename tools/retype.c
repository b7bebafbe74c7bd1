#include "retype.h"

#include <math.h>

/* A strided tensor, and the elements of its storage from its first to its last. */
typedef struct {
    const char *name;
    tch_tensor *tensor;
    uintptr_t storage;
    tch_dtype dtype;
    int64_t start, end;
} view;

/* ---- Checking the values ---- */

static tch_tensor *round_trip(tch_scope *s, tch_tensor *t, tch_dtype dtype)
{
    return tch_tensor_to_dtype(s, tch_real(s, tch_tensor_to_dtype(s, t, dtype)), TCH_FLOAT64);
}

/* The largest relative error of rounding to the dtype, or 0 if it holds only integers. 4/3 lies a
 * third of the way between two neighbours in any binary format. */
static double unit_roundoff(tch_scope *s, tch_dtype dtype)
{
    double x = 4.0 / 3;
    tch_tensor *probe = tch_tensor_from_data(s, &x, sizeof x, TCH_FLOAT64, TCH_INTS(1));
    double rounded = tch_tensor_item(s, round_trip(s, probe, dtype));
    return rounded == 1 ? 0 : 1.5 * fabs(rounded - x) * (1 + 1e-6);
}

/* Rounding keeps the order, so the least and the greatest element stand for all the finite ones. */
static tch_tensor *extremes_of(tch_scope *s, tch_tensor *t)
{
    if (tch_dtype_size(tch_tensor_dtype(s, t)) == 1) /* libtorch cannot compare 8-bit floats */
        t = tch_tensor_to_dtype(s, t, TCH_FLOAT32);
    tch_tensor *ends = tch_stack(s, TCH_TENSORS(tch_min(s, t), tch_max(s, t)));
    ends = tch_tensor_to_dtype(s, ends, TCH_FLOAT64);
    return isfinite(tch_tensor_item(s, tch_sum(s, ends))) ? ends : t;
}

/* An element may round to zero beside much larger ones, as part of rounding. */
static void check_values(tch_scope *outer, const char *name, tch_tensor *t, tch_dtype dtype)
{
    TCH_SCOPE(s, outer);
    if (tch_tensor_layout(s, t) == TCH_LAYOUT_SPARSE_COO)
        t = tch_coalesce(s, tch_tensor_to_dtype(s, t, TCH_FLOAT64));
    if (tch_tensor_layout(s, t) != TCH_LAYOUT_STRIDED)
        t = tch_sparse_values(s, t);
    if (tch_tensor_numel(s, t) == 0)
        return;
    double roundoff = unit_roundoff(s, dtype);
    tch_tensor *given = tch_tensor_to_dtype(s, roundoff > 0 ? extremes_of(s, t) : t, TCH_FLOAT64);
    tch_tensor *kept = round_trip(s, given, dtype);
    tch_tensor *sizes =
        tch_abs(s, tch_nan_to_num_with(s, given, TCH_INT(0), TCH_INT(0), TCH_INT(0)));
    double slack = roundoff > 0 ? fmin(tch_tensor_item(s, tch_max(s, sizes)), 1) / 4 : 0;
    tch_tensor *is_lost =
        tch_logical_not(s, tch_isclose_with(s, kept, given, roundoff, slack, true));
    tch_tensor *lost = tch_masked_select(s, given, is_lost);
    if (tch_tensor_numel(s, lost) == 0)
        return;
    lost = tch_select(s, lost, 0, 0);
    fail(s, TCH_ERR_RANGE,
         "%s cannot hold %s, in which %g would become %g: choose another type, or pass --lossy",
         tch_dtype_name(dtype), printable(s, name), tch_tensor_item(s, lost),
         tch_tensor_item(s, round_trip(s, lost, dtype)));
}

/* ---- Keeping ties ---- */

static view view_of(tch_scope *s, const char *name, tch_tensor *t)
{
    view v = {name, t, .dtype = tch_tensor_dtype(s, t), .start = tch_storage_offset(s, t)};
    v.storage = (uintptr_t)tch_tensor_data(s, t) - (uintptr_t)v.start * tch_dtype_size(v.dtype);
    tch_ints shape = tch_tensor_shape(s, t);
    tch_ints strides = tch_tensor_strides(s, t);
    v.end = v.start + 1;
    for (size_t i = 0; i < strides.count; i++)
        v.end += (shape.data[i] - 1) * strides.data[i];
    return v;
}

static int compare_views(const void *first, const void *second)
{
    const view *a = first;
    const view *b = second;
    if (a->storage != b->storage)
        return a->storage > b->storage ? 1 : -1;
    return a->dtype != b->dtype ? (int)a->dtype - (int)b->dtype
                                : (a->start > b->start) - (a->start < b->start);
}

/* Converts the first of the sorted views together with all that overlap it. Returns their count. */
static size_t convert_overlapping(tch_scope *outer, tch_state *state, const view *views,
                                  size_t count, tch_dtype dtype)
{
    TCH_SCOPE(s, outer);
    int64_t end = views->end;
    size_t tied = 1;
    for (; tied < count && views[tied].storage == views->storage &&
           views[tied].dtype == views->dtype && views[tied].start < end;
         tied++)
        end = views[tied].end > end ? views[tied].end : end;
    tch_tensor *all = tch_as_strided(s, views->tensor, TCH_INTS(end - views->start), TCH_INTS(1));
    all = tch_tensor_to_dtype(s, all, dtype);
    for (const view *v = views; v < views + tied; v++)
        tch_state_set(s, state, v->name,
                      tch_as_strided_with(s, all, tch_tensor_shape(s, v->tensor),
                                          tch_tensor_strides(s, v->tensor),
                                          TCH_INT(v->start - views->start)));
    return tied;
}

void retype_reals(tch_scope *s, tch_state *state, tch_dtype dtype, bool may_lose)
{
    tch_strings names = tch_state_names(s, state);
    view *views = tch_pointer_data(tch_pointer_malloc(s, (names.count + 1) * sizeof *views));
    if (views == NULL)
        return;
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++) {
        tch_tensor *t = tch_state_get(s, state, names.data[i]);
        if (!tch_is_floating_point(s, t) || tch_tensor_dtype(s, t) == dtype)
            continue;
        if (!may_lose)
            check_values(s, names.data[i], t, dtype);
        if (tch_tensor_layout(s, t) == TCH_LAYOUT_STRIDED && tch_tensor_numel(s, t) > 0)
            views[count++] = view_of(s, names.data[i], tch_resolve_neg(s, t));
        else
            tch_state_set(s, state, names.data[i], tch_tensor_to_dtype(s, t, dtype));
    }
    qsort(views, count, sizeof *views, compare_views);
    for (size_t i = 0; i < count;)
        i += convert_overlapping(s, state, views + i, count - i, dtype);
}
