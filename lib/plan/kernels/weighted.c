/* The kernels that pack their weights. */
#include <float.h>
#include <math.h>

#include "plan/frame.h"
#include "plan/kernels/kernels.h"
#include "plan/kernels/map.h"
#include "plan/store.h"

static const float *elements_of(const view *v)
{
    return (const float *)v->buffer->data + v->offset;
}

/* The weight, or a copy, in which the elements of each output channel lie together with no gaps. */
static view with_dense_channels(graph *g, view weight)
{
    return view_is_dense(&weight) && weight.strides[0] * weight.shape[0] == view_count(&weight)
               ? weight
               : constant_copy(g, weight, &(void *){NULL});
}

static view scaled_weight(graph *g, const conv_settings *c)
{
    if (c->scales == NULL)
        return c->weight;
    view weight = with_dense_channels(g, c->weight);
    void *data = NULL;
    view scaled = constant_new(g, weight, &data);
    memcpy(scaled.strides, weight.strides, sizeof scaled.strides);
    int64_t length = view_count(&scaled) / scaled.shape[0];
    for (int64_t k = 0; data != NULL && k < scaled.shape[0]; k++)
        cpu_apply((cpu_function){.kind = CPU_MUL},
                  (cpu_operand[]){{elements_of(&weight) + k * length, 1}, {&c->scales[k], 0}},
                  (float *)data + k * length, length);
    return scaled;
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

static void test_finite(graph *g, const graph_node *n, void *is_finite)
{
    view weight = scaled_weight(g, n->settings);
    weight = view_is_dense(&weight) ? weight : with_dense_channels(g, weight);
    if (!scope_ok(g->scope))
        return;
    const float *elements = elements_of(&weight);
    int64_t count = view_count(&weight);
    int infinite = 0;
#pragma omp simd reduction(| : infinite)
    for (int64_t i = 0; i < count; i++)
        infinite |= !(fabsf(elements[i]) <= FLT_MAX);
    *(bool *)is_finite = !infinite;
}

static bool has_finite_weights(graph *g, const graph_node *n)
{
    const conv_settings *c = n->settings;
    const bool *is_finite = store_make(
        g, n, &(store_recipe){c->weight, {(intptr_t)c->scales}, sizeof(bool), false, test_finite});
    return is_finite != NULL && *is_finite;
}

static void pack_conv(graph *g, const graph_node *n, void *packed)
{
    const conv_settings *c = n->settings;
    view weight = scaled_weight(g, c);
    if (scope_ok(g->scope))
        cpu_conv_pack(&c->conv, elements_of(&weight), weight.strides, c->bias, packed);
}

static void prepare_conv(graph *g, graph_node *n)
{
    conv_settings *c = n->settings;
    cpu_conv *conv = &c->conv;
    c->scales = store_floats(g, c->scales, conv->out_channels);
    c->bias = store_floats(g, c->bias, conv->out_channels);
    conv->allows_bfloat16 = g->allows_bfloat16;
    conv->expects_zeros = follows_relu(n) && has_finite_weights(g, n);
    cpu_conv_prepare(conv, g->workers);
    n->workspace = conv->workspace_bytes;
    n->method = conv->method;
    n->multiplications = view_count(node_output(n)) / conv->out_channels * view_count(&c->weight);
    c->packed =
        store_make(g, n,
                   &(store_recipe){c->weight,
                                   {(intptr_t)c->scales, (intptr_t)c->bias, (intptr_t)conv->how,
                                    conv->groups, conv->product.format, conv->winograd_tile},
                                   conv->packed_bytes,
                                   true,
                                   pack_conv});
}

static bool run_conv(const run_frame *frame, const graph_node *n, void *const *operands)
{
    const conv_settings *c = n->settings;
    cpu_conv_run(&frame->team.thread_pool, &c->conv, c->packed, operands[CONV_IN],
                 operands[CONV_RESIDUAL], operands[CONV_OUT]);
    return true;
}

const node_kernel conv_kernel = {"conv", prepare_conv, run_conv};

static void pack_recurrent(graph *g, const graph_node *n, void *packed)
{
    const recurrent_settings *r = n->settings;
    const float *weight = graph_floats(g, &r->weight);
    const float *bias = graph_floats(g, &r->bias);
    if (scope_ok(g->scope))
        cpu_recurrent_pack(&r->layer, weight, bias, packed);
}

static void prepare_recurrent(graph *g, graph_node *n)
{
    recurrent_settings *r = n->settings;
    cpu_recurrent *layer = &r->layer;
    layer->allows_bfloat16 = g->allows_bfloat16;
    cpu_recurrent_prepare(layer, g->workers);
    n->workspace = layer->workspace_bytes;
    n->multiplications = layer->length * layer->batch * view_count(&r->weight);
    const float *bias = store_floats(g, graph_floats(g, &r->bias), r->weight.shape[0]);
    r->packed = store_make(g, n,
                           &(store_recipe){r->weight,
                                           {(intptr_t)bias, layer->cell, layer->format},
                                           layer->packed_bytes,
                                           true,
                                           pack_recurrent});
}

static bool run_recurrent(const run_frame *frame, const graph_node *n, void *const *operands)
{
    const recurrent_settings *r = n->settings;
    cpu_recurrent_run(&frame->team.thread_pool, &r->layer, r->packed, operands[0],
                      (const float *[]){operands[1], operands[2]}, operands[3],
                      (float *[]){operands[4], operands[5]});
    return true;
}

const node_kernel recurrent_kernel = {"recurrent", prepare_recurrent, run_recurrent};
