/* How a tensor lies in a buffer. Operators such as transpose and narrow only make new views, so a
 * plan has no steps for them. */
#ifndef PLAN_VIEW_H
#define PLAN_VIEW_H

#include <torchc/dtype.h>
#include <torchc/list.h>

#include "cpu/copy.h"

enum {
    VIEW_MAX_RANK = CPU_MAX_RANK
};

typedef struct graph_buffer graph_buffer;

typedef struct {
    graph_buffer *buffer; /* NULL for an absent tensor */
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

int64_t view_count(const view *v);
size_t view_bytes(const view *v); /* of its elements, were they dense */

/* ---- Layouts ---- */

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

static inline bool view_equals(const view *a, const view *b)
{
    return a->buffer == b->buffer && a->dtype == b->dtype && a->offset == b->offset &&
           view_same_layout(a, b);
}

/* `from` is all of a buffer, whose elements have been put at `to` instead. This finds those of `v`
 * there, or is false if no strides reach them. */
bool view_follow(const view *v, const view *from, const view *to, view *found);

/* ---- As the operators of the same names do ---- */

view view_unsqueeze(view v, int dim);
view view_select(view v, int dim, int64_t index);
view view_narrow(view v, int dim, int64_t start, int64_t length);
view view_transpose(view v, int a, int b);
view view_permute(view v, dim_order order);
view view_unflatten(view v, int dim, int64_t outer); /* into `outer` by the rest */
view view_expand_as(view v, const view *other);

static inline view view_at_least_1d(view v)
{
    return v.rank > 0 ? v : view_unsqueeze(v, 0);
}

/* Merges `dim` and the next in each. False, with no change, unless all their strides allow it. */
bool views_merge(view *views, size_t count, int dim);

#endif
