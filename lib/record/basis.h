/* What a graph rests on, and what libtorch keeps for it. */
#ifndef RECORD_BASIS_H
#define RECORD_BASIS_H

#include "backend/network.h"
#include "bridge/cuda_graph.h"
#include "record/guard.h"
#include "scope/scope.h"

struct plan_basis {
    handle_header header;
    plan_guard guard;
    bridge_graph *gpu_graph; /* or NULL */
    bool draws_on_gpu;
};

/* A handle for the caller to own, whose guard watches nothing yet. The scope tells of a failure. */
plan_basis *basis_new(tch_scope *s);

#endif
