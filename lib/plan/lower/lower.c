/* The pass that finds a rule for each call. */
#include "plan/lower/lower.h"

#include "plan/lower/halves.h"
#include "plan/lower/moves.h"
#include "plan/passes.h"

/* libtorch gets the strides that it was recorded with, so that its results have theirs. */
static void keep_call(graph *g, graph_node *n)
{
    const call_settings *call = n->settings;
    if (!scope_require(g->scope, call->op != NULL && backend_runs_steps(), TCH_ERR_UNSUPPORTED,
                       "%s has no kernel", call->name))
        return;
    for (size_t i = 0; i < n->input_count; i++) {
        view *input = &n->views[i];
        if (i == call->renewed) {
            add_rounding_copy(g, move_follow(g, *input), n->views[n->count - 1]);
            *input = n->views[n->count - 1];
        } else {
            *input = move_follow_exactly(g, *input);
        }
    }
    /* Even if nothing reads its results, the recording may rest on their shapes. */
    n->has_effects = true;
    graph_append(g, n);
}

bool has_one_live_result(const lowering *l)
{
    for (size_t i = 1; i < l->call->result_count; i++) {
        if (recorded_result(l, i)->buffer != NULL && recorded_result(l, i)->buffer->reads > 0)
            return false;
    }
    return true;
}

bool deliver_at(const lowering *l, size_t index, view result)
{
    view recorded = node_output(l->recorded)[index];
    if (recorded.buffer == NULL ||
        (result.dtype != recorded.dtype && result.dtype != computed_dtype(recorded.dtype)))
        return false;
    if (!ints_equal(view_shape(&recorded), view_shape(&result))) {
        if (!view_is_packed(&recorded, order_row_major()) ||
            view_count(&recorded) != view_count(&result))
            return false;
        view reshaped = view_packed(result, order_row_major());
        reshaped.buffer = recorded.buffer;
        reshaped.dtype = recorded.dtype;
        reshaped.offset = recorded.offset;
        recorded = reshaped;
    }
    if (index < l->call->result_count)
        recorded.buffer->home = HOME_SCRATCH;
    move_add(l->graph, recorded, result);
    return true;
}

view arrange(graph *g, view v, dim_order order)
{
    if (v.buffer == NULL || view_is_packed(&v, order))
        return v;
    view copy = graph_add_tensor(g, v, order);
    add_copy(g, v, copy);
    return copy;
}

view arrange_inner(graph *g, view v, unsigned inner)
{
    return arrange(g, v, order_with_inner(order_of(&v), v.rank, inner));
}

view reshape(graph *g, view v, tch_ints shape)
{
    view found = v;
    if (!view_try_reshape(&found, shape)) {
        found = arrange(g, v, order_row_major());
        view_try_reshape(&found, shape);
    }
    return found;
}

view filled(graph *g, view like, view value)
{
    like.dtype = value.dtype;
    like = graph_add_tensor(g, like, order_row_major());
    add_copy(g, view_expand_as(value, &like), like);
    return like;
}

view positions_upto(graph *g, int64_t count, int64_t **data)
{
    void *memory = NULL;
    view made = constant_new(g, (view){.dtype = TCH_INT64, .rank = 1, .shape = {count}}, &memory);
    *data = memory;
    for (int64_t i = 0; *data != NULL && i < count; i++)
        (*data)[i] = i;
    return made;
}

bool is_better_left(const lowering *l, double work)
{
    const double little = 1 << 15;
    return l->call->op != NULL && backend_runs_steps() && !l->graph->runs_once && work > little;
}

/* Each output gets a buffer that it fills in row-major order, which a run points at the caller's.
 */
static void settle_outputs(graph *g)
{
    g->operators = "output";
    for (view *output = g->outputs; output != g->outputs + g->output_count; output++) {
        view found = move_follow(g, *output);
        if (found.buffer->home == HOME_SCRATCH && found.dtype == output->dtype &&
            view_is_whole(&found) && view_is_packed(&found, order_row_major())) {
            *output = found;
        } else {
            *output = graph_add_tensor(g, *output, order_row_major());
            add_rounding_copy(g, found, *output);
        }
        output->buffer->home = HOME_OUTPUT;
    }
}

void pass_lower(graph *g, bool uses_kernels)
{
    graph_count_uses(g);
    for (graph_node *n = graph_take_nodes(g), *next = NULL; n != NULL && scope_ok(g->scope);
         n = next) {
        next = n->next;
        g->operators = n->operators;
        if (n->kernel != &call_kernel)
            graph_append(g, n);
        else if (!uses_kernels || !table_lower(g, n))
            keep_call(g, n);
    }
    settle_outputs(g);
}
