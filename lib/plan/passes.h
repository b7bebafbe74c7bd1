/* The passes, in the order that they run. Each leaves a graph that computes the same. */
#ifndef PLAN_PASSES_H
#define PLAN_PASSES_H

#include "plan/graph.h"

/* Runs them all, which turns a graph's calls into steps that can be replayed. */
void graph_run_passes(graph *g, bool uses_kernels);

/* Removes the nodes that no output needs, and leaves the uses counted. */
void pass_prune(graph *g);

/* Replaces calls of libtorch with kernels, which choose their layouts. */
void pass_lower(graph *g, bool uses_kernels);

/* Makes one node of each RMS norm that is spelled out. */
void pass_fuse_norms(graph *g);

/* The same for rotary position embeddings. */
void pass_fuse_rotary(graph *g);

/* Puts biases, batch norms, residuals and activations into the layers before them. */
void pass_fuse_layers(graph *g);

/* Joins runs of elementwise functions. */
void pass_fuse_maps(graph *g);

/* Narrows linear layers to the rows of their results that are read. */
void pass_hoist_slices(graph *g);

/* Keeps int4 from the tables that are also the weights of layers. */
void pass_tie(graph *g);

/* Lets each kernel pack its weights. */
void pass_prepare(graph *g);

/* Makes one node of linear layers that read the same input. */
void pass_join_layers(graph *g);

/* Gives each buffer its place. Those that are not needed at once share one. */
void pass_place(graph *g);

#endif
