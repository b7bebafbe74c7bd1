/* RMS norm, as models spell it out: x * rsqrt(mean(x * x) + epsilon), and then a weight. The nodes
 * that it replaces are left for pass_prune. */
#include "cpu/rows.h"
#include "plan/kernels/kernels.h"
#include "plan/passes.h"
#include "plan/pattern.h"

static bool is_one_number(const view *v)
{
    bool is_one = view_is_constant(v) && v->dtype == TCH_FLOAT32;
    for (int d = 0; d < v->rank; d++)
        is_one &= v->shape[d] == 1 || v->strides[d] == 0;
    return is_one;
}

/* Whether `factors` has, for each row of `x`, the inverse of its root mean square. */
static bool match_factors(const view *x, view factors, cpu_norm *norm)
{
    const int last = x->rank - 1;
    if (last < 0 || x->strides[last] != 1 || factors.strides[last] != 0)
        return false;
    factors.shape[last] = 1;
    const graph_node *root = maker_of(&factors);
    const graph_node *add = is_map_of(root, CPU_RSQRT) ? maker_of(&root->views[0]) : NULL;
    if (!is_map_of(add, CPU_ADD) || !is_one_number(&add->views[1]))
        return false;
    const graph_node *mean = maker_of(&add->views[0]);
    const graph_node *square =
        mean != NULL && mean->kernel == &sum_kernel ? maker_of(&mean->views[0]) : NULL;
    if (!is_map_of(square, CPU_MUL) || !view_equals(&square->views[0], x) ||
        !view_equals(&square->views[1], x))
        return false;
    const cpu_sum *sum = mean->settings;
    const view *epsilon = &add->views[1];
    *norm = (cpu_norm){sum->outer, sum->summed,
                       ((const float *)epsilon->buffer->data)[epsilon->offset], false};
    return sum->summed == x->shape[last] && sum->inner == 1 && sum->scale == 1 / (float)sum->summed;
}

static void become_norm(graph *g, graph_node *n, const cpu_norm *norm, view x, view weight)
{
    replace_node(g, n, &norm_kernel, "rms_norm", (view[]){x, weight, {0}, *node_output(n)}, 4, norm,
                 sizeof *norm);
}

static bool is_row_weight(const view *v)
{
    bool is_row = v->dtype == TCH_FLOAT32 && v->strides[v->rank - 1] == 1;
    for (int d = 0; d < v->rank - 1; d++)
        is_row &= v->shape[d] == 1 || v->strides[d] == 0;
    return is_row;
}

static void fuse(graph *g, graph_node *product, size_t input)
{
    const view x = product->views[input], other = product->views[1 - input];
    if (x.dtype != TCH_FLOAT32 || x.buffer->is_mutated || !view_is_dense(&x) ||
        !view_same_layout(&x, node_output(product)))
        return;
    cpu_norm norm;
    const graph_node *before = maker_of(&x);
    if (match_factors(&x, other, &norm)) {
        become_norm(g, product, &norm, x, (view){0});
    } else if (before != NULL && before->kernel == &norm_kernel && x.buffer->reads == 1 &&
               before->views[1].buffer == NULL && before->views[2].buffer == NULL &&
               !node_reads_mutated(before) && x.strides[x.rank - 1] == 1 && is_row_weight(&other)) {
        norm = *(const cpu_norm *)before->settings;
        if (!norm.centers && norm.width == view_last_size(&x))
            become_norm(g, product, &norm, before->views[0], other);
    }
}

void pass_fuse_norms(graph *g)
{
    FOR_EACH_NODE(n, g) {
        for (size_t input = 0; input < 2 && is_map_of(n, CPU_MUL); input++)
            fuse(g, n, input);
    }
}
