/* Stride algebra: where a tensor's elements lie, and how operators such as transpose and reshape
 * change that. Eager calls make views with it without libtorch's dispatcher, and plans need no
 * steps for those operators. */
#ifndef BASE_VIEW_H
#define BASE_VIEW_H

#include <torchc/dtype.h>
#include <torchc/list.h>

#include "base/base.h"

enum {
    VIEW_MAX_RANK = 8
};

/* Eager calls leave `buffer` and `dtype` unset. */
typedef struct view {
    struct graph_buffer *buffer; /* in a plan, where it is NULL for an absent tensor */
    tch_dtype dtype;
    int rank;
    int64_t offset, shape[VIEW_MAX_RANK], strides[VIEW_MAX_RANK];
} view;

/* Dimensions, from the one with the largest stride. */
typedef struct {
    int dims[VIEW_MAX_RANK];
} dim_order;

static inline tch_ints view_shape(const view *v)
{
    return (tch_ints){v->shape, (size_t)v->rank};
}

static inline tch_ints view_strides(const view *v)
{
    return (tch_ints){v->strides, (size_t)v->rank};
}

static inline int64_t view_last_size(const view *v)
{
    return v->shape[v->rank - 1];
}

static inline int64_t view_count(const view *v)
{
    int64_t count = 1;
    for (int d = 0; d < v->rank; d++)
        count *= v->shape[d];
    return count;
}

/* The size to which two sizes broadcast, or -1 if they clash. */
static inline int64_t broadcast_size(int64_t a, int64_t b)
{
    return a == 1 ? b : b == 1 || a == b ? a : -1;
}

/* Whether the elements of two neighbouring dimensions are evenly spaced, as those of one are. */
static inline bool dims_can_merge(int64_t outer_size, int64_t outer_stride, int64_t inner_size,
                                  int64_t inner_stride)
{
    return outer_size == 1 || inner_size == 1 || outer_stride == inner_size * inner_stride;
}

/* ---- view_layout.c ---- */

dim_order order_row_major(void);
dim_order order_of(const view *v);

/* Moves the dimensions of a bit mask to the inside, where they stand in their own order. */
dim_order order_with_inner(dim_order order, int rank, unsigned inner);

/* A view of the same shape without gaps, at the start of the buffer. */
view view_packed(view v, dim_order order);

bool view_is_packed(const view *v, dim_order order); /* at any offset */

static inline bool view_is_dense(const view *v)
{
    return view_is_packed(v, order_of(v));
}

/* Equal shapes, and equal strides wherever they matter. */
bool view_same_layout(const view *a, const view *b);

/* `from` is all of a buffer, whose elements have been put at `to` instead. This finds those of `v`
 * there, or is false if no strides reach them. */
bool view_follow(const view *v, const view *from, const view *to, view *found);

/* ---- view_operators.c: for arguments that are known to be valid ---- */

view view_unsqueeze(view v, int dim); /* the new stride is 0 */
view view_select(view v, int dim, int64_t index);
view view_narrow(view v, int dim, int64_t start, int64_t length);
view view_transpose(view v, int a, int b);
view view_permute(view v, dim_order order);
view view_unflatten(view v, int dim, int64_t outer); /* into `outer` by the rest */
view view_expand_as(view v, const view *other);      /* each size of 1 gets a stride of 0 */

static inline view view_at_least_1d(view v)
{
    return v.rank > 0 ? v : view_unsqueeze(v, 0);
}

/* Merges `dim` and the next in each. False, with no change, unless all their strides allow it. */
bool views_merge(view *views, size_t count, int dim);

/* Widens the shape of `into` as broadcasting does. False if they do not fit. */
bool broadcast(view *into, const view *v);

/* ---- view_operators.c: for a user's arguments ---- */

/* The size of a dimension, which may count from the end; or 0 if there is none such. */
int64_t view_size_at(const view *v, int64_t dim);

/* Each gives a view that has elements just the shape and strides that PyTorch's operator would.
 * Each is false for an error, an empty result or one that needs a copy, and `v` is then of no
 * further use. */
bool view_try_select(view *v, int64_t dim, int64_t index);
bool view_try_slice(view *v, int64_t dim, int64_t start, int64_t end, int64_t step);
bool view_try_narrow(view *v, int64_t dim, int64_t start, int64_t length);
bool view_try_squeeze(view *v, int64_t dim);
bool view_try_unsqueeze(view *v, int64_t dim);
bool view_try_transpose(view *v, int64_t a, int64_t b);
bool view_try_permute(view *v, tch_ints dims);
bool view_try_expand(view *v, tch_ints shape);
bool view_try_reshape(view *v, tch_ints shape);
bool view_try_flatten(view *v, int64_t first, int64_t last); /* false for a single dimension */

#endif
