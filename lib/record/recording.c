/* From one recorded run to a graph that a plan can replay. */
#include "bridge/trace.h"
#include "plan/passes.h"
#include "record/basis.h"
#include "record/cuda_graph.h"
#include "record/record.h"
#include "record/step.h"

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
    r->basis = basis_new(local);
    state->used = tch_state_new(local);
    if (!scope_ok(local))
        return;

    record_verdict verdict = record(g, &r->basis->guard, source, request->given, state, s);
    gpu_generators_restore(local, generators);
    r->obstacle = verdict.obstacle;
    r->is_for_one_run = r->basis->guard.is_void;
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
        graph_run_passes(g, s->context.autocast == TCH_DTYPE_DEFAULT);
    g->undoes_writes = may_give_up_after_write(g);
}

static recording *record_once(tch_scope *s, const plan_source *source, const plan_request *request,
                              weight_store *store, recorded_state *state)
{
    SCOPE_LOCAL(local, s);
    recording *r = recording_begin(local, source, request, store);
    if (r != NULL)
        build(s, r, source, request, state);
    /* The watch drops the tensors that nothing else holds, so the temporaries go first. */
    tch_scope_reset(local);
    if (r != NULL && scope_ok(local))
        bridge_watch_finish(&local->context, r->basis->guard.watch);
    return recording_end(r);
}

recording *backend_record(tch_scope *s, const plan_source *source, const plan_request *request,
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

bool backend_is_recording(void)
{
    return bridge_current_tracer() != NULL;
}

bool backend_allows_callback(void)
{
    bridge_tracer *tracer = bridge_current_tracer();
    return tracer == NULL || tracer->enter_callback(tracer);
}
