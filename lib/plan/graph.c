#include "plan/graph.h"

#include "base/names.h"
#include "plan/store.h"

bool node_reads_mutated(const graph_node *n)
{
    for (size_t i = 0; i < n->input_count; i++) {
        if (n->views[i].buffer != NULL && n->views[i].buffer->is_mutated)
            return true;
    }
    return false;
}

bool node_writes_input(const graph_node *n)
{
    for (size_t i = n->input_count; i < n->count; i++) {
        if (n->views[i].buffer != NULL && n->views[i].buffer->home == HOME_INPUT)
            return true;
    }
    return false;
}

void graph_free(graph *g)
{
    for (size_t i = 0; i < g->handle_count; i++)
        handle_release(g->handles[i]);
    free(g->handles);
    store_leave(g);
    arena_free(&g->memory);
}

void *graph_allocate(graph *g, size_t count, size_t size)
{
    return scope_ok(g->scope) ? arena_take(g->scope, &g->memory, count * size) : NULL;
}

void *graph_copy(graph *g, const void *items, size_t count, size_t size)
{
    return scope_ok(g->scope) ? arena_copy(g->scope, &g->memory, items, count * size) : NULL;
}

void *graph_keep(graph *g, const void *handle)
{
    if (!scope_ok(g->scope) ||
        !scope_require(g->scope, array_make_room(&g->handles, g->handle_count, sizeof *g->handles),
                       TCH_ERR_MEMORY, "out of memory"))
        return NULL;
    return g->handles[g->handle_count++] = handle_retain(handle);
}

graph_buffer *graph_add_buffer(graph *g, buffer_home home, size_t bytes)
{
    /* However a model's sizes combine, no place in a workspace may overflow. */
    const size_t most_bytes = SIZE_MAX / 8;
    if (scope_ok(g->scope) && scope_require(g->scope, bytes <= most_bytes - g->buffer_bytes,
                                            TCH_ERR_MEMORY, "the model's tensors are too large"))
        g->buffer_bytes += bytes;
    graph_buffer *buffer = graph_copy(g, &(graph_buffer){home, .bytes = bytes}, 1, sizeof *buffer);
    return buffer != NULL ? buffer : &g->stand_in;
}

view graph_add_tensor(graph *g, view like, dim_order order)
{
    if (!has_modest_size(&like)) {
        like.buffer = graph_add_buffer(g, HOME_SCRATCH, SIZE_MAX);
        for (int d = 0; d < like.rank; d++)
            like.shape[d] = 1;
    } else {
        like.buffer = graph_add_buffer(g, HOME_SCRATCH, view_bytes(&like));
    }
    return view_packed(like, order);
}

graph_node *graph_add_node(graph *g, const node_kernel *kernel, const view *views,
                           size_t input_count, size_t count, const void *settings, size_t size)
{
    graph_node made = {.kernel = kernel,
                       .settings = graph_copy(g, settings, 1, size),
                       .input_count = input_count,
                       .count = count,
                       .views = graph_copy(g, views, count, sizeof *views),
                       .operators = g->operators};
    graph_node *n = graph_copy(g, &made, 1, sizeof made);
    if (n != NULL)
        graph_append(g, n);
    return n;
}

void graph_append(graph *g, graph_node *n)
{
    n->next = NULL;
    *g->end = n;
    g->end = &n->next;
}

graph_node *graph_take_nodes(graph *g)
{
    graph_node *first = g->first;
    g->first = NULL;
    g->end = &g->first;
    return first;
}

const char *graph_join_operators(graph *g, const graph_node *first, const graph_node *second)
{
    /* The nodes of one operator share its name. */
    size_t known = strlen(first->operators);
    size_t added = strlen(second->operators);
    if (known >= added && strcmp(first->operators + known - added, second->operators) == 0)
        return first->operators;
    const char *joined = scope_printf(g->scope, "%s %s", first->operators, second->operators);
    joined = joined != NULL ? graph_copy(g, joined, strlen(joined) + 1, 1) : NULL;
    return joined != NULL ? joined : "";
}

static void forget_uses(const view *views, size_t count)
{
    for (const view *v = views; v != views + count; v++) {
        if (v->buffer != NULL) {
            v->buffer->reads = 0;
            v->buffer->writer = v->buffer->last_user = NULL;
        }
    }
}

void graph_count_uses(graph *g)
{
    forget_uses(g->inputs, g->input_count);
    forget_uses(g->outputs, g->output_count);
    FOR_EACH_NODE(n, g)
        forget_uses(n->views, n->count);
    FOR_EACH_NODE(n, g) {
        for (size_t i = 0; i < n->count; i++) {
            graph_buffer *buffer = n->views[i].buffer;
            if (buffer == NULL)
                continue;
            buffer->last_user = n;
            if (i < n->input_count)
                buffer->reads++;
            else
                buffer->writer = n;
        }
    }
    for (size_t i = 0; i < g->output_count; i++)
        g->outputs[i].buffer->reads++;
    for (size_t i = 0; i < g->input_count; i++) {
        if (g->inputs[i].buffer != NULL)
            g->inputs[i].buffer->reads += g->inputs[i].buffer->is_mutated;
    }
}

bool view_describe(tch_scope *s, bridge_tensor *tensor, view *v)
{
    bridge_tensor_info info;
    bridge_storage_info storage;
    if (!bridge_tensor_describe(&s->context, tensor, &info) || info.shape.count > VIEW_MAX_RANK ||
        info.layout != TCH_LAYOUT_STRIDED ||
        !bridge_storage_describe(&s->context, tensor, &storage))
        return false;
    *v = (view){.dtype = info.dtype, .rank = (int)info.shape.count, .offset = storage.offset};
    for (int d = 0; d < v->rank; d++) {
        v->shape[d] = info.shape.data[d];
        v->strides[d] = info.strides.data[d];
    }
    return true;
}

bridge_tensor *view_over(tch_scope *s, const view *v, bridge_tensor *holder, size_t start)
{
    bridge_view geometry = {.dtype = v->dtype,
                            .offset = v->offset + (int64_t)(start / tch_dtype_size(v->dtype)),
                            .shape = view_shape(v),
                            .strides = view_strides(v)};
    return bridge_storage_view(&s->context, holder, &geometry);
}

void graph_attach(graph *g, graph_buffer *buffer, bridge_tensor *tensor)
{
    /* A tensor of our own, since the user's may be pointed at other memory. */
    view bytes = {.dtype = TCH_UINT8, .rank = 1, .shape = {1}, .strides = {1}};
    bridge_storage_info storage;
    if (!scope_ok(g->scope) || !bridge_storage_describe(&g->scope->context, tensor, &storage))
        return;
    bytes.shape[0] = (int64_t)(buffer->bytes = storage.bytes);
    buffer->tensor = tensor_adopt(g->scope, view_over(g->scope, &bytes, tensor, 0));
    buffer->data = storage.start;
}
