#include "plan/passes.h"

void graph_run_passes(graph *g, bool uses_kernels)
{
    pass_lower(g, uses_kernels);
    void (*const passes[])(graph *) = {
        pass_prune,   pass_fuse_norms,  pass_fuse_rotary, pass_prune,        pass_fuse_layers,
        pass_prune,   pass_fuse_maps,   pass_prune,       pass_hoist_slices, pass_tie,
        pass_prepare, pass_join_layers, pass_place};
    for (size_t i = 0; i < COUNT_OF(passes) && scope_ok(g->scope); i++)
        passes[i](g);
}
