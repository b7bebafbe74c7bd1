#include "plan/recording.h"

#include "plan/passes.h"

recording *recording_begin(tch_scope *local, const plan_source *source, const plan_request *request,
                           weight_store *store)
{
    recording *r = malloc(sizeof *r);
    if (!scope_check_memory(local, r))
        return NULL;
    *r = (recording){.graph = {.scope = local,
                               .workers = bridge_thread_count(&local->context),
                               .precision = source->options.precision,
                               .store = store,
                               .end = &r->graph.first},
                     .key = request->key};
    r->key.words = graph_copy(&r->graph, r->key.words, r->key.length, sizeof *r->key.words);
    graph_keep(&r->graph, r->key.nesting);
    return r;
}

recording *recording_end(recording *r)
{
    if (r != NULL && scope_ok(r->graph.scope)) {
        r->graph.scope = NULL;
        return r;
    }
    recording_free(r);
    return NULL;
}

recording *recording_schedule(tch_scope *s, const plan_source *source, const plan_request *request,
                              weight_store *store, model_snapshot *model,
                              workspace_pool *workspaces)
{
    tch_scope *attempt = tch_scope_open_isolated(s);
    recording *r = scope_enter_as(attempt, s->function)
                       ? recording_begin(attempt, source, request, store)
                       : NULL;
    if (r != NULL) {
        scope_make_host(attempt);
        r->model = handle_retain(model);
        r->basis = handle_retain(model->basis);
        r->varying = r->state = model->state;
        if (schedule(&r->graph, source, model, request->given, workspaces))
            graph_run_passes(&r->graph, true);
    }
    r = recording_end(r);
    scheduler_end(attempt, s);
    tch_scope_close(attempt);
    return r;
}

void recording_free(recording *r)
{
    if (r == NULL)
        return;
    handle_release(r->basis);
    graph_free(&r->graph);
    handle_release(r->model);
    free(r);
}
