#include "plan/passes.h"

void graph_run_passes(graph *g, bool uses_kernels)
{
    pass_lower(g, uses_kernels);
    void (*const passes[])(graph *) = {pass_prune, pass_fuse_layers, pass_prune,   pass_fuse_maps,
                                       pass_prune, pass_tie,         pass_prepare, pass_place};
    for (size_t i = 0; i < COUNT_OF(passes) && scope_ok(g->scope); i++)
        passes[i](g);
}
