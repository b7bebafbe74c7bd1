#include "plan/recording.h"

#include "plan/cuda_graph.h"
#include "plan/passes.h"
#include "plan/record.h"

static void run_passes(graph *g, bool uses_kernels)
{
    pass_lower(g, uses_kernels);
    void (*const passes[])(graph *) = {pass_prune, pass_fuse_layers, pass_prune, pass_fuse_maps,
                                       pass_prune, pass_prepare,     pass_place};
    for (size_t i = 0; i < COUNT_OF(passes) && scope_ok(g->scope); i++)
        passes[i](g);
}

static void build(tch_scope *s, recording *r, const plan_source *source,
                  const plan_request *request)
{
    SCOPE_LOCAL(local, s);
    graph *g = &r->graph;
    g->workers = bridge_thread_count(&local->context);
    gpu_generators generators = gpu_generators_save(local, request);
    scope_make_host(local);
    g->scope = local;
    r->key = request->key;
    r->key.words = graph_copy(g, r->key.words, r->key.length, sizeof *r->key.words);
    graph_keep(g, r->key.nesting);
    r->guard.watch = bridge_watch_new(&local->context);
    if (!scope_ok(local))
        return;

    record_verdict verdict = record(g, &r->guard, source, request->given, s);
    gpu_generators_restore(local, generators);
    r->obstacle = verdict.deed;
    if (verdict.is_refused)
        scope_fail(local, TCH_ERR_ARGUMENT, "the callback %s, which a plan cannot repeat",
                   verdict.deed);
    if (r->obstacle != NULL || !scope_ok(local))
        return;
    if (g->uses_gpu)
        cuda_graph_capture(r, source, request, s);
    else /* Under autocast, libtorch alone knows in which dtype each operator computes. */
        run_passes(g, s->context.autocast == TCH_DTYPE_DEFAULT);
}

recording *recording_new(tch_scope *s, const plan_source *source, const plan_request *request,
                         const graph *const *others, size_t other_count)
{
    recording *r = malloc(sizeof *r);
    if (!scope_check_memory(s, r))
        return NULL;
    *r = (recording){.graph = {.siblings = others,
                               .sibling_count = other_count,
                               .allows_bfloat16 = source->options.precision == TCH_BFLOAT16,
                               .end = &r->graph.first}};
    build(s, r, source, request);
    r->graph.scope = NULL;
    if (scope_ok(s) && bridge_watch_finish(&s->context, r->guard.watch))
        return r;
    recording_free(r);
    return NULL;
}

void recording_free(recording *r)
{
    if (r == NULL)
        return;
    bridge_graph_free(r->gpu_graph);
    guard_free(&r->guard);
    graph_free(&r->graph);
    free(r);
}
