/* The order in which a view's dimensions lie in memory. */
#include "base/view.h"

dim_order order_row_major(void)
{
    dim_order order;
    for (int d = 0; d < VIEW_MAX_RANK; d++)
        order.dims[d] = d;
    return order;
}

static bool stride_matters(const view *v, int dim)
{
    return v->shape[dim] > 1 && v->strides[dim] != 0;
}

/* A dimension whose stride says nothing keeps its place. */
dim_order order_of(const view *v)
{
    dim_order order = order_row_major();
    for (int i = 0; i < v->rank; i++) {
        for (int k = i + 1; k < v->rank && stride_matters(v, i); k++) {
            int outer = order.dims[i];
            if (stride_matters(v, k) && v->strides[order.dims[k]] > v->strides[outer]) {
                order.dims[i] = order.dims[k];
                order.dims[k] = outer;
            }
        }
    }
    return order;
}

dim_order order_with_inner(dim_order order, int rank, unsigned inner)
{
    int count = 0;
    for (int i = 0; i < rank; i++) {
        if ((inner >> order.dims[i] & 1) == 0)
            order.dims[count++] = order.dims[i];
    }
    for (int d = 0; d < rank; d++) {
        if (inner >> d & 1)
            order.dims[count++] = d;
    }
    return order;
}

view view_packed(view v, dim_order order)
{
    int64_t stride = 1;
    for (int i = v.rank - 1; i >= 0; i--) {
        v.strides[order.dims[i]] = stride;
        stride *= v.shape[order.dims[i]];
    }
    v.offset = 0;
    return v;
}

bool view_is_packed(const view *v, dim_order order)
{
    view packed = view_packed(*v, order);
    return view_same_layout(v, &packed);
}

bool view_same_layout(const view *a, const view *b)
{
    bool is_same = a->rank == b->rank;
    for (int d = 0; is_same && d < a->rank; d++)
        is_same =
            a->shape[d] == b->shape[d] && (a->shape[d] == 1 || a->strides[d] == b->strides[d]);
    return is_same;
}

/* A run of the buffer's elements that is evenly spaced in both places. */
typedef struct {
    int64_t size, from_stride, to_stride;
    int64_t reach; /* the highest index along it that the view touches */
} axis;

/* From the innermost. Returns how many there are. */
static int find_axes(const view *from, const view *to, axis *axes)
{
    dim_order order = order_of(from);
    int count = 0;
    for (int i = from->rank - 1; i >= 0; i--) {
        int d = order.dims[i];
        if (from->shape[d] == 1)
            continue;
        if (count > 0 && to->strides[d] == axes[count - 1].to_stride * axes[count - 1].size)
            axes[count - 1].size *= from->shape[d];
        else
            axes[count++] = (axis){from->shape[d], from->strides[d], to->strides[d], 0};
    }
    return count;
}

/* The distance in the new place that `times` steps of `distance` in the old one each cover. */
static int64_t translate(axis *axes, int count, int64_t distance, int64_t times)
{
    int64_t translated = 0;
    for (axis *a = axes + count; a-- != axes;) {
        int64_t steps = distance / a->from_stride;
        distance %= a->from_stride;
        a->reach += steps * times;
        translated += steps * a->to_stride;
    }
    return translated;
}

bool view_follow(const view *v, const view *from, const view *to, view *found)
{
    axis axes[VIEW_MAX_RANK];
    int count = find_axes(from, to, axes);
    view moved = *v;
    moved.buffer = to->buffer;
    moved.offset = to->offset + translate(axes, count, v->offset, 1);
    for (int d = 0; d < v->rank; d++)
        moved.strides[d] = translate(axes, count, v->strides[d], v->shape[d] - 1);
    /* The translation is linear as long as no index carries over into the next axis. */
    for (int i = 0; i < count; i++) {
        if (axes[i].reach >= axes[i].size)
            return false;
    }
    *found = moved;
    return v->dtype == from->dtype;
}
