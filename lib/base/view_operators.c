/* Operators that change only a view's shape, strides and offset. */
#include "base/view.h"

/* ---- The changes that both kinds of function make, in place ---- */

static void swap(int64_t *a, int64_t *b)
{
    int64_t kept = *a;
    *a = *b;
    *b = kept;
}

static void insert_dim(view *v, int dim, int64_t stride)
{
    int64_t size = 1;
    for (int d = dim; d < v->rank; d++) {
        swap(&v->shape[d], &size);
        swap(&v->strides[d], &stride);
    }
    v->shape[v->rank] = size;
    v->strides[v->rank++] = stride;
}

static void select_index(view *v, int dim, int64_t index)
{
    v->offset += index * v->strides[dim];
    int64_t size = 0, stride = 0;
    for (int d = --v->rank; d >= dim; d--) {
        swap(&v->shape[d], &size);
        swap(&v->strides[d], &stride);
    }
}

static void narrow_dim(view *v, int dim, int64_t start, int64_t length)
{
    v->offset += start * v->strides[dim];
    v->shape[dim] = length;
}

static void swap_dims(view *v, int a, int b)
{
    swap(&v->shape[a], &v->shape[b]);
    swap(&v->strides[a], &v->strides[b]);
}

static void sort_dims(view *v, const dim_order *order)
{
    const view old = *v;
    for (int i = 0; i < v->rank; i++) {
        v->shape[i] = old.shape[order->dims[i]];
        v->strides[i] = old.strides[order->dims[i]];
    }
}

/* The stride that PyTorch gives a new dimension of size 1 in front of `dim`. */
static int64_t stride_before(const view *v, int dim, int rank)
{
    return dim < rank ? v->shape[dim] * v->strides[dim] : 1;
}

static void expand_to(view *v, const int64_t *shape, int rank)
{
    const int added = rank - v->rank;
    for (int d = rank - 1; d >= 0; d--) {
        int64_t size = d >= added ? v->shape[d - added] : 1;
        v->strides[d] = size != shape[d] || v->rank == 0 ? 0
                        : d >= added                     ? v->strides[d - added]
                                                         : stride_before(v, d + 1, rank);
        v->shape[d] = shape[d];
    }
    v->rank = rank;
}

/* ---- For arguments that are known to be valid ---- */

view view_unsqueeze(view v, int dim)
{
    insert_dim(&v, dim, 0);
    return v;
}

view view_select(view v, int dim, int64_t index)
{
    select_index(&v, dim, index);
    return v;
}

view view_narrow(view v, int dim, int64_t start, int64_t length)
{
    narrow_dim(&v, dim, start, length);
    return v;
}

view view_transpose(view v, int a, int b)
{
    swap_dims(&v, a, b);
    return v;
}

view view_permute(view v, dim_order order)
{
    sort_dims(&v, &order);
    return v;
}

view view_unflatten(view v, int dim, int64_t outer)
{
    insert_dim(&v, dim, 0);
    v.shape[dim] = outer;
    v.shape[dim + 1] /= outer;
    v.strides[dim] = v.shape[dim + 1] * v.strides[dim + 1];
    return v;
}

view view_expand_as(view v, const view *other)
{
    expand_to(&v, other->shape, other->rank);
    for (int d = 0; d < v.rank; d++)
        v.strides[d] = v.shape[d] == 1 ? 0 : v.strides[d];
    return v;
}

bool views_merge(view *views, size_t count, int dim)
{
    int inner = dim + 1;
    for (const view *v = views; v != views + count; v++) {
        if (!dims_can_merge(v->shape[dim], v->strides[dim], v->shape[inner], v->strides[inner]))
            return false;
    }
    for (view *v = views; v != views + count; v++) {
        if (v->shape[inner] == 1)
            v->strides[inner] = v->strides[dim];
        v->shape[inner] *= v->shape[dim];
        select_index(v, dim, 0);
    }
    return true;
}

bool broadcast(view *into, const view *v)
{
    while (into->rank < v->rank)
        insert_dim(into, 0, 0);
    for (int d = 0; d < v->rank; d++) {
        int64_t *size = &into->shape[into->rank - v->rank + d];
        int64_t both = broadcast_size(*size, v->shape[d]);
        if (both < 0)
            return false;
        *size = both;
    }
    return true;
}

/* ---- For a user's arguments ---- */

/* Counts a negative place from the end. */
static bool wrap(int64_t *place, int64_t count)
{
    if (*place < 0)
        *place += count;
    return *place >= 0 && *place < count;
}

int64_t view_size_at(const view *v, int64_t dim)
{
    return wrap(&dim, v->rank) ? v->shape[dim] : 0;
}

bool view_try_select(view *v, int64_t dim, int64_t index)
{
    if (!wrap(&dim, v->rank) || !wrap(&index, v->shape[dim]))
        return false;
    select_index(v, (int)dim, index);
    return true;
}

bool view_try_slice(view *v, int64_t dim, int64_t start, int64_t end, int64_t step)
{
    if (!wrap(&dim, v->rank))
        return false;
    int64_t size = v->shape[dim];
    start = start < 0 ? max_int(start + size, 0) : start;
    end = end < 0 ? end + size : min_int(end, size);
    if (start >= end || step < 1 || step > size)
        return false;
    narrow_dim(v, (int)dim, start, step == 1 ? end - start : (end - start - 1) / step + 1);
    v->strides[dim] *= step;
    return true;
}

bool view_try_narrow(view *v, int64_t dim, int64_t start, int64_t length)
{
    if (!wrap(&dim, v->rank) || !wrap(&start, v->shape[dim]) || length < 1 ||
        length > v->shape[dim] - start)
        return false;
    narrow_dim(v, (int)dim, start, length);
    return true;
}

bool view_try_squeeze(view *v, int64_t dim)
{
    return wrap(&dim, v->rank) && (v->shape[dim] != 1 || view_try_select(v, dim, 0));
}

bool view_try_unsqueeze(view *v, int64_t dim)
{
    if (v->rank == VIEW_MAX_RANK || !wrap(&dim, v->rank + 1))
        return false;
    insert_dim(v, (int)dim, stride_before(v, (int)dim, v->rank));
    return true;
}

bool view_try_transpose(view *v, int64_t a, int64_t b)
{
    if (!wrap(&a, v->rank) || !wrap(&b, v->rank))
        return false;
    swap_dims(v, (int)a, (int)b);
    return true;
}

bool view_try_permute(view *v, tch_ints dims)
{
    if (dims.count != (size_t)v->rank)
        return false;
    dim_order order = {{0}};
    unsigned seen = 0;
    for (int i = 0; i < v->rank; i++) {
        int64_t dim = dims.data[i];
        if (!wrap(&dim, v->rank) || (seen >> dim & 1) != 0)
            return false;
        seen |= 1U << dim;
        order.dims[i] = (int)dim;
    }
    sort_dims(v, &order);
    return true;
}

bool view_try_expand(view *v, tch_ints shape)
{
    if (shape.count < (size_t)v->rank || shape.count > VIEW_MAX_RANK)
        return false;
    const int rank = (int)shape.count, added = rank - v->rank;
    int64_t sizes[VIEW_MAX_RANK], count = 1;
    for (int d = 0; d < rank; d++) {
        int64_t old = d >= added ? v->shape[d - added] : 1;
        sizes[d] = shape.data[d] == -1 && d >= added ? old : shape.data[d];
        if (sizes[d] < 1 || __builtin_mul_overflow(count, sizes[d], &count) ||
            (sizes[d] != old && old != 1))
            return false;
    }
    expand_to(v, sizes, rank);
    return true;
}

/* Fills in a size of -1. */
static bool complete_shape(tch_ints shape, int64_t count, int64_t *sizes)
{
    int64_t known = 1, *unknown = NULL;
    for (size_t i = 0; i < shape.count; i++) {
        sizes[i] = shape.data[i];
        if (sizes[i] == -1 && unknown == NULL)
            unknown = &sizes[i];
        else if (sizes[i] < 1 || __builtin_mul_overflow(known, sizes[i], &known))
            return false;
    }
    if (unknown == NULL)
        return known == count;
    *unknown = count / known;
    return count % known == 0;
}

/* Old dimensions form runs whose elements are evenly spaced. New ones must divide up each run. */
bool view_try_reshape(view *v, tch_ints shape)
{
    if (v->rank == 0)
        insert_dim(v, 0, 1);
    int64_t sizes[VIEW_MAX_RANK] = {0}, strides[VIEW_MAX_RANK] = {0};
    if (shape.count > VIEW_MAX_RANK || !complete_shape(shape, view_count(v), sizes))
        return false;
    int unplaced = (int)shape.count;
    for (int dim = v->rank - 1; dim >= 0;) {
        int64_t spacing = v->strides[dim], run = v->shape[dim--], covered = 1;
        while (dim >= 0 && (v->shape[dim] == 1 || v->strides[dim] == run * spacing))
            run *= v->shape[dim--];
        while (unplaced > 0 && (covered < run || sizes[unplaced - 1] == 1)) {
            strides[--unplaced] = covered * spacing;
            covered *= sizes[unplaced];
        }
        if (covered != run)
            return false;
    }
    v->rank = (int)shape.count;
    memcpy(v->shape, sizes, sizeof sizes);
    memcpy(v->strides, strides, sizeof strides);
    return unplaced == 0;
}

/* For a single dimension, PyTorch returns the tensor itself and not a view of it. */
bool view_try_flatten(view *v, int64_t first, int64_t last)
{
    if (!wrap(&first, v->rank) || !wrap(&last, v->rank) || first >= last)
        return false;
    view flat = *v;
    for (int dim = (int)last - 1; dim >= first; dim--) {
        flat.shape[dim + 1] *= flat.shape[dim];
        select_index(&flat, dim, 0);
    }
    return view_try_reshape(v, view_shape(&flat));
}
