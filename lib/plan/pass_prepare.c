#include "plan/passes.h"

void pass_prepare(graph *g)
{
    tch_scope *outer = g->scope;
    FOR_EACH_NODE(n, g) {
        /* A scope for each layer, so that its temporary weights are gone before the next one's are
         * made. */
        SCOPE_LOCAL(local, outer);
        g->scope = local;
        if (n->kernel->prepare != NULL && scope_ok(local))
            n->kernel->prepare(g, n);
        g->workspace_bytes = n->workspace > g->workspace_bytes ? n->workspace : g->workspace_bytes;
    }
    g->scope = outer;
}
