#include "tensor/geometry.h"

bool geometry_of(const tch_scope *s, bridge_tensor *tensor, geometry *g)
{
    bridge_placement placement;
    if (!bridge_plain_placement(&s->context, tensor, &placement) ||
        placement.shape.count > GEOMETRY_MAX_RANK || bridge_is_watched())
        return false;
    g->rank = (int64_t)placement.shape.count;
    g->offset = placement.offset;
    for (int64_t i = 0; i < g->rank; i++) {
        g->sizes[i] = placement.shape.data[i];
        g->strides[i] = placement.strides[i];
    }
    return true;
}

bridge_tensor *geometry_make_view(tch_scope *s, bridge_tensor *tensor, const geometry *g,
                                  bool is_piece)
{
    return bridge_plain_view(
        &s->context, tensor,
        &(bridge_placement){{g->sizes, (size_t)g->rank}, g->strides, g->offset}, is_piece);
}

/* Counts a negative place from the end. */
static bool wrap(int64_t *place, int64_t count)
{
    if (*place < 0)
        *place += count;
    return *place >= 0 && *place < count;
}

int64_t geometry_size(const geometry *g, int64_t dim)
{
    return wrap(&dim, g->rank) ? g->sizes[dim] : 0;
}

static void remove_dim(geometry *g, int64_t dim)
{
    for (g->rank--; dim < g->rank; dim++) {
        g->sizes[dim] = g->sizes[dim + 1];
        g->strides[dim] = g->strides[dim + 1];
    }
}

bool geometry_select(geometry *g, int64_t dim, int64_t index)
{
    if (!wrap(&dim, g->rank) || !wrap(&index, g->sizes[dim]))
        return false;
    g->offset += index * g->strides[dim];
    remove_dim(g, dim);
    return true;
}

/* An empty result is left to libtorch, so that every geometry has elements. */
bool geometry_slice(geometry *g, int64_t dim, int64_t start, int64_t end, int64_t step)
{
    if (!wrap(&dim, g->rank))
        return false;
    int64_t size = g->sizes[dim];
    start = start < 0 ? max_int(start + size, 0) : start;
    end = end < 0 ? end + size : min_int(end, size);
    if (start >= end || step < 1 || step > size)
        return false;
    g->offset += start * g->strides[dim];
    g->sizes[dim] = step == 1 ? end - start : (end - start - 1) / step + 1;
    g->strides[dim] *= step;
    return true;
}

bool geometry_narrow(geometry *g, int64_t dim, int64_t start, int64_t length)
{
    return wrap(&dim, g->rank) && wrap(&start, g->sizes[dim]) && length > 0 &&
           length <= g->sizes[dim] - start && geometry_slice(g, dim, start, start + length, 1);
}

bool geometry_squeeze(geometry *g, int64_t dim)
{
    if (!wrap(&dim, g->rank))
        return false;
    if (g->sizes[dim] == 1)
        remove_dim(g, dim);
    return true;
}

/* The stride that PyTorch gives a new dimension of size 1 in front of `dim`. */
static int64_t stride_before(const geometry *g, int64_t dim)
{
    return dim < g->rank ? g->sizes[dim] * g->strides[dim] : 1;
}

bool geometry_unsqueeze(geometry *g, int64_t dim)
{
    if (g->rank == GEOMETRY_MAX_RANK || !wrap(&dim, g->rank + 1))
        return false;
    int64_t stride = stride_before(g, dim);
    for (int64_t i = g->rank++; i > dim; i--) {
        g->sizes[i] = g->sizes[i - 1];
        g->strides[i] = g->strides[i - 1];
    }
    g->sizes[dim] = 1;
    g->strides[dim] = stride;
    return true;
}

static void swap(int64_t *items, int64_t first, int64_t second)
{
    int64_t kept = items[first];
    items[first] = items[second];
    items[second] = kept;
}

bool geometry_transpose(geometry *g, int64_t first, int64_t second)
{
    if (!wrap(&first, g->rank) || !wrap(&second, g->rank))
        return false;
    swap(g->sizes, first, second);
    swap(g->strides, first, second);
    return true;
}

bool geometry_permute(geometry *g, tch_ints dims)
{
    if (dims.count != (size_t)g->rank)
        return false;
    const geometry before = *g;
    unsigned seen = 0;
    for (int64_t i = 0; i < g->rank; i++) {
        int64_t dim = dims.data[i];
        if (!wrap(&dim, g->rank) || (seen >> dim & 1) != 0)
            return false;
        seen |= 1U << dim;
        g->sizes[i] = before.sizes[dim];
        g->strides[i] = before.strides[dim];
    }
    return true;
}

bool geometry_expand(geometry *g, tch_ints shape)
{
    int64_t added = (int64_t)shape.count - g->rank, count = 1;
    if (added < 0 || g->rank == 0 || shape.count > GEOMETRY_MAX_RANK)
        return false;
    for (int64_t i = (int64_t)shape.count - 1; i >= 0; i--) {
        if (i < added)
            geometry_unsqueeze(g, 0);
        int64_t dim = max_int(i - added, 0);
        int64_t size = shape.data[i] == -1 && i >= added ? g->sizes[dim] : shape.data[i];
        if (size < 1 || __builtin_mul_overflow(count, size, &count) ||
            (size != g->sizes[dim] && g->sizes[dim] != 1))
            return false;
        if (size != g->sizes[dim])
            g->strides[dim] = 0;
        g->sizes[dim] = size;
    }
    return true;
}

static int64_t product(const int64_t *sizes, int64_t first, int64_t end)
{
    int64_t count = 1;
    for (int64_t i = first; i < end; i++)
        count *= sizes[i];
    return count;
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
bool geometry_view(geometry *g, tch_ints shape)
{
    const geometry old = *g;
    if (old.rank == 0 || shape.count > GEOMETRY_MAX_RANK ||
        !complete_shape(shape, product(old.sizes, 0, old.rank), g->sizes))
        return false;
    int64_t unplaced = g->rank = (int64_t)shape.count;
    for (int64_t dim = old.rank - 1; dim >= 0;) {
        int64_t spacing = old.strides[dim], run = old.sizes[dim--], covered = 1;
        while (dim >= 0 && (old.sizes[dim] == 1 || old.strides[dim] == run * spacing))
            run *= old.sizes[dim--];
        while (unplaced > 0 && (covered < run || g->sizes[unplaced - 1] == 1)) {
            g->strides[--unplaced] = covered * spacing;
            covered *= g->sizes[unplaced];
        }
        if (covered != run)
            return false;
    }
    return unplaced == 0;
}

/* Flattening one dimension gives the tensor itself, not a view. */
bool geometry_flatten(geometry *g, int64_t first, int64_t last)
{
    if (!wrap(&first, g->rank) || !wrap(&last, g->rank) || first >= last)
        return false;
    geometry flat = *g;
    flat.sizes[last] = product(g->sizes, first, last + 1);
    for (int64_t i = first; i < last; i++)
        remove_dim(&flat, first);
    return geometry_view(g, (tch_ints){flat.sizes, (size_t)flat.rank});
}
