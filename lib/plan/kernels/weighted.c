/* The kernels that pack their weights. */
#include "plan/frame.h"
#include "plan/kernels/conv_weight.h"
#include "plan/kernels/map.h"
#include "plan/store.h"

static bool follows_relu(const graph_node *n)
{
    const graph_node *before = n->views[CONV_IN].buffer->writer;
    if (before == NULL || (before->kernel != &map_kernel && before->kernel != &conv_kernel))
        return false;
    const map_settings *map = before->settings;
    const conv_settings *layer = before->settings;
    cpu_function last = before->kernel == &map_kernel ? map->steps[map->step_count - 1].function
                                                      : layer->conv.activation;
    return last.kind == CPU_RELU || (last.kind == CPU_CLAMP && last.a == 0);
}

static void prepare_conv(graph *g, graph_node *n)
{
    const conv_settings *c = n->settings;
    conv_weight_prepare(g, n, follows_relu(n));
    n->workspace = c->conv.workspace_bytes;
    n->method = c->conv.method;
    n->multiplications = view_count(node_output(n)) / c->conv.out_channels * view_count(&c->weight);
}

static bool run_conv(const run_frame *frame, const graph_node *n, void *const *operands)
{
    const conv_settings *c = n->settings;
    cpu_conv_run(&frame->team.thread_pool, &c->conv, c->packed, operands[CONV_IN],
                 operands[CONV_RESIDUAL], operands[CONV_OUT]);
    return true;
}

const node_kernel conv_kernel = {"conv", prepare_conv, run_conv};

static bool run_joined(const run_frame *frame, const graph_node *n, void *const *operands)
{
    const conv_settings *const *layers = ((const joined_settings *)n->settings)->layers;
    conv_job jobs[MOST_JOINED_LAYERS];
    for (size_t i = 0; i + 1 < n->count; i++)
        jobs[i] =
            (conv_job){&layers[i]->conv, layers[i]->packed, operands[0], NULL, operands[1 + i]};
    cpu_conv_run_joined(&frame->team.thread_pool, jobs, n->count - 1);
    return true;
}

const node_kernel joined_kernel = {"conv", NULL, run_joined};

static void prepare_lookup(graph *g, graph_node *n)
{
    conv_weight_prepare(g, n, false);
}

typedef struct {
    const conv_settings *table;
    const int64_t *indices;
    float *out;
} lookup_job;

static void look_up_rows(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const lookup_job *job = data;
    const cpu_conv *conv = &job->table->conv;
    for (int64_t i = begin; i < end; i++)
        cpu_conv_read_row(conv, job->table->packed, job->indices[i],
                          job->out + i * conv->in_channels);
}

static bool run_lookup(const run_frame *frame, const graph_node *n, void *const *operands)
{
    const lookup_job job = {n->settings, operands[0], operands[1]};
    const int64_t count = view_count(&n->views[0]), cost_of_a_number = 16;
    for (int64_t i = 0; i < count; i++) {
        if (job.indices[i] < 0 || job.indices[i] >= job.table->conv.out_channels)
            return false;
    }
    cpu_run(&frame->team.thread_pool, count, cost_of_a_number * job.table->conv.in_channels,
            look_up_rows, &job);
    return true;
}

const node_kernel lookup_kernel = {"lookup", prepare_lookup, run_lookup};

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
    layer->allows_bfloat16 = g->precision == TCH_BFLOAT16;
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
