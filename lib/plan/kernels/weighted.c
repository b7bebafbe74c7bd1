/* The kernels that pack their weights. */
#include <torchc/ops.h>

#include "plan/frame.h"
#include "plan/kernels/kernels.h"
#include "plan/kernels/map.h"
#include "plan/packed.h"

static const float *elements_of(const view *v)
{
    return (const float *)v->buffer->data + v->offset;
}

static view scaled_weight(graph *g, const conv_settings *c)
{
    if (c->scales == NULL)
        return c->weight;
    int64_t channels = c->conv.out_channels;
    tch_tensor *scales = tch_tensor_from_data(g->scope, c->scales, (size_t)channels * sizeof(float),
                                              TCH_FLOAT32, TCH_INTS(channels, 1, 1, 1));
    return graph_constant(g, tch_mul(g->scope, graph_tensor(g, &c->weight), scales));
}

static bool follows_relu(const graph_node *n)
{
    const graph_node *before = n->views[CONV_IN].buffer->writer;
    if (before == NULL || (before->kernel != &map_kernel && before->kernel != &conv_kernel))
        return false;
    const map_settings *map = before->settings;
    const conv_settings *layer = before->settings;
    cpu_function last = before->kernel == &map_kernel ? map->steps[map->step_count - 1].function
                                                      : layer->conv.activation;
    return last.kind == CPU_RELU;
}

/* A sum that overflows only costs a short cut. */
static bool is_finite(graph *g, const view *v)
{
    return isfinite(tch_tensor_item(g->scope, tch_sum(g->scope, graph_tensor(g, v))));
}

static void prepare_conv(graph *g, graph_node *n)
{
    conv_settings *c = n->settings;
    view weight = scaled_weight(g, c);
    c->conv.allows_bfloat16 = g->allows_bfloat16;
    c->conv.expects_zeros = follows_relu(n) && is_finite(g, &weight);
    cpu_conv_prepare(&c->conv, g->workers);
    n->room = c->conv.room_bytes;
    n->method = c->conv.method;
    packed_weights packed = packed_begin(g, c->conv.packed_bytes);
    if (packed.data == NULL)
        return;
    cpu_conv_pack(&c->conv, elements_of(&weight), weight.strides, c->bias, packed.data);
    c->packed = packed_end(g, packed);
}

static bool run_conv(const run_frame *frame, const graph_node *n, void *const *operands)
{
    const conv_settings *c = n->settings;
    cpu_conv_run(&frame->team.crew, &c->conv, c->packed, operands[CONV_IN], operands[CONV_RESIDUAL],
                 operands[CONV_OUT]);
    return true;
}

const node_kernel conv_kernel = {"conv", prepare_conv, run_conv};

static void prepare_recurrent(graph *g, graph_node *n)
{
    recurrent_settings *r = n->settings;
    r->layer.allows_bfloat16 = g->allows_bfloat16;
    cpu_recurrent_prepare(&r->layer, g->workers);
    n->room = r->layer.room_bytes;
    const float *weight = graph_floats(g, &r->weight);
    const float *bias = graph_floats(g, &r->bias);
    packed_weights packed = packed_begin(g, r->layer.packed_bytes);
    if (packed.data == NULL)
        return;
    cpu_recurrent_pack(&r->layer, weight, bias, packed.data);
    r->packed = packed_end(g, packed);
}

static bool run_recurrent(const run_frame *frame, const graph_node *n, void *const *operands)
{
    const recurrent_settings *r = n->settings;
    cpu_recurrent_run(&frame->team.crew, &r->layer, r->packed, operands[0],
                      (const float *[]){operands[1], operands[2]}, operands[3],
                      (float *[]){operands[4], operands[5]});
    return true;
}

const node_kernel recurrent_kernel = {"recurrent", prepare_recurrent, run_recurrent};
