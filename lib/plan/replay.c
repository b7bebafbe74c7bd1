#include "plan/replay.h"

#include <time.h>

#include "memory/heap.h"
#include "plan/frame.h"
#include "plan/kernels/call.h"
#include "scope/span.h"

/* The start of a tensor of bytes. After it come the parts of a workspace_layout. */
typedef struct run_workspace {
    tch_tensor *tensor;
    size_t bytes;
    size_t touched_bytes; /* how many have no page faults left */
} run_workspace;

/* Where each part starts. */
typedef struct {
    size_t bases, holders, arguments, workspace, scratch;
    size_t undo;  /* for the inputs that the graph writes, if it undoes that */
    size_t spare; /* for outputs that overlap what the run reads */
    size_t end;
} workspace_layout;

static size_t written_bytes(const view *input)
{
    return input->buffer != NULL && input->buffer->is_mutated ? input->buffer->bytes : 0;
}

static workspace_layout layout_of(const graph *g)
{
    workspace_layout at = {.bases = sizeof(run_workspace)};
    at.holders = at.bases + g->space_count * sizeof(uintptr_t);
    at.arguments = at.holders + g->space_count * sizeof(void *);
    at.workspace = whole_lines(at.arguments + g->most_arguments * sizeof(void *));
    at.scratch = at.workspace + whole_lines(g->workspace_bytes);
    at.spare = at.undo = at.scratch + g->scratch_bytes;
    for (size_t i = 0; g->undoes_writes && i < g->input_count; i++)
        at.spare += whole_lines(written_bytes(&g->inputs[i]));
    at.end = at.spare;
    for (size_t i = 0; i < g->output_count; i++)
        at.end += whole_lines(g->outputs[i].buffer->bytes);
    return at;
}

static void workspace_free(run_workspace *w)
{
    if (w == NULL)
        return;
    size_t bytes = w->bytes;
    handle_release(w->tensor);
    heap_forget_size(bytes);
}

static run_workspace *workspace_take(tch_scope *s, workspace_pool *pool, size_t bytes)
{
    run_workspace *w = NULL;
    for (size_t i = 0; w == NULL && i < MAX_IDLE_WORKSPACES; i++) {
        if (atomic_load_explicit(&pool->idle[i], memory_order_relaxed) != NULL)
            w = atomic_exchange(&pool->idle[i], NULL);
    }
    if (LIKELY(w != NULL && w->bytes >= bytes))
        return w;
    workspace_free(w);
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    void *memory = NULL;
    tch_tensor *tensor = tensor_allocate(local, TCH_INTS((int64_t)bytes), TCH_UINT8, &memory);
    if (tensor == NULL)
        return NULL;
    w = memory;
    *w = (run_workspace){handle_retain(tensor), bytes, sizeof *w};
    return w;
}

static void workspace_give_back(workspace_pool *pool, run_workspace *w)
{
    for (size_t i = 0; i < MAX_IDLE_WORKSPACES; i++) {
        run_workspace *none = NULL;
        if (atomic_compare_exchange_strong(&pool->idle[i], &none, w))
            return;
    }
    workspace_free(w);
}

bool workspaces_prepare(tch_scope *s, workspace_pool *pool, const graph *g)
{
    workspace_layout at = layout_of(g);
    run_workspace *w = workspace_take(s, pool, at.end);
    if (w == NULL)
        return false;
    /* The first run should not wait for page faults. */
    if (at.spare > w->touched_bytes) {
        memset((char *)w + w->touched_bytes, 0, at.spare - w->touched_bytes);
        w->touched_bytes = at.spare;
    }
    workspace_give_back(pool, w);
    return true;
}

void workspaces_free(workspace_pool *pool)
{
    for (size_t i = 0; i < MAX_IDLE_WORKSPACES; i++)
        workspace_free(atomic_exchange(&pool->idle[i], NULL));
}

static void *address_of(const run_frame *frame, operand_place place)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): C cannot add to the null base of SPACE_FIXED */
    return (void *)(frame->bases[place.space] + place.offset);
}

static bool run_node(const run_frame *frame, const graph_node *n)
{
    void *operands[NODE_MAX_OPERANDS];
    for (size_t i = 0; n->places != NULL && i < n->count; i++)
        operands[i] = address_of(frame, n->places[i]);
    return n->kernel->run(frame, n, operands);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Our own kernels write nothing if they give up. */
static replay_outcome stop_at(const run_frame *frame, const graph *g, const graph_node *failed)
{
    replay_outcome if_whole = failed->kernel == &call_kernel ? REPLAY_GAVE_UP : REPLAY_REFUSED;
    if (g->undoes_writes)
        return if_whole;
    bool is_torn = failed->kernel == &call_kernel && node_writes_input(failed);
    for (const graph_node *n = g->first; n != failed; n = n->next)
        is_torn |= node_writes_input(n);
    if (is_torn)
        scope_fail(frame->scope, TCH_ERR_RANGE,
                   "%s met an index out of range, or a division by zero", failed->operators);
    return is_torn ? REPLAY_TORN : if_whole;
}

/* Each of these returns the node that gave up, or NULL. */
static const graph_node *run_untimed(const run_frame *frame, const graph *g)
{
    const graph_node *n = g->first;
    while (n != NULL && run_node(frame, n))
        n = n->next;
    return n;
}

static bool run_step(const run_frame *frame, const graph_node *n)
{
    SCOPE_SPAN(frame->scope, TCH_CATEGORY_STEP, n->operators);
    the_span.kernel = node_kernel_name(n);
    return run_node(frame, n);
}

static const graph_node *run_timed(const run_frame *frame, const graph *g, double *seconds)
{
    SCOPE_SPAN(frame->scope, TCH_CATEGORY_PLAN, g->runs_once ? "evaluate" : "replay");
    FOR_EACH_NODE(n, g) {
        double start = seconds != NULL ? now() : 0;
        if (!run_step(frame, n))
            return n;
        if (seconds != NULL)
            *seconds++ = now() - start;
    }
    return NULL;
}

static replay_outcome run_nodes(const run_frame *frame, const graph *g, double *seconds)
{
    const graph_node *failed = seconds != NULL || scope_is_profiled(frame->scope)
                                   ? run_timed(frame, g, seconds)
                                   : run_untimed(frame, g);
    if (failed != NULL)
        return stop_at(frame, g, failed);
    return scope_ok(frame->scope)                  ? REPLAY_DONE
           : g->writes_inputs && !g->undoes_writes ? REPLAY_TORN
                                                   : REPLAY_GAVE_UP;
}

/* Copies the inputs that the graph writes to `saved`, or back from there. */
static void copy_written(const graph *g, const replay_operands *operands, char *saved,
                         bool restores)
{
    for (size_t i = 0; i < g->input_count; i++) {
        size_t bytes = written_bytes(&g->inputs[i]);
        void *input = replay_input(g, operands, i)->data;
        if (bytes > 0)
            memcpy(restores ? input : saved, restores ? saved : input, bytes);
        saved += whole_lines(bytes);
    }
}

static bool overlap(const void *a, const graph_buffer *a_buffer, const void *b,
                    const graph_buffer *b_buffer)
{
    return b_buffer != NULL && (uintptr_t)a < (uintptr_t)b + b_buffer->bytes &&
           (uintptr_t)b < (uintptr_t)a + a_buffer->bytes;
}

/* Whether some memory is also that of a weight, or of an input other than the one at `except`. */
static bool is_read(const graph *g, const replay_operands *operands, const void *data,
                    const graph_buffer *buffer, size_t except)
{
    bool found = false;
    for (size_t k = 0; k < g->input_count; k++)
        found |= k != except &&
                 overlap(data, buffer, replay_input(g, operands, k)->data, g->inputs[k].buffer);
    for (const graph_buffer *weight = g->foreign; weight != NULL; weight = weight->next_foreign)
        found |= overlap(data, buffer, weight->data, weight);
    return found;
}

static bool outputs_overlap(const graph *g, const replay_operands *operands)
{
    const placed_tensor *outputs = operands->outputs;
    bool found = false;
    for (size_t i = 0; i < g->output_count; i++) {
        const graph_buffer *buffer = g->outputs[i].buffer;
        found |= is_read(g, operands, outputs[i].data, buffer, SIZE_MAX);
        for (size_t k = 0; k < i; k++)
            found |= overlap(outputs[i].data, buffer, outputs[k].data, g->outputs[k].buffer);
    }
    return found;
}

bool replay_claim_inputs(tch_scope *local, const graph *g, const replay_operands *operands)
{
    for (size_t i = 0; i < g->input_count; i++) {
        const graph_buffer *buffer = g->inputs[i].buffer;
        const placed_tensor *input = replay_input(g, operands, i);
        if (buffer != NULL && buffer->is_mutated &&
            (input->is_copy || is_read(g, operands, input->data, buffer, i) ||
             !bridge_tensor_mark_written(&local->context, input->impl)))
            return false;
    }
    return true;
}

static void set_space(const run_frame *frame, size_t space, placed_tensor tensor)
{
    frame->bases[space] = (uintptr_t)tensor.data;
    frame->holders[space] = tensor.impl;
}

replay_outcome replay(tch_scope *local, workspace_pool *pool, const graph *g,
                      const replay_operands *operands, double *seconds)
{
    const placed_tensor *outputs = operands->outputs;
    workspace_layout at = layout_of(g);
    run_workspace *w = workspace_take(local, pool, at.end);
    if (w == NULL)
        return REPLAY_GAVE_UP;
    char *memory = (char *)w;
    run_frame frame = {thread_pool_of(local, g->workers), local, (uintptr_t *)(memory + at.bases),
                       (bridge_tensor **)(memory + at.holders),
                       (bridge_tensor **)(memory + at.arguments)};
    frame.team.thread_pool.workspace = memory + at.workspace;
    local->context.grad = false;
    set_space(&frame, SPACE_FIXED, (placed_tensor){0});
    set_space(&frame, SPACE_SCRATCH, (placed_tensor){w->tensor->impl, .data = memory + at.scratch});
    for (size_t i = 0; i < g->input_count; i++)
        set_space(&frame, SPACE_FIRST_INPUT + i, *replay_input(g, operands, i));
    bool uses_spare = outputs_overlap(g, operands);
    for (size_t i = 0, spare = at.spare; i < g->output_count; i++) {
        set_space(&frame, first_output_space(g) + i,
                  uses_spare ? (placed_tensor){w->tensor->impl, .data = memory + spare}
                             : outputs[i]);
        spare += whole_lines(g->outputs[i].buffer->bytes);
    }
    for (size_t space = first_result_space(g); space < g->space_count; space++)
        frame.holders[space] = NULL;

    if (g->undoes_writes)
        copy_written(g, operands, memory + at.undo, false);
    replay_outcome outcome = run_nodes(&frame, g, seconds);
    if (g->undoes_writes && outcome != REPLAY_DONE)
        copy_written(g, operands, memory + at.undo, true);

    for (size_t i = 0; outcome == REPLAY_DONE && uses_spare && i < g->output_count; i++) {
        if (outputs[i].data != NULL)
            memcpy(outputs[i].data,
                   address_of(&frame, (operand_place){first_output_space(g) + i, 0}),
                   g->outputs[i].buffer->bytes);
    }
    for (size_t space = first_result_space(g); space < g->space_count; space++)
        bridge_tensor_release(frame.holders[space]);
    workspace_give_back(pool, w);
    return outcome;
}

bool replay_allocate(tch_scope *local, const graph *g, tch_tensor **tensors, placed_tensor *outputs)
{
    for (size_t i = 0; i < g->output_count; i++) {
        const view *v = &g->outputs[i];
        tensors[i] = tensor_allocate(local, view_shape(v), v->dtype, &outputs[i].data);
        if (tensors[i] == NULL)
            return false;
        outputs[i].impl = tensors[i]->impl;
    }
    return true;
}
