/* The kernels that have no weights to pack. */
#include "cpu/matmul.h"
#include "cpu/pool.h"
#include "cpu/resample.h"
#include "cpu/rows.h"
#include "plan/frame.h"
#include "plan/kernels/kernels.h"

#define DEFINE_KERNEL(name, prepare, ...)                                                      \
    static bool run_##name(const run_frame *frame, const graph_node *n, void *const *operands) \
    {                                                                                          \
        cpu_##name##_run(&frame->team.crew, n->settings, __VA_ARGS__);                         \
        return true;                                                                           \
    }                                                                                          \
    const node_kernel name##_kernel = {#name, prepare, run_##name}

static void prepare_matmul(graph *g, graph_node *n)
{
    n->room = cpu_matmul_room(n->settings, g->workers);
}

static void prepare_attention(graph *g, graph_node *n)
{
    n->room = cpu_attention_room(n->settings, g->workers);
}

DEFINE_KERNEL(copy, NULL, operands[0], operands[1]);
DEFINE_KERNEL(matmul, prepare_matmul, operands[0], operands[1], operands[2]);
DEFINE_KERNEL(attention, prepare_attention, operands[0], operands[1], operands[2], operands[3],
              operands[4]);
DEFINE_KERNEL(norm, NULL, operands[0], operands[1], operands[2], operands[3]);
DEFINE_KERNEL(softmax, NULL, operands[0], operands[1]);
DEFINE_KERNEL(sum, NULL, operands[0], operands[1]);
DEFINE_KERNEL(pool, NULL, operands[0], operands[1]);
DEFINE_KERNEL(resample, NULL, operands[0], operands[1]);

void add_copy(graph *g, view from, view to)
{
    if (view_count(&to) == 0)
        return;
    cpu_copy copy = {.rank = to.rank, .element_size = (int)tch_dtype_size(to.dtype)};
    memcpy(copy.shape, to.shape, sizeof copy.shape);
    memcpy(copy.from_steps, from.strides, sizeof copy.from_steps);
    memcpy(copy.to_steps, to.strides, sizeof copy.to_steps);
    cpu_copy_prepare(&copy);
    ADD_NODE(g, copy_kernel, copy, 1, from, to);
}

/* An index out of range gives up the run, and libtorch then says what is wrong. */
static bool run_embedding(const run_frame *frame, const graph_node *n, void *const *operands)
{
    (void)frame;
    const view *table = &n->views[0];
    const float *rows = operands[0];
    const int64_t *indices = operands[1];
    float *out = operands[2];
    int64_t width = table->shape[1];
    for (int64_t i = 0, count = view_count(&n->views[1]); i < count; i++) {
        if (indices[i] < 0 || indices[i] >= table->shape[0])
            return false;
        memcpy(out + i * width, rows + indices[i] * table->strides[0], (size_t)width * sizeof *out);
    }
    return true;
}

const node_kernel embedding_kernel = {"embedding", NULL, run_embedding};
