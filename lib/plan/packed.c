#include "plan/packed.h"

packed_weights packed_begin(graph *g, size_t bytes)
{
    packed_weights packed = {.bytes = bytes};
    if (scope_ok(g->scope))
        packed.tensor =
            tensor_allocate(g->scope, TCH_INTS((int64_t)bytes), TCH_UINT8, &packed.data);
    return packed.tensor != NULL ? packed : (packed_weights){0};
}

static const packed_weights *find_equal(const graph *g, const packed_weights *wanted)
{
    const packed_weights *known = g->packs;
    while (known != NULL && known->data != wanted->data &&
           (known->bytes != wanted->bytes || memcmp(known->data, wanted->data, known->bytes) != 0))
        known = known->next;
    return known;
}

static const packed_weights *find_among(const graph *const *graphs, size_t count,
                                        const packed_weights *wanted)
{
    const packed_weights *known = NULL;
    for (size_t i = 0; known == NULL && i < count; i++)
        known = find_equal(graphs[i], wanted);
    return known;
}

const void *packed_end(graph *g, packed_weights packed)
{
    const packed_weights *known = find_equal(g, &packed);
    if (known != NULL)
        return known->data;
    known = find_among(g->siblings, g->sibling_count, &packed);
    packed_weights *added = graph_copy(g, known != NULL ? known : &packed, 1, sizeof packed);
    if (added == NULL || graph_keep(g, added->tensor) == NULL)
        return NULL;
    added->next = g->packs;
    g->packs = added;
    return added->data;
}

size_t packed_total(const graph *const *graphs, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        for (const packed_weights *p = graphs[i]->packs; p != NULL; p = p->next) {
            const packed_weights *earlier = find_among(graphs, i, p);
            total += earlier == NULL || earlier->data != p->data ? p->bytes : 0;
        }
    }
    return total;
}
