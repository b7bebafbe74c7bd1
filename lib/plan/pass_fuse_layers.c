/* A layer takes in the elementwise node that alone reads its result, and moves down to its place.
 * The layer's old node is left for pass_prune. */
#include <float.h>
#include <math.h>

#include "plan/kernels/kernels.h"
#include "plan/kernels/map.h"
#include "plan/passes.h"

/* The layer whose whole result is this input of `map`, in the layout of the map's own; or NULL. */
static graph_node *layer_behind(const graph_node *map, size_t input)
{
    const view *v = &map->views[input];
    graph_node *layer = v->buffer->writer;
    if (layer == NULL || layer->kernel != &conv_kernel || v->buffer->reads != 1 ||
        v->buffer->is_mutated || v->dtype != TCH_FLOAT32 || !view_is_whole(v) ||
        !view_same_layout(v, node_output(map)) || node_reads_mutated(layer))
        return NULL;
    return ((const conv_settings *)layer->settings)->conv.activation.kind == CPU_IDENTITY ? layer
                                                                                          : NULL;
}

/* A constant's number for each channel of `out`, or NULL if it has others or is not finite. They
 * last as long as the graph's scope. */
static float *numbers_per_channel(graph *g, const view *constant, const view *out, int64_t channels)
{
    if (!view_is_constant(constant) || constant->dtype != TCH_FLOAT32)
        return NULL;
    /* The innermost dimensions of `out` make up its channels. */
    cpu_copy copy = {.element_size = sizeof(float)};
    int64_t covered = 1;
    for (int d = 0; d < out->rank; d++) {
        if (out->shape[d] == 1)
            continue;
        if (channels % (out->strides[d] * out->shape[d]) == 0) {
            covered *= copy.shape[copy.rank] = out->shape[d];
            copy.from_strides[copy.rank] = constant->strides[d];
            copy.to_strides[copy.rank++] = out->strides[d];
        } else if (constant->strides[d] != 0) {
            return NULL;
        }
    }
    const float *first = (const float *)constant->buffer->data + constant->offset;
    float *numbers = scope_reserve(g->scope, (size_t)channels, sizeof *numbers);
    if (numbers == NULL)
        return NULL;
    cpu_thread_pool alone = cpu_alone(NULL);
    cpu_copy_prepare(&copy);
    cpu_copy_run(&alone, &copy, first, numbers);
    /* A dimension that spans both channels and pixels repeats the constant. */
    for (int64_t c = covered; c < channels; c++)
        numbers[c] = numbers[c - covered];
    int infinite = 0;
#pragma omp simd reduction(| : infinite)
    for (int64_t c = 0; c < channels; c++)
        infinite |= !(fabsf(numbers[c]) <= FLT_MAX);
    return infinite ? NULL : numbers;
}

static bool fold(graph *g, conv_settings *c, cpu_function_kind kind, float *numbers)
{
    const int64_t count = c->conv.out_channels;
    const float **changed = kind == CPU_MUL ? &c->scales : &c->bias;
    const cpu_operand given = {numbers, 1}, zero = {&(float){0}, 0};
    if (kind == CPU_MUL && c->bias != NULL) {
        float *bias = scope_reserve(g->scope, (size_t)count, sizeof *bias);
        if (bias == NULL)
            return false;
        cpu_apply((cpu_function){.kind = kind}, (cpu_operand[]){{c->bias, 1}, given}, bias, count);
        c->bias = bias;
    }
    if (*changed != NULL || kind == CPU_SUB)
        cpu_apply((cpu_function){.kind = kind},
                  (cpu_operand[]){*changed != NULL ? (cpu_operand){*changed, 1} : zero, given},
                  numbers, count);
    *changed = numbers;
    return true;
}

/* Changes the layer so that it does the map's one step too. */
static bool take_step(graph *g, graph_node *layer, const graph_node *map, size_t input)
{
    conv_settings *c = layer->settings;
    cpu_function function = ((const map_settings *)map->settings)->steps[0].function;
    if (map->input_count == 1) {
        c->conv.activation = function;
        return true;
    }
    view *residual = &layer->views[CONV_RESIDUAL];
    bool folds = function.kind == CPU_ADD || function.kind == CPU_MUL ||
                 (function.kind == CPU_SUB && input == 0);
    if (!folds || residual->buffer != NULL)
        return false;
    const view *other = &map->views[1 - input];
    float *numbers = numbers_per_channel(g, other, node_output(map), c->conv.out_channels);
    if (numbers != NULL)
        return fold(g, c, function.kind, numbers);
    if (function.kind != CPU_ADD || other->dtype != TCH_FLOAT32 ||
        !view_same_layout(other, node_output(map)))
        return false;
    *residual = *other;
    c->conv.residual_stride = c->conv.out_channels;
    return true;
}

static void fuse(graph *g, graph_node *map, size_t input)
{
    graph_node *layer = layer_behind(map, input);
    view *views = layer != NULL ? graph_allocate(g, layer->count, sizeof(view)) : NULL;
    if (views == NULL || !take_step(g, layer, map, input))
        return;
    memcpy(views, layer->views, layer->count * sizeof(view));
    views[CONV_OUT] = *node_output(map);
    graph_node fused = *layer;
    fused.next = map->next;
    fused.views = views;
    fused.operators = graph_join_operators(g, layer, map);
    *map = fused;
}

void pass_fuse_layers(graph *g)
{
    FOR_EACH_NODE(n, g) {
        for (size_t input = 0; n->kernel == &map_kernel && input < n->input_count; input++)
            fuse(g, n, input);
    }
}
