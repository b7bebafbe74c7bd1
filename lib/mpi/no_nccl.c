/* Without NCCL, no rank offers it, and every tensor goes through the CPU's memory. */
#include "mpi/nccl.h"

bool tch_mpi_has_nccl(void)
{
    return false;
}

bool nccl_serves(const communicator *c, const char *device)
{
    (void)c, (void)device;
    return false;
}

bool nccl_agree(const mpi_call *call, const intent *all, const char *device)
{
    (void)call, (void)all, (void)device;
    return false;
}

bool nccl_can_do(const transfer_order *order)
{
    (void)order;
    return false;
}

nccl_work *nccl_start(const mpi_call *call, const transfer_order *order, tch_tensor *source,
                      tch_tensor *result)
{
    (void)order, (void)source, (void)result;
    nccl_wait(call, NULL);
    return NULL;
}

bool nccl_wait(const mpi_call *call, nccl_work *work)
{
    (void)work;
    return call_fail(call, TCH_ERR_UNSUPPORTED, "this build has no NCCL");
}

void nccl_leave(communicator *c)
{
    (void)c;
}

void nccl_await_end(communicator *c)
{
    (void)c;
}

bool nccl_disconnect(communicator *c)
{
    (void)c;
    return true;
}
