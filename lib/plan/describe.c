/* A plan's account of itself. */
#include <math.h>
#include <stdio.h>

#include "plan/kernels/call.h"
#include "plan/plan.h"
#include "plan/store.h"
#include "scope/text.h"

enum {
    FEWEST_TIMED_RUNS = 3,
    MOST_TIMED_RUNS = 1000
};

static size_t count_nodes(const graph *g)
{
    size_t count = 0;
    FOR_EACH_NODE(n, g)
        count++;
    return count;
}

/* Timing must change nothing, so each run gets its own copy of all that it writes. */
static bool time_one_run(tch_scope *s, tch_plan *p, const graph *g, replay_operands real,
                         double *seconds)
{
    SCOPE_LOCAL(local, s);
    placed_tensor *all = scope_reserve(local, g->input_count, sizeof *all);
    for (size_t i = 0; i < g->input_count && scope_ok(local); i++) {
        const view *v = &g->inputs[i];
        all[i] = *replay_input(g, &real, i);
        const void *original = all[i].data;
        tch_tensor *copy = v->buffer != NULL && v->buffer->is_mutated
                               ? tensor_allocate(local, view_shape(v), v->dtype, &all[i].data)
                               : NULL;
        if (copy != NULL) {
            all[i].impl = copy->impl;
            memcpy(all[i].data, original, view_bytes(v));
        }
    }
    return scope_ok(local) &&
           replay(local, &p->root->cache.workspaces, g,
                  &(replay_operands){all, all + g->input_count - g->state_count, real.outputs},
                  seconds) == REPLAY_DONE;
}

/* The shortest time of each node, or NULL if the graph cannot run these inputs. */
static const double *time_nodes(tch_scope *local, tch_plan *p, const recording *r,
                                const plan_request *request)
{
    const graph *g = &r->graph;
    const double enough_seconds = 0.2;
    size_t count = count_nodes(g);
    double *best = scope_reserve(local, count, sizeof *best);
    double *seconds = scope_reserve(local, count, sizeof *seconds);
    tch_tensor **tensors = scope_reserve(local, g->output_count, sizeof(void *));
    placed_tensor *outputs = scope_reserve(local, g->output_count, sizeof *outputs);
    placed_tensor *state = scope_reserve(local, g->state_count, sizeof *state);
    if (!backend_isolate_randomness(local) || !state_place(local, r, p->forked, state) ||
        !replay_allocate(local, g, tensors, outputs))
        return NULL;
    double spent = 0;
    for (int run = 0; run < FEWEST_TIMED_RUNS || (run < MOST_TIMED_RUNS && spent < enough_seconds);
         run++) {
        if (!time_one_run(local, p, g, (replay_operands){request->inputs, state, outputs}, seconds))
            return NULL;
        for (size_t i = 0; i < count; i++) {
            best[i] = run > 0 ? fmin(best[i], seconds[i]) : seconds[i];
            spent += seconds[i];
        }
    }
    return best;
}

static const char *shape_of(tch_scope *local, const graph_node *n)
{
    return n->count > n->input_count ? text_of_ints(local, view_shape(node_output(n))) : "";
}

typedef struct {
    const char *kernel;
    size_t steps;
    double seconds, operations, bytes;
} kernel_total;

static int by_falling_time(const void *a, const void *b)
{
    double x = ((const kernel_total *)a)->seconds, y = ((const kernel_total *)b)->seconds;
    return (x < y) - (x > y);
}

/* The bytes of a node's operands, but of a table only as much as a gather takes from it. */
static double bytes_moved(const graph_node *n)
{
    double total = 0;
    for (const view *v = n->views; v != n->views + n->count; v++)
        total += v->buffer != NULL ? fmin((double)view_bytes(v), (double)v->buffer->bytes) : 0;
    return total;
}

/* A product's rate counts the operations of the plain method, whichever one the kernel uses. */
static void write_totals(tch_scope *local, FILE *out, const graph *g, const double *seconds)
{
    kernel_total *totals = scope_reserve(local, count_nodes(g), sizeof *totals);
    size_t count = 0;
    double all = 0;
    for (const graph_node *n = g->first; totals != NULL && n != NULL;
         n = n->next, all += *seconds++) {
        kernel_total *total = totals;
        while (total != totals + count && strcmp(total->kernel, node_kernel_name(n)) != 0)
            total++;
        if (total == totals + count)
            totals[count++] = (kernel_total){.kernel = node_kernel_name(n)};
        total->steps++;
        total->seconds += *seconds;
        total->operations += 2 * (double)n->multiplications;
        total->bytes += bytes_moved(n);
    }
    if (count == 0)
        return;
    qsort(totals, count, sizeof *totals, by_falling_time);
    (void)fprintf(out, "\n%-20s steps  microseconds  share  rate\n", "kernel");
    for (const kernel_total *total = totals; total != totals + count; total++) {
        bool is_product = total->operations > 0;
        (void)fprintf(out, "%-20s %5zu  %12.2f  %4.0f%%  %.1f %s\n", total->kernel, total->steps,
                      total->seconds * 1e6, 100 * total->seconds / all,
                      (is_product ? total->operations : total->bytes) / total->seconds * 1e-9,
                      is_product ? "GFLOP/s" : "GB/s");
    }
    (void)fputc('\n', out);
}

static void write_steps(tch_scope *local, FILE *out, const graph *g, const double *seconds)
{
    size_t count = 0;
    size_t fallbacks = 0;
    double total = 0;
    (void)fprintf(out, "step  microseconds  %-20s %-22s operators\n", "kernel", "result");
    FOR_EACH_NODE(n, g) {
        total += seconds[count];
        fallbacks += n->kernel == &call_kernel;
        (void)fprintf(out, "%4zu  %12.2f  %-20s %-22s %s\n", count + 1, seconds[count] * 1e6,
                      node_kernel_name(n), shape_of(local, n), n->operators);
        count++;
    }
    write_totals(local, out, g, seconds);
    (void)fprintf(
        out, "%zu step%s in %.2f microseconds on %d thread%s; %zu fell back to libtorch.\n", count,
        count == 1 ? "" : "s", total * 1e6, g->workers, g->workers == 1 ? "" : "s", fallbacks);
    (void)fprintf(out, "Packed weights take %zu bytes, and each run %zu more.\n",
                  store_packed_bytes_of(g), g->scratch_bytes + g->workspace_bytes);
}

static const char *describe(tch_scope *s, tch_scope *local, tch_plan *p,
                            const plan_request *request, const recording *r)
{
    const char *obstacle = recording_obstacle(local, r, request);
    if (obstacle == NULL && r->is_on_gpu)
        return scope_printf(s, "One CUDA graph replays its %zu operator calls.\n",
                            count_nodes(&r->graph));
    const double *seconds = obstacle == NULL ? time_nodes(local, p, r, request) : NULL;
    text_builder text;
    FILE *out = scope_ok(local) ? text_begin(s, &text) : NULL;
    if (out == NULL)
        return NULL;
    if (seconds != NULL)
        write_steps(local, out, &r->graph, seconds);
    else
        (void)fprintf(out, "This runs eagerly, because it %s.\n",
                      obstacle != NULL ? obstacle
                                       : "does not take these values as it did the recorded ones");
    return text_end(s, &text);
}

const char *plan_describe(tch_scope *s, tch_scope *local, tch_plan *p, plan_values given)
{
    local->context.grad = false;
    plan_request request;
    if (!request_read(local, given, p->forked, &request))
        return NULL;
    cache_slot *slot = cache_enter(local, &p->root->cache, &p->root->source, &request, true);
    const char *text = describe(s, local, p, &request, slot != NULL ? slot->recording : NULL);
    if (slot != NULL)
        cache_leave(slot);
    return scope_ok(local) ? text : NULL;
}

const char *tch_plan_describe(tch_scope *s, tch_plan *p, tch_tensors inputs)
{
    if (!plan_enter(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    return plan_describe(s, local, p, (plan_values){.tensors = inputs});
}
