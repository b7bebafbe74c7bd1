/* Views of a graph's buffers. */
#ifndef PLAN_VIEW_H
#define PLAN_VIEW_H

#include "base/view.h"
#include "cpu/copy.h"

_Static_assert((int)VIEW_MAX_RANK == CPU_MAX_RANK, "kernels take the shape of any view");

typedef struct graph_buffer graph_buffer;

/* The size of its elements, were they dense. */
static inline size_t view_bytes(const view *v)
{
    return (size_t)view_count(v) * tch_dtype_size(v->dtype);
}

static inline bool view_equals(const view *a, const view *b)
{
    return a->buffer == b->buffer && a->dtype == b->dtype && a->offset == b->offset &&
           view_same_layout(a, b);
}

#endif
