/* What one run of a graph works with. */
#ifndef PLAN_FRAME_H
#define PLAN_FRAME_H

#include "plan/graph.h"
#include "scope/thread_pool.h"

/* Every buffer lies in a space, whose address a run knows. After these come a space for each input,
 * one for each output, and those that hold libtorch's results. */
enum {
    SPACE_FIXED, /* starts at address 0 */
    SPACE_SCRATCH,
    SPACE_FIRST_INPUT
};

struct run_frame {
    scope_thread_pool team;
    tch_scope *scope;
    uintptr_t *bases;          /* of each space */
    bridge_tensor **holders;   /* a tensor on each space's storage */
    bridge_tensor **arguments; /* room for those of a call */
};

static inline size_t whole_lines(size_t bytes)
{
    return (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static inline size_t first_output_space(const graph *g)
{
    return SPACE_FIRST_INPUT + g->input_count;
}

static inline size_t first_result_space(const graph *g)
{
    return first_output_space(g) + g->output_count;
}

#endif
