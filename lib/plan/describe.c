/* A plan's account of itself. */
#include <math.h>

#include <torchc/random.h>

#include "plan/cuda_graph.h"
#include "plan/kernels/call.h"
#include "plan/packed.h"
#include "plan/plan.h"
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

/* The shortest time of each node, or NULL if the graph cannot run these inputs. */
static const double *time_nodes(tch_scope *local, tch_plan *p, const graph *g,
                                const plan_request *request)
{
    const double enough_seconds = 0.2;
    size_t count = count_nodes(g);
    double *best = scope_reserve(local, count, sizeof *best);
    double *seconds = scope_reserve(local, count, sizeof *seconds);
    tch_tensor **tensors = scope_reserve(local, g->output_count, sizeof(void *));
    placed_tensor *outputs = scope_reserve(local, g->output_count, sizeof *outputs);
    if (tch_scope_set_generator(local, tch_generator_new(local, 0)) != TCH_OK ||
        !replay_allocate(local, g, tensors, outputs))
        return NULL;
    double spent = 0;
    for (int run = 0; run < FEWEST_TIMED_RUNS || (run < MOST_TIMED_RUNS && spent < enough_seconds);
         run++) {
        if (!replay(local, &p->cache.workspaces, g, request->inputs, outputs, seconds))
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
                      n->method != NULL ? n->method : n->kernel->name, shape_of(local, n),
                      n->operators);
        count++;
    }
    (void)fprintf(
        out, "%zu step%s in %.2f microseconds on %d thread%s; %zu fell back to libtorch.\n", count,
        count == 1 ? "" : "s", total * 1e6, g->workers, g->workers == 1 ? "" : "s", fallbacks);
    (void)fprintf(out, "Packed weights take %zu bytes, and each run %zu more.\n",
                  packed_total(&g, 1), g->scratch_bytes + g->room_bytes);
}

static const char *describe(tch_scope *s, tch_scope *local, tch_plan *p,
                            const plan_request *request, const recording *r)
{
    const char *obstacle = r != NULL                   ? r->obstacle
                           : request->obstacle != NULL ? request->obstacle
                                                       : "has as many shapes in use as it may hold";
    if (obstacle == NULL && r->gpu_graph != NULL &&
        (obstacle = cuda_graph_obstacle(local, r)) == NULL)
        return scope_printf(s, "One CUDA graph replays its %zu operator calls.\n",
                            count_nodes(&r->graph));
    const double *seconds = obstacle == NULL ? time_nodes(local, p, &r->graph, request) : NULL;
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

static const char *describe_for(tch_scope *s, tch_scope *local, tch_plan *p, plan_values given)
{
    local->context.grad = false;
    plan_request request;
    if (!request_read(local, given, &request))
        return NULL;
    cache_slot *slot = cache_enter(local, &p->cache, &p->source, &request, true);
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
    return describe_for(s, local, p, (plan_values){.tensors = inputs});
}

const char *tch_plan_describe_call(tch_scope *s, tch_plan *p, tch_values arguments)
{
    if (!plan_enter(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    return describe_for(s, local, p, source_arguments(local, &p->source, arguments));
}
