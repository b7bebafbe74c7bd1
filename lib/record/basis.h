/* What a graph rests on, and what libtorch keeps for it. */
#ifndef RECORD_BASIS_H
#define RECORD_BASIS_H

#include "backend/network.h"
#include "record/gpu_graphs.h"
#include "record/guard.h"
#include "scope/scope.h"

struct plan_basis {
    handle_header header;
    plan_guard guard;
    gpu_graphs graphs;
    bool is_on_gpu, draws_on_gpu;
    uint32_t switch_settings; /* that its CUDA graphs were captured under */
};

/* A handle for the caller to own, whose guard watches nothing yet. The scope tells of a failure. */
plan_basis *basis_new(tch_scope *s);

#endif
