/* A linear layer of whose result only some consecutive rows are read makes only those. So a
 * language model that keeps the last position's logits does not pay for the others. */
#include "plan/kernels/kernels.h"
#include "plan/kernels/map.h"
#include "plan/passes.h"

/* `v` is `rows` rows that are `stride` apart. */
static void keep_rows(view *v, int64_t first, int64_t rows, int64_t width, int64_t stride)
{
    if (v->buffer != NULL)
        *v = (view){v->buffer, v->dtype, 2, v->offset + first * stride, {rows, width}, {stride, 1}};
}

/* `read` is the only use of the layer's result. */
static void hoist(graph_node *layer, view *read)
{
    cpu_conv *c = &((conv_settings *)layer->settings)->conv;
    int64_t last = read->offset;
    for (int d = 0; d < read->rank; d++)
        last += (read->shape[d] - 1) * read->strides[d];
    const int64_t width = c->out_channels;
    const int64_t first = read->offset / width, rows = last / width - first + 1;
    if (!conv_is_linear(c) || c->out_stride != width ||
        rows * width >= view_count(node_output(layer)))
        return;
    keep_rows(&layer->views[CONV_IN], first, rows, c->in_channels, c->in_stride);
    keep_rows(&layer->views[CONV_RESIDUAL], first, rows, width, c->residual_stride);
    keep_rows(&layer->views[CONV_OUT], 0, rows, width, width);
    c->window = (cpu_window){1, {1, rows}, {1, rows}, {1, 1}, {1, 1}, {0, 0}, {1, 1}};
    read->buffer->bytes = view_bytes(node_output(layer));
    read->offset -= first * width;
}

void pass_hoist_slices(graph *g)
{
    FOR_EACH_NODE(n, g) {
        /* Some other kernels, such as a gather, reach beyond their views. */
        const bool is_bounded =
            n->kernel == &copy_kernel || n->kernel == &map_kernel || n->kernel == &round_kernel;
        for (size_t i = 0; is_bounded && i < n->input_count; i++) {
            const graph_buffer *buffer = n->views[i].buffer;
            graph_node *layer = buffer != NULL ? buffer->writer : NULL;
            if (layer != NULL && layer->kernel == &conv_kernel && buffer->reads == 1 &&
                buffer->home == HOME_SCRATCH && !buffer->is_mutated &&
                view_is_whole(node_output(layer)) && n->views[i].dtype == TCH_FLOAT32)
                hoist(layer, &n->views[i]);
        }
    }
}
