#include "plan/recording.h"

#include "plan/kernels/call.h"
#include "plan/passes.h"
#include "record/cuda_graph.h"
#include "record/record.h"

static void run_passes(graph *g, bool uses_kernels)
{
    pass_lower(g, uses_kernels);
    void (*const passes[])(graph *) = {pass_prune, pass_fuse_layers, pass_prune, pass_fuse_maps,
                                       pass_prune, pass_prepare,     pass_place};
    for (size_t i = 0; i < COUNT_OF(passes) && scope_ok(g->scope); i++)
        passes[i](g);
}

/* Begins a recording, whose graph is made in `local`. NULL after failing. */
static recording *begin(tch_scope *local, const plan_source *source, const plan_request *request,
                        weight_store *store)
{
    recording *r = malloc(sizeof *r);
    if (!scope_check_memory(local, r))
        return NULL;
    *r = (recording){.graph = {.scope = local,
                               .workers = bridge_thread_count(&local->context),
                               .allows_bfloat16 = source->options.precision == TCH_BFLOAT16,
                               .store = store,
                               .end = &r->graph.first},
                     .key = request->key};
    r->key.words = graph_copy(&r->graph, r->key.words, r->key.length, sizeof *r->key.words);
    graph_keep(&r->graph, r->key.nesting);
    return r;
}

static recording *end(recording *r)
{
    if (r != NULL && scope_ok(r->graph.scope)) {
        r->graph.scope = NULL;
        return r;
    }
    recording_free(r);
    return NULL;
}

/* True if libtorch makes a result after a write. Its shape may turn out to depend on values. */
static bool may_give_up_after_write(const graph *g)
{
    bool has_written = false;
    FOR_EACH_NODE(n, g) {
        has_written |= node_writes_input(n);
        const call_settings *call = n->settings;
        if (has_written && n->kernel == &call_kernel && call->result_count > 0)
            return true;
    }
    return false;
}

static void build(tch_scope *s, recording *r, const plan_source *source,
                  const plan_request *request, recorded_state *state)
{
    graph *g = &r->graph;
    tch_scope *local = g->scope;
    gpu_generators generators = gpu_generators_save(local, request);
    scope_make_host(local);
    r->guard.watch = bridge_watch_new(&local->context);
    state->used = tch_state_new(local);
    if (!scope_ok(local))
        return;

    record_verdict verdict = record(g, &r->guard, source, request->given, state, s);
    gpu_generators_restore(local, generators);
    r->obstacle = verdict.obstacle;
    if (verdict.is_refused)
        scope_fail(local, TCH_ERR_ARGUMENT, "the callback %s, which a plan cannot repeat",
                   verdict.obstacle);
    if (r->obstacle != NULL || state->has_grown || !scope_ok(local))
        return;
    r->varying = graph_keep(g, state->varying);
    r->state = graph_keep(g, state->used);
    if (g->uses_gpu)
        cuda_graph_capture(r, source, request, s);
    else /* Under autocast, libtorch alone knows in which dtype each operator computes. */
        run_passes(g, s->context.autocast == TCH_DTYPE_DEFAULT);
    g->undoes_writes = may_give_up_after_write(g);
}

static recording *record_once(tch_scope *s, const plan_source *source, const plan_request *request,
                              weight_store *store, recorded_state *state)
{
    SCOPE_LOCAL(local, s);
    recording *r = begin(local, source, request, store);
    if (r != NULL)
        build(s, r, source, request, state);
    /* The watch drops the tensors that nothing else holds, so the temporaries go first. */
    tch_scope_reset(local);
    if (scope_ok(local))
        bridge_watch_finish(&local->context, r->guard.watch);
    return end(r);
}

recording *recording_new(tch_scope *s, const plan_source *source, const plan_request *request,
                         weight_store *store, const tch_state *known, bool is_managed)
{
    recorded_state state = {known, request->state,
                            is_managed ? tch_state_select(s, known, "") : tch_state_new(s),
                            .may_grow = !source->lists_state, .defers_errors = !is_managed};
    recording *r = scope_ok(s) ? record_once(s, source, request, store, &state) : NULL;
    if (r == NULL || r->obstacle != NULL || !state.has_grown)
        return r;
    recording_free(r);
    state.may_grow = state.has_grown = false;
    return record_once(s, source, request, store, &state);
}

recording *recording_schedule(tch_scope *s, const plan_source *source, const plan_request *request,
                              weight_store *store, model_snapshot *model)
{
    tch_scope *attempt = tch_scope_open_isolated(s);
    recording *r =
        scope_enter_as(attempt, s->function) ? begin(attempt, source, request, store) : NULL;
    if (r != NULL) {
        scope_make_host(attempt);
        r->model = handle_retain(model);
        r->varying = r->state = model->state;
        if (schedule(&r->graph, model, request->given))
            run_passes(&r->graph, true);
    }
    r = end(r);
    scheduler_end(attempt, s);
    tch_scope_close(attempt);
    return r;
}

const char *recording_obstacle(const tch_scope *s, const recording *r, const plan_request *request)
{
    if (r == NULL)
        return request->obstacle != NULL ? request->obstacle
                                         : "has as many shapes in use as it may hold";
    const char *obstacle = r->obstacle;
    return obstacle == NULL && r->gpu_graph != NULL ? cuda_graph_obstacle(s, r) : obstacle;
}

void recording_free(recording *r)
{
    if (r == NULL)
        return;
    bridge_graph_free(r->gpu_graph);
    guard_free(&r->guard);
    graph_free(&r->graph);
    handle_release(r->model);
    free(r);
}
