/* The kernels that have no weights to pack. */
#include "cpu/grid_sample.h"
#include "cpu/halves.h"
#include "cpu/indexing.h"
#include "cpu/matmul.h"
#include "cpu/pool.h"
#include "cpu/resample.h"
#include "cpu/rotary.h"
#include "cpu/rows.h"
#include "cpu/scan.h"
#include "plan/frame.h"
#include "plan/kernels/kernels.h"

#define DEFINE_KERNEL(name, prepare, ...)                                                      \
    static bool run_##name(const run_frame *frame, const graph_node *n, void *const *operands) \
    {                                                                                          \
        cpu_##name##_run(&frame->team.thread_pool, n->settings, __VA_ARGS__);                  \
        return true;                                                                           \
    }                                                                                          \
    const node_kernel name##_kernel = {#name, prepare, run_##name}

static void prepare_matmul(graph *g, graph_node *n)
{
    const cpu_matmul *m = n->settings;
    n->workspace = cpu_matmul_workspace(m, g->workers);
    n->multiplications = view_count(node_output(n)) * m->depth;
}

static void prepare_attention(graph *g, graph_node *n)
{
    const cpu_attention *a = n->settings;
    n->workspace = cpu_attention_workspace(a, g->workers);
    n->multiplications =
        a->batch[0] * a->batch[1] * a->queries * a->keys * (a->width + a->value_width);
}

static void prepare_sort(graph *g, graph_node *n)
{
    n->workspace = cpu_sort_workspace(n->settings, g->workers);
}

DEFINE_KERNEL(copy, NULL, operands[0], operands[1]);
DEFINE_KERNEL(matmul, prepare_matmul, operands[0], operands[1], operands[2]);
DEFINE_KERNEL(attention, prepare_attention, operands[0], operands[1], operands[2], operands[3],
              operands[4]);
DEFINE_KERNEL(norm, NULL, operands[0], operands[1], operands[2], operands[3]);
DEFINE_KERNEL(rotary, NULL, operands[0], operands[1], operands[2], operands[3]);
DEFINE_KERNEL(softmax, NULL, operands[0], operands[1]);
DEFINE_KERNEL(sum, NULL, operands[0], operands[1]);
DEFINE_KERNEL(extreme, NULL, operands[0], operands[1]);
DEFINE_KERNEL(round, NULL, operands[0], operands[1]);
DEFINE_KERNEL(scan, NULL, operands[0], operands[1], operands[2]);
DEFINE_KERNEL(sort, prepare_sort, operands[0], operands[1]);
DEFINE_KERNEL(grid_sample, NULL, operands[0], operands[1], operands[2]);
DEFINE_KERNEL(pool, NULL, operands[0], operands[1]);
DEFINE_KERNEL(resample, NULL, operands[0], operands[1]);

void add_copy(graph *g, view from, view to)
{
    if (view_count(&to) == 0)
        return;
    cpu_copy copy = {.rank = to.rank, .element_size = (int)tch_dtype_size(to.dtype)};
    memcpy(copy.shape, to.shape, sizeof copy.shape);
    memcpy(copy.from_strides, from.strides, sizeof copy.from_strides);
    memcpy(copy.to_strides, to.strides, sizeof copy.to_strides);
    cpu_copy_prepare(&copy);
    ADD_NODE(g, copy_kernel, copy, 1, from, to);
}

/* ---- These give up a run on a bad index or divisor, and libtorch then says what is wrong ---- */

static bool run_general_map(const run_frame *frame, const graph_node *n, void *const *operands)
{
    return cpu_general_map_run(&frame->team.thread_pool, n->settings, (const void *const *)operands,
                               operands[n->input_count]);
}

static bool run_gather(const run_frame *frame, const graph_node *n, void *const *operands)
{
    return cpu_gather_run(&frame->team.thread_pool, n->settings, operands[0],
                          (const int64_t *const *)operands + 1, operands[n->input_count]);
}

static bool run_scatter(const run_frame *frame, const graph_node *n, void *const *operands)
{
    (void)frame;
    return cpu_scatter_run(n->settings, operands[0], (const int64_t *const *)operands + 1,
                           operands[n->input_count]);
}

const node_kernel general_map_kernel = {"general", NULL, run_general_map};
const node_kernel gather_kernel = {"gather", NULL, run_gather};
const node_kernel scatter_kernel = {"scatter", NULL, run_scatter};
