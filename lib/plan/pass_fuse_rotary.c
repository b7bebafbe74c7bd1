/* Rotary positions, as models spell them out: x * cos + cat(-b, a) * sin, where a and b are the
 * halves of x's rows, or its even and odd columns. The nodes that it replaces are left for
 * pass_prune. */
#include "cpu/rotary.h"
#include "plan/lower/lower.h"
#include "plan/passes.h"
#include "plan/pattern.h"

/* The first or the second number of each pair. */
static view pair_member(view v, bool pairs_neighbours, int member)
{
    const int last = v.rank - 1;
    v.shape[last] /= 2;
    v.offset += member * (pairs_neighbours ? 1 : v.shape[last]) * v.strides[last];
    v.strides[last] *= pairs_neighbours ? 2 : 1;
    return v;
}

/* `copied` may end in a dimension of size 1, which a stack adds. */
static bool is_member(view copied, view member)
{
    if (copied.rank == member.rank + 1 && view_last_size(&copied) == 1)
        copied = view_select(copied, member.rank, 0);
    return view_equals(&copied, &member);
}

/* Whether `copy` and the node after it put -b and a into `turned`. */
static bool match_turn(const graph_node *copy, view x, view turned, bool pairs_neighbours)
{
    const graph_node *negation = copy->views[0].buffer->writer, *second = copy->next;
    return turned.buffer->writer == second && is_map_of(negation, CPU_NEG) &&
           !copy->views[0].buffer->is_mutated &&
           is_member(copy->views[0], *node_output(negation)) &&
           is_member(negation->views[0], pair_member(x, pairs_neighbours, 1)) &&
           is_member(copy->views[1], pair_member(turned, pairs_neighbours, 0)) &&
           is_member(second->views[0], pair_member(x, pairs_neighbours, 0)) &&
           is_member(second->views[1], pair_member(turned, pairs_neighbours, 1));
}

/* `operands` are x, the cosines, the sines and the result. */
static bool become_rotary(graph *g, graph_node *n, const view operands[4], bool pairs_neighbours)
{
    view v[4];
    for (int i = 0; i < 4; i++) {
        v[i] = operands[i];
        if (v[i].dtype != TCH_FLOAT32 || v[i].strides[v[i].rank - 1] != 1)
            return false;
        while (v[i].rank < 4)
            v[i] = view_unsqueeze(v[i], 0);
    }
    const cpu_rotary rotary = {{v->shape[0], v->shape[1]}, v->shape[2],       v->shape[3],
                               pairs_neighbours,           strides_of(&v[0]), strides_of(&v[1]),
                               strides_of(&v[2]),          strides_of(&v[3])};
    replace_node(g, n, &rotary_kernel, "rotary", operands, 4, &rotary, sizeof rotary);
    return true;
}

static void fuse(graph *g, graph_node *sum, const graph_node *copy)
{
    const graph_node *terms[] = {maker_of(&sum->views[0]), maker_of(&sum->views[1])};
    const view out = *node_output(sum);
    if (!is_map_of(terms[0], CPU_MUL) || !is_map_of(terms[1], CPU_MUL) ||
        node_reads_mutated(terms[0]) || node_reads_mutated(terms[1]) || out.rank == 0 ||
        out.rank > 4 || view_last_size(&out) % 2 != 0)
        return;
    /* The sum and each product may have their operands either way round. */
    for (int way = 0; way < 16; way++) {
        const int first = way & 1, x_at = way >> 1 & 1, turned_at = way >> 2 & 1;
        const bool pairs_neighbours = way >> 3;
        const view *straight = terms[first]->views, *crossed = terms[1 - first]->views;
        if (match_turn(copy, straight[x_at], crossed[turned_at], pairs_neighbours) &&
            become_rotary(g, sum,
                          (view[]){straight[x_at], straight[1 - x_at], crossed[1 - turned_at], out},
                          pairs_neighbours))
            return;
    }
}

void pass_fuse_rotary(graph *g)
{
    const graph_node *latest_join = NULL; /* the first of two copies in a row */
    FOR_EACH_NODE(n, g) {
        if (n->kernel == &copy_kernel && n->next != NULL && n->next->kernel == &copy_kernel)
            latest_join = n;
        else if (latest_join != NULL && is_map_of(n, CPU_ADD))
            fuse(g, n, latest_join);
    }
}
