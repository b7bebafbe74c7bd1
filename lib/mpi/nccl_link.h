/* A communicator's NCCL communicator, from connecting to ending.
 *
 * It is non-blocking: a call to NCCL only starts its work, and the caller polls. So a rank always
 * stays free to notice a farewell or a timeout, and to abort. */
#ifndef MPI_NCCL_LINK_H
#define MPI_NCCL_LINK_H

#include <cuda_runtime_api.h>
#include <nccl.h>

#include "mpi/nccl.h"

enum {
    ALL_RANKS = -1
};

struct nccl_link {
    ncclComm_t comm; /* once `is_ending`, only the thread that ends it may use it */
    cudaStream_t stream;
    int device;
    bool is_ending, was_awaited;
    _Atomic bool must_abort, has_ended;
};

/* A failure sends the farewells at once, since other ranks may be waiting inside NCCL. */
bool link_check_cuda(const mpi_call *call, cudaError_t error);
bool link_check_nccl(const mpi_call *call, ncclResult_t result);

/* Returns the thread's device, to be put back. */
int link_switch_device(const mpi_call *call, int device);
void link_restore_device(int earlier, int device);

/* All ranks call it together. */
bool link_connect(const mpi_call *call, int device);

/* One turn of a wait for the rank `other`, or for ALL_RANKS, that began at the time `start`. It
 * fails if such a rank has left, or if the time is up. */
void link_pause(const mpi_call *call, int other, double start);

/* Waits until NCCL has connected, or has put the last call on the stream. It fails if NCCL reports
 * an error, or if the link is ending. */
bool link_settle(const mpi_call *call, int other);

/* Aborts, and returns once the GPU has stopped using the memory of all transfers. */
void link_cancel(nccl_link *link);

#endif
