/* Transfers between GPUs. A build without NCCL has no_nccl.c in place of the others. */
#ifndef MPI_NCCL_H
#define MPI_NCCL_H

#include "mpi/meeting.h"
#include "mpi/transfer.h"

typedef struct nccl_work nccl_work;

/* Whether this rank could use NCCL for tensors on a device. It serves only one. */
bool nccl_serves(const communicator *c, const char *device);

/* True if all ranks said at their meeting that they could. The first time, they connect. */
bool nccl_agree(const mpi_call *call, const intent *all, const char *device);

bool nccl_can_do(const transfer_order *order);

/* The work follows what the scope has queued, on a stream of its own. The call's scope owns it. */
nccl_work *nccl_start(const mpi_call *call, const transfer_order *order, tch_tensor *source,
                      tch_tensor *result);

/* Waits on the CPU, which alone can notice a rank that has failed. */
bool nccl_wait(const mpi_call *call, nccl_work *work);

/* Call after the farewells have gone, and again when more have come. It starts to end NCCL's
 * communicator: in order, or by an abort if any rank has failed. It does not wait. */
void nccl_leave(communicator *c);

/* Gives that some seconds to finish. */
void nccl_await_end(communicator *c);

/* Frees what is left, or returns false if NCCL's communicator has not ended yet. */
bool nccl_disconnect(communicator *c);

#endif
