/* Python's t[...]. libtorch has the rules; this checks what it would take on trust. */
#include <torchc/subscript.h>

#include "bridge/tensor.h"
#include "runtime/plain_view.h"
#include "scope/span.h"

enum {
    MAX_SUBSCRIPTS = 128 /* libtorch's kernels stop at 64 dimensions */
};

static bool unwrap(tch_scope *s, tch_subscripts index, bridge_subscript *out)
{
    if (!scope_check_list(s, index, "index") ||
        !scope_require(s, index.count <= MAX_SUBSCRIPTS, TCH_ERR_RANGE,
                       "an index has at most %d subscripts, not %zu", MAX_SUBSCRIPTS, index.count))
        return false;
    int ellipses = 0;
    for (size_t i = 0; i < index.count; i++) {
        const tch_subscript *item = &index.data[i];
        bool is_pick = item->kind == TCH_SUBSCRIPT_PICK;
        ellipses += item->kind == TCH_SUBSCRIPT_ELLIPSIS;
        if (!scope_require(s, item->kind >= TCH_SUBSCRIPT_AT && item->kind <= TCH_SUBSCRIPT_PICK,
                           TCH_ERR_ARGUMENT,
                           "subscript %zu has kind %" PRId64
                           ": make it with TCH_AT, TCH_SLICE or their like",
                           i, item->kind) ||
            !scope_require(s, ellipses <= 1, TCH_ERR_ARGUMENT,
                           "an index can have only one ellipsis") ||
            (is_pick && !tensor_check(s, item->tensor, "TCH_PICK")))
            return false;
        out[i] = (bridge_subscript){(tch_subscript_kind)item->kind, item->start, item->stop,
                                    item->step, is_pick ? item->tensor->impl : NULL};
    }
    return true;
}

/* False unless the index picks a view. */
static bool apply_index(view *v, const bridge_subscript *items, size_t count)
{
    int64_t dim = 0, untouched = v->rank;
    for (size_t i = 0; i < count; i++)
        untouched -= items[i].kind == TCH_SUBSCRIPT_AT || items[i].kind == TCH_SUBSCRIPT_SLICE;
    bool is_view = untouched >= 0;
    for (const bridge_subscript *item = items; is_view && item < items + count; item++) {
        if (item->kind == TCH_SUBSCRIPT_AT)
            is_view = view_try_select(v, dim, item->start);
        else if (item->kind == TCH_SUBSCRIPT_SLICE)
            is_view = view_try_slice(v, dim++, item->start, item->stop, item->step);
        else if (item->kind == TCH_SUBSCRIPT_NEW_AXIS)
            is_view = view_try_unsqueeze(v, dim++);
        else if (item->kind == TCH_SUBSCRIPT_ELLIPSIS)
            dim += untouched;
        else
            is_view = false;
    }
    return is_view;
}

static inline tch_tensor *index_tensor(tch_scope *s, tch_tensor *t, const bridge_subscript *items,
                                       size_t count)
{
    view v;
    if (plain_view_read(s, t->impl, &v) && apply_index(&v, items, count))
        return tensor_adopt(s, plain_view_make(s, t->impl, &v, false));
    return tensor_adopt(s, bridge_tensor_index(&s->context, t->impl, items, count));
}

tch_tensor *tch_tensor_index(tch_scope *s, tch_tensor *t, tch_subscripts index)
{
    bridge_subscript items[MAX_SUBSCRIPTS];
    if (!scope_enter(s) || !tensor_check(s, t, "t") || !unwrap(s, index, items))
        return NULL;
    if (!scope_is_profiled(s))
        return index_tensor(s, t, items, index.count);
    SCOPE_SPAN(s, TCH_CATEGORY_KERNEL, "torchc::index");
    return index_tensor(s, t, items, index.count);
}

tch_status tch_tensor_assign(tch_scope *s, tch_tensor *t, tch_subscripts index, tch_tensor *value)
{
    bridge_subscript items[MAX_SUBSCRIPTS];
    if (scope_enter(s) && tensor_check(s, t, "t") && unwrap(s, index, items) &&
        tensor_check(s, value, "value"))
        bridge_tensor_assign(&s->context, t->impl, items, index.count, value->impl, TCH_NONE);
    return scope_outcome(s);
}

tch_status tch_tensor_assign_scalar(tch_scope *s, tch_tensor *t, tch_subscripts index,
                                    tch_scalar value)
{
    bridge_subscript items[MAX_SUBSCRIPTS];
    if (scope_enter(s) && tensor_check(s, t, "t") && unwrap(s, index, items) &&
        scalar_check(s, value, false, "value"))
        bridge_tensor_assign(&s->context, t->impl, items, index.count, NULL, value);
    return scope_outcome(s);
}
