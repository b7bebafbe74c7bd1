#include "plan/kernels/call.h"

static void prepare(graph *g, graph_node *n)
{
    const call_settings *call = n->settings;
    for (size_t i = 0; i < call->argument_count; i++) {
        if (call->arguments[i].owner != NULL)
            graph_keep(g, call->arguments[i].owner);
    }
}

static bool run(const run_frame *frame, const graph_node *n, void *const *operands)
{
    (void)operands;
    return backend_run_step(frame, n);
}

const node_kernel call_kernel = {"libtorch", prepare, run};
