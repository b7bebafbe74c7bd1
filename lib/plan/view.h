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

/* Whether the product of its sizes that are not 0 is so small that no size in bytes overflows. That
 * holds for each argument that a rule sees. */
static inline bool has_modest_size(const view *v)
{
    const int most_elements_log2 = 40;
    int64_t count = 1;
    for (int d = 0; d < v->rank; d++) {
        if (v->shape[d] < 0 || __builtin_mul_overflow(count, max_int(v->shape[d], 1), &count))
            return false;
    }
    return count >> most_elements_log2 == 0;
}

static inline bool view_equals(const view *a, const view *b)
{
    return a->buffer == b->buffer && a->dtype == b->dtype && a->offset == b->offset &&
           view_same_layout(a, b);
}

#endif
