/* A module or a model, which have the same parts behind different functions. */
#ifndef MPI_NETWORK_H
#define MPI_NETWORK_H

#include "mpi/call.h"

tch_tensors network_parameters(tch_scope *s, void *network);

/* A network's buffers. Sparse ones, such as a graph, are taken to be constants and left out. */
tch_tensors network_buffers(tch_scope *s, void *network);

/* Fails on every rank, and names the first difference, unless all have the same structure. */
bool network_check_same(const mpi_call *outer, void *network);

#endif
